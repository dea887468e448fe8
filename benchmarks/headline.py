"""Measures the recommended model as it ships, with no labels, with 200 and with all.

It makes the runs whose names match and that results/recommended/ lacks, so it can be stopped and
started again. Each is `allennlp train` and `allennlp predict`.
"""

import argparse
import json
import re
import time
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import torch
from allennlp.models import load_archive
from more_itertools import chunked, run_length
from torch import Tensor

from benchmarks import ROOT, hardware, question_sets, tables
from benchmarks.run import predict, train
from gdin_allennlp.data.choice_graph import ChoiceGraphField
from gdin_allennlp.modules.matcher import KnowledgeMatcher
from gdin_allennlp.modules.mix import Mix
from gdin_allennlp.schema import Json, Record
from gdin_allennlp.storage.files import read_lines, write_whole
from pretraining.matcher import batch_of, graphs_of

RUNS = Path("runs/recommended")
_WITH_ALL_LABELS = ("story_cloze", "social_iqa", "mcscript")


class Run(NamedTuple):
    data: str
    labels: str
    """"none", "all", a number, or "stock" for none and no pre-training of the reader."""
    seed: int = 1
    config: str = "recommended"

    @property
    def key(self) -> str:
        size = self.config.removeprefix("recommended")
        return f"{self.data}_{self.labels}{size}.{self.seed}"

    @property
    def result(self) -> Path:
        return ROOT / f"results/recommended/{self.key}.json"

    @property
    def predictions(self) -> Path:
        return RUNS / f"{self.key}.jsonl"


ALL = [
    *(Run(data, "none") for data in (*question_sets.NAMES, "who_does_what")),
    *(Run(data, "stock") for data in (*question_sets.NAMES, "who_does_what")),
    *(Run(data, "200", seed) for seed in (1, 2, 3) for data in question_sets.NAMES),
    *(Run(data, "all") for data in _WITH_ALL_LABELS),
    Run("story_cloze", "all", config="recommended_base"),
]


def _train(run: Run) -> float | None:
    """The minutes that it took, or None if some of it was done before."""
    name, folder = "zero_shot", RUNS / run.key
    settings: Json = {"model.pretrained_reader": False} if run.labels == "stock" else {}
    if run.labels not in ("none", "stock"):
        name = run.config
        labels = None if run.labels == "all" else int(run.labels)
        settings = {
            "train_data_path": question_sets.file_of(f"{run.data}.train", labels, run.seed),
            **{f"{library}_seed": run.seed for library in ("random", "numpy", "pytorch")},
        }
    if (folder / "model.tar.gz").exists():
        return None
    start = time.perf_counter()
    resumed = train(f"jsonl/{name}", folder, settings)
    for checkpoint in folder.glob("*.th"):
        checkpoint.unlink()
    return None if resumed else round((time.perf_counter() - start) / 60, 2)


def read_predictions(run: Run) -> tuple[list[Record], list[Json]]:
    rows = [json.loads(line) for line in read_lines(run.predictions)]
    return [Record.from_json(row) for row in rows], rows


def marks(records: list[Record], scores: list[Any]) -> str:
    """A 1 for each record whose highest score is right, and a 0 for each other."""
    chosen = (int(torch.as_tensor(own).argmax()) for own in scores)
    return "".join(str(int(r.is_right(choice))) for r, choice in zip(records, chosen, strict=True))


@torch.no_grad()
def mixed_again(
    rows: list[Json], graphs: list[ChoiceGraphField], matcher: KnowledgeMatcher, mix: Mix
) -> list[Tensor]:
    """Scores from these scenes, with the transformer's part as the predictions have it."""
    of_scenes = (own for some in chunked(graphs, 64) for own in matcher(batch_of(some)).scores)
    texts = (torch.tensor(row["transformer_probs"]).log() for row in rows)
    return [mix(text, own[: len(text)]) for text, own in zip(texts, of_scenes, strict=True)]


@cache
def _with_other_knowledge(data: str) -> list[ChoiceGraphField]:
    records = [Record.from_json(row) for row in question_sets.SPLITS[f"{data}.test"]()]
    return graphs_of(records, control="other_knowledge")


def execute(run: Run) -> None:
    minutes, folder = _train(run), RUNS / run.key
    archive = folder / "model.tar.gz"
    predict(archive, question_sets.file_of(f"{run.data}.test"), run.predictions)
    records, rows = read_predictions(run)
    model = load_archive(archive).model
    other = mixed_again(rows, _with_other_knowledge(run.data), model.matcher, model.mix)
    metrics = json.loads((folder / "metrics.json").read_text())
    result = {
        "hardware": hardware(),
        "training_minutes": minutes,
        "held_out": {key: metrics[key] for key in metrics if key.startswith(("heldout", "undone"))},
        "scene_weight_and_temperature": [round(v, 3) for v in model.mix.values.tolist()],
        "mean_confidence": round(fmean(max(row["probs"]) for row in rows), 4),
        "records_by_passage": " ".join(
            str(n) for _, n in run_length.encode(r.text for r in records)
        ),
        "right": {
            "whole": marks(records, [row["probs"] for row in rows]),
            "transformer": marks(records, [row["transformer_probs"] for row in rows]),
            "scene": marks(records, [row["scene_probs"] for row in rows]),
            "other_knowledge": marks(records, other),
        },
    }
    with write_whole(run.result) as stream:
        stream.write(json.dumps(result, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="such as none or story_cloze_200")
    pattern = parser.parse_args().pattern
    for run in ALL:
        if re.search(pattern, run.key) and not run.result.exists():
            execute(run)
    tables.main()


if __name__ == "__main__":
    main()
