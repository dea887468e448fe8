"""How much of the knowledge is implausible on fiction, news and first-person posts.

The labels are a model's. Each is filed under a digest of a sentence and its knowledge, so a
sentence that has none yet is printed for labelling.
"""

import argparse
import json
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import conllu
from more_itertools import chunked

from benchmarks import COSMOSQA_DEV, DATA
from benchmarks.reporting import markdown
from benchmarks.roles import litbank_windows
from gdin_allennlp.formats import RecordFile
from gdin_allennlp.knowledge import LearntKnowledge
from gdin_allennlp.scenes import SceneRestorer
from gdin_allennlp.schema import Event, Passage
from gdin_allennlp.storage.cache import digest

LABELS = Path(__file__).parent / "labels/plausibility.json"
_NEWS = re.compile("weblog|IndiaNews|Katrina|hiddennook|Alaska|alt.animals.be")
_PASSAGES = 40
_SENTENCES = 100


class Slot(NamedTuple):
    event: Event
    relation: str

    @property
    def key(self) -> str:
        return digest(self.event.text, self.event.knowledge[self.relation])[:10]


def _news() -> Iterator[list[Passage]]:
    documents: dict[str, list[str]] = {}
    for sentence in conllu.parse((DATA / "people/ewt/en_ewt-ud-dev.conllu").read_text()):
        name = sentence.metadata["sent_id"].rpartition("-")[0]
        if _NEWS.search(name):
            documents.setdefault(name, []).append(sentence.metadata["text"])
    for sentences in documents.values():
        yield [tuple(part) for part in chunked(sentences, 8)]


def passages(split: str, count: int = _PASSAGES) -> dict[str, list[Passage]]:
    """The two splits share no book, article or post."""
    is_measured = split == "measured"
    posts = [record.passage for record in RecordFile(COSMOSQA_DEV)]
    first_posts = dict.fromkeys(posts[:1000])
    found: dict[str, list[Passage]] = {
        "Fiction": [passage for passage, _ in litbank_windows(split)],
        "News": [passage for article in list(_news())[is_measured::2] for passage in article],
        "Posts": [p for p in dict.fromkeys(posts) if (p not in first_posts) == is_measured],
    }
    lot = random.Random(0)
    return {kind: lot.sample(some, min(count, len(some))) for kind, some in found.items()}


def slots(restorer: SceneRestorer, texts: list[Passage]) -> list[Slot]:
    """Each relation of each person, in an order that does not depend on the knowledge."""
    events = [event for text in texts for event in restorer.restore(text).events]
    found = [Slot(e, r) for e in events for r in restorer.relations if e.person_of(r)]
    return sorted(found, key=lambda slot: digest(slot.event.text, slot.relation))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["measured", "tuning"], default="measured")
    parser.add_argument("--min-confidence", type=float, help="in place of the default")
    args = parser.parse_args()
    settings = {} if args.min_confidence is None else {"min_confidence": args.min_confidence}
    restorer, rows = SceneRestorer(knowledge=LearntKnowledge(**settings)), []
    labels, totals = json.loads(LABELS.read_text()), [0, 0, 0, 0]
    for kind, texts in passages(args.split).items():
        every = slots(restorer, texts)
        filled = [slot for slot in every if slot.relation in slot.event.knowledge]
        for slot in filled[:_SENTENCES]:
            if slot.key not in labels:
                print(slot.key, slot.event.text, "=>", slot.event.knowledge[slot.relation])
        judged = [labels[slot.key] for slot in filled[:_SENTENCES] if slot.key in labels]
        counts = [len(every), len(filled), len(judged), judged.count(False)]
        totals = [total + count for total, count in zip(totals, counts, strict=True)]
        rows.append((kind, counts))
    table = [
        [kind, f"{every:,}", f"{filled / every:.0%}", str(judged), f"{wrong / max(judged, 1):.0%}"]
        for kind, (every, filled, judged, wrong) in [*rows, ("All", totals)]
    ]
    print(markdown(["Texts", "Slots", "Filled", "Labelled", "Implausible"], table))


if __name__ == "__main__":
    main()
