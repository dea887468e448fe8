"""The trainer of the recommended model, which ends by testing and calibrating what it has made."""

import logging
import sys
from typing import Any, NamedTuple

import torch
from allennlp.common.util import is_distributed
from allennlp.training import Trainer
from allennlp.training.metric_tracker import MetricTracker
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from gdin_allennlp.compat.patching import lend
from gdin_allennlp.errors import SettingsError
from gdin_allennlp.modules.mix import Mix
from gdin_allennlp.training.trainer import FineTuningTrainer

logger = logging.getLogger(__name__)

RECORDS_TO_FIT_THE_MIX = 20
RECORDS_TO_PICK_AN_EPOCH = 200


class _HeldOut(NamedTuple):
    """Each is (records, choices)."""

    text: Tensor
    scene: Tensor
    is_choice: Tensor
    is_right: Tensor

    def fit(self, mix: Mix) -> None:
        if len(self.text) >= RECORDS_TO_FIT_THE_MIX:
            mix.fit(self.text, self.scene, self.is_choice, self.is_right.byte().argmax(1))

    def mixed(self, mix: Mix) -> Tensor:
        device = mix.values.device
        return mix(self.text.to(device), self.scene.to(device)).cpu()

    def accuracy(self, scores: Tensor) -> float:
        chosen = scores.masked_fill(~self.is_choice, -torch.inf).argmax(1, keepdim=True)
        return self.is_right.gather(1, chosen).float().mean().item()

    def loss(self, scores: Tensor) -> float:
        scores = scores.masked_fill(~self.is_choice, -torch.inf)
        return cross_entropy(scores, self.is_right.byte().argmax(1)).item()


class _LastEpoch(MetricTracker):
    def is_best_so_far(self) -> bool:
        return True


@Trainer.register("calibrating", constructor="from_partial_objects")
class CalibratingTrainer(FineTuningTrainer):
    """`fine_tuning` for `match_mc`, with four more uses for the validation records.

    They pick the epoch only if they are many. They fit the mix of the two parts. If they show
    that training did harm, the first weights are kept. And they give the table at the run's end.
    """

    def train(self) -> dict[str, Any]:
        mix = getattr(self.model, "mix", None)
        if not isinstance(mix, Mix):
            raise SettingsError('The "calibrating" trainer needs a "match_mc". Use "fine_tuning".')
        if self._validation_data_loader is None or self._is_sharded:
            return super().train()
        untrained = self._read_held_out()
        if len(untrained.text) < RECORDS_TO_PICK_AN_EPOCH:
            self._metric_tracker.__class__ = _LastEpoch
        first_scores = untrained.mixed(mix)
        first_weights = {
            name: parameter.detach().to("cpu", copy=True)
            for name, parameter in self.model.named_parameters()
            if parameter.requires_grad or parameter is mix.values
        }
        metrics = super().train()
        held_out = self._read_held_out()
        held_out.fit(mix)
        scores = held_out.mixed(mix)
        # On few records either sign alone is mostly chance.
        is_less_right = held_out.accuracy(scores) < untrained.accuracy(first_scores)
        did_harm = is_less_right and held_out.loss(scores) > untrained.loss(first_scores)
        if did_harm:
            logger.warning("Training made the held-out answers worse, so it has been undone.")
            self.model.load_state_dict(first_weights, strict=False)
            held_out = untrained
            held_out.fit(mix)
            scores = held_out.mixed(mix)
        figures = {
            "chance": (held_out.is_right.sum(1) / held_out.is_choice.sum(1)).mean().item(),
            "untrained": untrained.accuracy(first_scores),
            "transformer": held_out.accuracy(held_out.text),
            "accuracy": held_out.accuracy(scores),
            "records": len(scores),
        }
        if self._primary and self._best_model_filename:
            self._save_model_state(self._best_model_filename)
            print(_table(figures), file=sys.stderr)
        return metrics | {"undone": did_harm} | {f"heldout_{k}": v for k, v in figures.items()}

    @torch.no_grad()
    def _read_held_out(self) -> _HeldOut:
        self.model.eval()
        rows = []
        with lend(self, _ddp_wrapped_model=None):
            for batch in self._validation_data_loader:
                parts = self.batch_outputs(batch, for_training=False)["parts"].cpu()
                for own, about in zip(parts, batch["metadata"], strict=True):
                    record, count = about["record"], len(about["record"].choices)
                    rights = torch.tensor([record.is_right(choice) for choice in range(count)])
                    if rights.any():
                        rows.append((*own[:count].T, torch.ones_like(rights), rights))
        self.model.get_metrics(reset=True)
        if is_distributed():
            gathered: list[Any] = [None] * torch.distributed.get_world_size()
            torch.distributed.all_gather_object(gathered, rows)
            rows = [row for some in gathered for row in some]
        if not rows:
            raise SettingsError("The validation data has no labelled record.")
        return _HeldOut(*(pad_sequence(list(part), True) for part in zip(*rows, strict=True)))


def _table(figures: dict[str, float]) -> str:
    names = {
        "chance": "Guessing",
        "untrained": "The model before this training",
        "transformer": "The transformer alone",
        "accuracy": "The whole model",
    }
    lines = [f"  {name:<32}{figures[key]:>7.1%}" for key, name in names.items()]
    return "\n".join([f"\nRight answers on {figures['records']:,} held-out records:", *lines, ""])
