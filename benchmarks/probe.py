"""Asks whether the knowledge holds anything that frozen MiniLM lacks, on Story Cloze dev alone.

Logistic regression picks an ending from its vectors, and from their cosines with each event's. An
event's knowledge for a relation is the mean of the answers that retrieval pools for it.
"""

import numpy
import torch
from more_itertools import chunked
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from benchmarks import DATA, STORY_CLOZE_DEV
from gdin_allennlp.comparison import difference
from gdin_allennlp.formats import RecordFile
from gdin_allennlp.knowledge import ConsensusRetrieval
from gdin_allennlp.knowledge.retrieval import _plain
from gdin_allennlp.knowledge.triples import SOCIAL_RELATIONS
from gdin_allennlp.scenes import SceneRestorer, parsing
from gdin_allennlp.schema import RELATIONS

EVENTS, FOLDS, SHUFFLES = 4, 5, 3
SIZES = {"Trained on 100 stories": 100, "400": 400, "1,497": None}


def pooled_answers(source: ConsensusRetrieval, prompts: Tensor, relation: str) -> Tensor:
    index = source._index(relation)
    sums = torch.stack([index.answer_vectors[answers].sum(0) for answers in index.answers_of])
    means = []
    for asked in prompts.split(512):
        similarity, nearest = (asked @ index.events.T).topk(source._neighbours)
        means.append(((similarity / source._temperature).softmax(1)[:, None] @ sums[nearest])[:, 0])
    return torch.cat(means)


def by_story(vectors: list[Tensor]) -> Tensor:
    """Shape: (stories, four events and two endings, kinds, dim)"""
    return torch.nn.functional.normalize(torch.stack(vectors, 1), dim=-1).unflatten(
        0, (-1, EVENTS + 2)
    )


def features(nodes: Tensor) -> numpy.ndarray:
    """The second ending's less the first's, in two parts of equal size."""
    endings = nodes[:, -1] - nodes[:, -2]
    cosines = torch.einsum("nerd,nsd->ners", nodes[:, :EVENTS], endings)
    parts = (endings.flatten(1), cosines.flatten(1))
    return numpy.hstack([part / part.square().sum(1).mean().sqrt() for part in parts])


def cross_validate(x: numpy.ndarray, labels: numpy.ndarray, size: int | None) -> numpy.ndarray:
    """Whether each story was right when held out. Shape: (shuffles, stories)"""
    answers = numpy.zeros((SHUFFLES, len(x)))
    for seed in range(SHUFFLES):
        order = numpy.random.default_rng(seed).permutation(len(x))
        for held in numpy.array_split(order, FOLDS):
            kept = order[~numpy.isin(order, held)][:size]
            model = LogisticRegression(fit_intercept=False, max_iter=300)
            answers[seed, held] = model.fit(x[kept], labels[kept]).predict(x[held])
    return answers == labels


def main() -> None:
    records, restorer = list(RecordFile(STORY_CLOZE_DEV)), SceneRestorer(relations=[])
    labels = numpy.array([record.label for record in records])
    stories = [(*record.passage, ending) for record in records for ending in record.choices]
    drafts = [list(restorer._draft(parse)) for parse in parsing.parse(restorer._pipeline, stories)]
    events = [draft for first, second in chunked(drafts, 2) for draft in (*first, second[-1])]
    base, atomic = (
        ConsensusRetrieval(),
        ConsensusRetrieval(str(DATA / "atomic/atomic_trn_sample.tsv")),
    )
    prompts = base._embedder.embed(_plain(draft.prompt for draft in events))
    text = features(by_story([base._embedder.embed([d.event.text for d in events]), prompts]))
    known = by_story([pooled_answers(atomic, prompts, name) for name in SOCIAL_RELATIONS])
    added = {
        "+ the built-in base, four relations": by_story(
            [pooled_answers(base, prompts, name) for name in RELATIONS]
        ),
        "+ ATOMIC train, nine relations": known,
        "The same, with another story's events": torch.cat(
            [known.roll(7, 0)[:, :EVENTS], known[:, EVENTS:]], 1
        ),
    }
    alone = [cross_validate(text, labels, size) for size in SIZES.values()]
    print("| Features |", " | ".join(SIZES), "|\n|---|---|---|---|")
    print("| The text |", " | ".join(f"{100 * right.mean():.1f}" for right in alone), "|")
    for name, nodes in added.items():
        x, cells = numpy.hstack([text, features(nodes)]), []
        for without, size in zip(alone, SIZES.values(), strict=True):
            gap = difference(without, cross_validate(x, labels, size), range(len(labels)))
            low, high = (100 * end for end in gap.interval)
            cells.append(f"{100 * gap.difference:+.1f} ({low:+.1f} to {high:+.1f})")
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
