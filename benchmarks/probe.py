"""What the matcher alone gets from each kind of knowledge, in folds of Story Cloze dev."""

import math
from collections.abc import Sequence

import numpy
import torch
from torch import Tensor
from transformers import get_linear_schedule_with_warmup

from benchmarks import DATA, STORY_CLOZE_DEV
from benchmarks.reporting import gain, markdown
from gdin_allennlp.data.knowledge_nodes import AnswerVectors
from gdin_allennlp.formats import RecordFile
from gdin_allennlp.knowledge import KnowledgeRegression
from gdin_allennlp.knowledge.placeholders import plain
from gdin_allennlp.modules.matcher import KnowledgeMatcher
from gdin_allennlp.scenes.restorer import SceneRestorer
from gdin_allennlp.schema import RELATIONS, SOCIAL_RELATIONS, Event, Record, Relation

EVENTS, FOLDS, SHUFFLES, EPOCHS, BATCH_SIZE, LR = 4, 5, 3, 3, 16, 0.2
SIZES = {"Trained on 100 stories": 100, "400": 400, "1,497": None}


def fit(stories: Tensor, labels: Tensor) -> KnowledgeMatcher:
    """`stories` is (stories, four events and two endings, relations, dim)."""
    matcher = KnowledgeMatcher(*stories.shape[2:])
    optimizer = torch.optim.AdamW(matcher.parameters(), LR)
    steps = EPOCHS * math.ceil(len(stories) / BATCH_SIZE)
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(stories)).split(BATCH_SIZE):
            scores, _ = matcher(*stories[rows].tensor_split([EVENTS], 1))
            torch.nn.functional.cross_entropy(scores, labels[rows]).backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    return matcher


def cross_validate(stories: Tensor, labels: Tensor, size: int | None) -> numpy.ndarray:
    """Whether each story was right when held out. Shape: (shuffles, stories)"""
    answers = labels.new_zeros(SHUFFLES, len(labels))
    for seed in range(SHUFFLES):
        torch.manual_seed(seed)
        order = torch.randperm(len(labels))
        for held in order.tensor_split(FOLDS):
            kept = order[~torch.isin(order, held)][:size]
            scores, _ = fit(stories[kept], labels[kept])(*stories[held].tensor_split([EVENTS], 1))
            answers[seed, held] = scores.argmax(1)
    return (answers == labels).numpy()


def restored(
    records: Sequence[Record],
    source: KnowledgeRegression,
    relations: Sequence[Relation],
) -> list[Event]:
    """Each story's four events, and then its two endings."""
    restorer = SceneRestorer(knowledge=source, relations=list(relations))
    scenes = (record.scene for record in restorer.add_scenes(records, AnswerVectors.detail))
    return [event for scene in scenes if scene for event in (*scene.events, *scene.choices)]


def vectors(
    events: Sequence[Event], source: KnowledgeRegression, relations: Sequence[str]
) -> Tensor:
    """As `best` reads them. Shape: (events, relations, dim)"""
    nodes = AnswerVectors(source)
    keys = [nodes.key(event, relation) for event in events for relation in relations]
    contents = {None: numpy.zeros(nodes.dim, numpy.float16), **nodes.contents(filter(None, keys))}
    table = torch.from_numpy(numpy.stack([contents[key] for key in keys]))
    return table.unflatten(0, (len(events), -1))


def main() -> None:
    records = list(RecordFile(STORY_CLOZE_DEV))
    labels = torch.tensor([record.label for record in records])
    atomic = KnowledgeRegression(str(DATA / "atomic"))
    events = restored(records, atomic, SOCIAL_RELATIONS)
    known = vectors(events, atomic, SOCIAL_RELATIONS)
    is_event = torch.arange(len(events))[:, None, None] % (EVENTS + 2) < EVENTS
    has_person = torch.tensor([[bool(e.person_of(r)) for r in SOCIAL_RELATIONS] for e in events])
    own = atomic.embedder.embed(plain(event.prompt for event in events))
    kinds = {
        "No knowledge: each event's own frozen vector": own[:, None],
        "ATOMIC, the paper's four relations": known[:, [*map(SOCIAL_RELATIONS.index, RELATIONS)]],
        "ATOMIC, nine relations": known,
        "The same, without the answers about nobody": known * has_person[..., None],
        "The same, with another story's events": known.roll(7 * (EVENTS + 2), 0).where(
            is_event, known
        ),
    }
    rights = [
        [cross_validate(v.unflatten(0, (len(labels), -1)), labels, n) for n in SIZES.values()]
        for v in kinds.values()
    ]
    cells = [[f"{100 * right.mean():.1f}" for right in rights[0]]]
    cells += [list(map(gain, rights[0], row)) for row in rights[1:]]
    print(markdown(["Knowledge", *SIZES], [[k, *row] for k, row in zip(kinds, cells, strict=True)]))


if __name__ == "__main__":
    main()
