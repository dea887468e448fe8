"""Teaches the default NLI encoder our model-written questions, by LoRA (Hu et al. 2022)."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy
import torch
from allennlp.common import Params
from allennlp.data import Vocabulary
from allennlp.models import Model
from more_itertools import constrained_batches, map_reduce
from torch import Tensor, nn
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup

from gdin_allennlp.data.packed_field import PackedField, pack_fields
from gdin_allennlp.modules.packed_reading import read_packed
from gdin_allennlp.modules.pretrained_reader import linear_layers, signature
from gdin_allennlp.storage.devices import has_bf16
from pretraining.question_data import CONFIG, instances_of, written_records

_RANK = 16
_LR = 5e-4
_BATCH_SIZE = 16


class _Change(nn.Module):
    """Adds up · down to a layer's weight, without touching it."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.down = nn.Linear(layer.in_features, _RANK, bias=False)
        self.up = nn.Linear(_RANK, layer.out_features, bias=False)
        nn.init.zeros_(self.up.weight)
        layer.register_forward_hook(lambda _, inputs, output: output + self.up(self.down(*inputs)))


def stock_model() -> Any:
    overrides = {"model.pretrained_reader": False, "model.matcher.pretrained": False}
    settings = Params.from_file(CONFIG, overrides)["model"]
    return Model.from_params(params=settings, vocab=Vocabulary.empty()).requires_grad_(False).eval()


def scores_of(model: Any, fields: Sequence[PackedField]) -> Sequence[Tensor]:
    with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16()):
        scores = model.scorer(read_packed(model.embedder.transformer_model, pack_fields(fields)))
    return scores[:, 0].float().split([len(field.windows[0].choices) for field in fields])


def _batches(fields: Sequence[PackedField]) -> list[list[PackedField]]:
    """In an order drawn by lot, in which the questions on a shared passage stay together."""
    groups = list(map_reduce(fields, lambda field: field.windows[0].shared or id(field)).values())
    shuffled = (groups[number] for number in torch.randperm(len(groups)))
    batches = constrained_batches(shuffled, _BATCH_SIZE, strict=False)
    return [[field for group in batch for field in group] for batch in batches]


def fit(model: Any, fields: Sequence[PackedField]) -> dict[str, numpy.ndarray]:
    """One pass, with no dropout. The first choice of each field is the right one."""
    layers = dict(linear_layers(model.embedder.transformer_model, model.scorer))
    changes = {name: _Change(layer) for name, layer in layers.items()}
    parameters = list(nn.ModuleList(changes.values()).parameters())
    optimizer, batches = torch.optim.AdamW(parameters, _LR, fused=True), _batches(fields)
    schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 10, len(batches))
    for batch in tqdm(batches, mininterval=60):
        losses = [-scores.log_softmax(0)[0] for scores in scores_of(model, batch)]
        torch.stack(losses).mean().backward()
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    arrays = {
        f"{part}/{name}": layer.weight.detach().half().numpy()
        for name, change in changes.items()
        for part, layer in (("down", change.down), ("up", change.up))
    }
    encoder = numpy.array(model.embedder.config.name_or_path)
    return arrays | {"signature": signature(layers), "encoder": encoder}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, metavar="OUT.npz")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    fields = [instance["tokens"] for instance in instances_of(written_records())]
    model = stock_model()
    torch.manual_seed(args.seed)
    numpy.savez_compressed(args.output, allow_pickle=False, **fit(model, fields))


if __name__ == "__main__":
    main()
