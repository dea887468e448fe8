"""The records that speed is measured on. Nothing was tuned on them."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from transformers import BertConfig, BertModel, BertTokenizer

from benchmarks import DATA
from benchmarks.question_sets import SPLITS
from gdin_allennlp.schema import Json

_STORED = Path(__file__).with_name("stored_scenes.jsonl")


def stories() -> list[list[str]]:
    """ROCStories, of five sentences each."""
    lines = (DATA / "rocstories/stories_sample.tsv").read_text().splitlines()
    return [line.split("\t") for line in lines]


def _short() -> list[Json]:
    """The wrong ending is another story's."""
    some = stories()[7000:]
    return [
        {"passage": " ".join(story[:4]), "choices": [story[4], some[n - 1][4]], "label": 0}
        for n, story in enumerate(some)
    ]


def _stored() -> list[Json]:
    """Demo stories with their scenes, so that no model is needed to restore them."""
    return [json.loads(line) for line in _STORED.read_text().splitlines()] * 50


WORKLOADS: dict[str, Callable[[], list[Json]]] = {
    "short": _short,
    "long": SPLITS["mcscript.test"],
    "stored": _stored,
}


def write(path: Path, rows: Iterable[Json]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def random_encoder(folder: Path, **sizes: int) -> str:
    """A BERT with random weights, by default of BERT-large's size, that knows the stored words."""
    words = sorted(set(re.findall(r"[a-z]+|[^\w\s]", _STORED.read_text().lower())))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    pieces += [f"[unused{n}]" for n in range(sizes.get("vocab_size", 30_522) - len(pieces))]
    BertTokenizer({piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder)
    large = {"hidden_size": 1024, "intermediate_size": 4096, "num_attention_heads": 16}
    settings = large | {"num_hidden_layers": 24} | sizes | {"vocab_size": len(pieces)}
    torch.manual_seed(0)
    BertModel(BertConfig(**settings)).save_pretrained(folder)  # type: ignore[arg-type]
    return str(folder)
