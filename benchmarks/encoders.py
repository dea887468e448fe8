"""Checks that real base-size checkpoints train and predict with GDIN, on the fixtures."""

import json
import tempfile
from pathlib import Path

import torch
from allennlp.commands.train import train_model
from allennlp.common import Params
from allennlp.common.plugins import import_plugins
from allennlp.predictors import Predictor
from transformers import AutoTokenizer

from benchmarks import ROOT

ENCODERS = (
    "google-bert/bert-base-uncased",
    "FacebookAI/roberta-base",
    "albert/albert-base-v2",
    "openai-community/openai-gpt",
)
RECORD = {"passage": "Then Anna hugged her brother. He wept.", "choices": ["Yes.", "Not at all."]}


def check(encoder: str, folder: str) -> str:
    overrides = {
        "train_data_path": str(ROOT / "fixtures/stories.jsonl"),
        "dataset_reader.instance_builder.model_name": encoder,
        "model.embedder.model_name": encoder,
        "trainer.optimizer.lr": 2e-5,
        "trainer.num_epochs": 8,
        "data_loader.batch_size": 2,
        "trainer.checkpointer": None,
    }
    train_model(
        Params.from_file(ROOT / "training_config/jsonl/minilm_gdin.jsonnet", overrides), folder
    )
    first, last = (json.loads(Path(folder, f"metrics_epoch_{n}.json").read_text()) for n in (0, 7))
    predictor = Predictor.from_path(Path(folder) / "model.tar.gz")
    inputs: dict = {}
    features: list[torch.Tensor] = []
    model = predictor._model
    model.register_forward_pre_hook(lambda _, a, kwargs: inputs.update(kwargs), with_kwargs=True)
    model.scorer.register_forward_pre_hook(lambda _, args: features.append(args[0]))
    probs = predictor.predict_json(RECORD)["probs"]
    positions = inputs["scene"]["role_positions"][1].flatten()
    pieces = inputs["tokens"]["tokens"]["token_ids"][1][positions[positions >= 0]]
    roles = [AutoTokenizer.from_pretrained(encoder).decode(piece).strip() for piece in pieces]
    one, other = features[0][0].chunk(2, dim=-1)[0]
    return (
        f"| `{encoder}` | {first['training_loss']:.2f} to {last['training_loss']:.2f} "
        f"| {', '.join(roles)} | {(one - other).norm() / one.norm():.0%} | {sum(probs):.2f} |"
    )


def main() -> None:
    import_plugins()
    lines = ["| Encoder | Loss | Role pieces | Scene vectors differ by | Sum of probabilities |"]
    lines.append("|---" * 5 + "|")
    for encoder in ENCODERS:
        with tempfile.TemporaryDirectory() as folder:
            lines.append(check(encoder, folder))
    print(*lines, sep="\n")


if __name__ == "__main__":
    main()
