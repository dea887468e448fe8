"""Hides test passages among other stories, and asks the untrained recommended model about them.

The baseline is the same model, given as many of the first sentences as its encoder takes.
"""

import json
import random
import re
from collections.abc import Sequence
from pathlib import Path

from allennlp.predictors import Predictor
from more_itertools import constrained_batches, map_reduce, split_when

from benchmarks import ROOT, hardware, workloads
from benchmarks.question_sets import SPLITS, by_lot
from benchmarks.run import train
from gdin_allennlp.schema import Json, passage_text
from gdin_allennlp.storage.files import write_whole

RESULT = ROOT / "results/long_passages.json"
_RUN = Path("runs/long_passages")
_RECORDS = {"story_cloze": {1000: 120, 10_000: 30}, "mcscript": {1000: 200, 10_000: 45}}
_PLACES = {"story_cloze": {"end": 1.0}, "mcscript": {"start": 0.0, "middle": 0.5, "end": 1.0}}
_WORDS_THAT_FIT = 390


def _hidden(rows: Sequence[Json], words: int, place: float) -> list[Json]:
    """Each passage has other stories of its own."""
    stories, hidden = [" ".join(story) for story in workloads.stories()[5000:]], []
    for number, (text, own) in enumerate(map_reduce(rows, lambda row: row["passage"]).items()):
        drawn = random.Random(number).sample(stories, words // 20)
        others = next(constrained_batches(drawn, words + 20, get_len=lambda s: len(s.split())))
        before = round(place * len(others))
        passage = " ".join([*others[:before], text, *others[before:]])
        hidden += [row | {"passage": passage} for row in own]
    return hidden


def _cut(row: Json) -> Json:
    start = " ".join(row["passage"].split()[:_WORDS_THAT_FIT])
    return row | {"passage": re.sub(r"(?<=[.!?]) [^.!?]*$", "", start)}


def _marks(predictor: Predictor, rows: Sequence[Json]) -> str:
    passages = split_when(rows, lambda one, other: one["passage"] != other["passage"])
    answers = (answer for own in passages for answer in predictor.predict_batch_json(own))
    return "".join(str(int(answer["prediction"] == answer["label"])) for answer in answers)


def main() -> None:
    if not (_RUN / "model.tar.gz").exists():
        train("jsonl/zero_shot", _RUN, {})
    predictor = Predictor.from_path(_RUN / "model.tar.gz", keep_scenes=False)
    results = json.loads(RESULT.read_text()) if RESULT.exists() else {}
    for words in (1000, 10_000):
        for data, places in _PLACES.items():
            rows = by_lot(SPLITS[f"{data}.test"](), _RECORDS[data][words], seed=0)[0]
            rows = [row | {"passage": passage_text(row["passage"])} for row in rows]
            short = _marks(predictor, rows)
            for name, place in places.items():
                if (key := f"{data} {words} {name}") in results:
                    continue
                hidden = _hidden(rows, words, place)
                results[key] = {
                    "hardware": hardware(),
                    "right": {
                        "short": short,
                        "whole": _marks(predictor, hidden),
                        "cut": _marks(predictor, list(map(_cut, hidden))),
                    },
                }
                with write_whole(RESULT) as stream:
                    stream.write(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
