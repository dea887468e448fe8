"""The five sets that the recommended model is measured on, as our own records."""

import json
import random
from collections.abc import Callable, Iterator
from pathlib import Path

from more_itertools import map_reduce

from benchmarks import DATA, MCSCRIPT_TRAIN, STORY_CLOZE_DEV, STORY_CLOZE_TEST
from gdin_allennlp.formats.record_file import open_records
from gdin_allennlp.schema import Json
from gdin_allennlp.storage.files import read_lines, write_whole
from pretraining.question_data import some_names, with_both_roles

FOLDER = Path("runs/questions")
NAMES = {
    "story_cloze": "Story Cloze",
    "social_iqa": "Social IQa",
    "mcscript": "MCScript",
    "abductive_nli": "Abductive NLI",
    "possible_stories": "Possible Stories",
}
_HELD_OUT_SOCIAL_IQA = 2000


def _read(path: Path) -> list[Json]:
    return [dict(record.fields) for record in open_records(str(path))]


def _rows(path: Path, labels: Path | None = None) -> Iterator[Json]:
    rows = [json.loads(line) for line in read_lines(path)]
    numbers = labels.read_text().split() if labels else [None] * len(rows)
    for row, number in zip(rows, numbers, strict=True):
        yield row | {"label": int(number) - 1} if number else row


def _social_iqa(split: str) -> list[Json]:
    rows = _rows(DATA / f"socialiqa/{split}.jsonl", DATA / f"socialiqa/{split}-labels.lst")
    return [
        {
            "passage": row["context"],
            "question": row["question"],
            "choices": [row[f"answer{letter}"] for letter in "ABC"],
            "label": row["label"],
        }
        for row in rows
    ]


def _abductive_nli() -> list[Json]:
    return [
        {
            "passage": [row["obs1"], row["obs2"]],
            "question": "What happened in between?",
            "choices": [row["hyp1"], row["hyp2"]],
            "label": row["label"],
        }
        for row in _rows(DATA / "anli/dev.jsonl", DATA / "anli/dev-labels.lst")
    ]


def _possible_stories() -> list[Json]:
    return [
        {
            "passage": row["document"],
            "question": row["question"],
            "choices": row["options"],
            "label": row["gold_label"],
        }
        for row in _rows(DATA / "possible_stories/dev.jsonl")
    ]


def _who_does_what() -> list[Json]:
    """Each model-written story both ways round, with the same two choices."""
    lot, records = random.Random(0), []
    for line in (Path(__file__).parent / "who_does_what.tsv").read_text().splitlines():
        story, sequel = line.split("\t")
        first, second = some_names(lot, 2)
        one = with_both_roles(story, sequel, first, second) | {"label": 0}
        records += [one, one | {"passage": story.format(A=second, B=first), "label": 1}]
    return records


def by_lot(records: list[Json], count: int, seed: int) -> tuple[list[Json], list[Json]]:
    """`count` records, drawn a passage at a time, and the records of the other passages."""
    passages = list(map_reduce(records, lambda record: str(record["passage"])).values())
    random.Random(seed).shuffle(passages)
    drawn: list[Json] = []
    while passages and len(drawn) < count:
        drawn += passages.pop()
    return drawn[:count], [record for some in passages for record in some]


def _social_iqa_train() -> tuple[list[Json], list[Json]]:
    return by_lot(_social_iqa("train"), _HELD_OUT_SOCIAL_IQA, seed=0)


SPLITS: dict[str, Callable[[], list[Json]]] = {
    "story_cloze.train": lambda: _read(STORY_CLOZE_DEV),
    "story_cloze.test": lambda: _read(STORY_CLOZE_TEST),
    "social_iqa.train": lambda: _social_iqa("train"),
    "social_iqa.tuning": lambda: _social_iqa_train()[0],
    "social_iqa.test": lambda: _social_iqa("dev"),
    "mcscript.train": lambda: _read(MCSCRIPT_TRAIN),
    "mcscript.tuning": lambda: _read(DATA / "mcscript/dev-data.xml"),
    "mcscript.test": lambda: _read(DATA / "mcscript/test-data.xml"),
    "who_does_what.test": _who_does_what,
    # These two have only a dev set here, so 200 of its records are set aside to train on.
    "abductive_nli.train": lambda: by_lot(_abductive_nli(), 200, seed=0)[0],
    "abductive_nli.test": lambda: by_lot(_abductive_nli(), 200, seed=0)[1],
    "possible_stories.train": lambda: by_lot(_possible_stories(), 200, seed=0)[0],
    "possible_stories.test": lambda: by_lot(_possible_stories(), 200, seed=0)[1],
}


def file_of(split: str, labels: int | None = None, seed: int = 1) -> str:
    """Writes the split, or that many of its records drawn by lot."""
    path = FOLDER / (f"{split}.{labels}.{seed}.jsonl" if labels else f"{split}.jsonl")
    if not path.exists():
        records = by_lot(SPLITS[split](), labels, seed)[0] if labels else SPLITS[split]()
        with write_whole(path) as stream:
            stream.writelines(json.dumps(record) + "\n" for record in records)
    return str(path)
