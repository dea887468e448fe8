"""What the matcher alone gets from each kind of knowledge, in folds of Story Cloze dev."""

import math

import numpy
import torch
from torch import Tensor
from transformers import get_linear_schedule_with_warmup

from benchmarks import DATA, STORY_CLOZE_DEV
from benchmarks.reporting import gain, markdown
from gdin_allennlp.data.knowledge_match import anonymous
from gdin_allennlp.formats import RecordFile
from gdin_allennlp.knowledge import KnowledgeRegression
from gdin_allennlp.knowledge.embedder import SentenceEmbedder
from gdin_allennlp.knowledge.placeholders import plain
from gdin_allennlp.modules.matcher import KnowledgeMatcher
from gdin_allennlp.scenes import SceneRestorer
from gdin_allennlp.schema import RELATIONS, SOCIAL_RELATIONS
from gdin_allennlp.storage.hub import Checkpoint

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


def main() -> None:
    records = list(SceneRestorer(relations=[]).add_scenes(RecordFile(STORY_CLOZE_DEV)))
    labels = torch.tensor([record.label for record in records])
    texts = [text for r in records for text in anonymous([*r.passage, *r.choices], r.scene)]
    atomic = str(DATA / "atomic")
    known = KnowledgeRegression(atomic).vectors(texts, SOCIAL_RELATIONS)
    is_event = torch.arange(len(texts))[:, None, None] % (EVENTS + 2) < EVENTS
    embedder = SentenceEmbedder(Checkpoint("sentence-transformers/all-MiniLM-L6-v2"))
    kinds = {
        "No knowledge: each sentence's own frozen vector": embedder.embed(plain(texts))[:, None],
        "The built-in base": KnowledgeRegression().vectors(texts, RELATIONS),
        "ATOMIC, the paper's four relations": known[:, [*map(SOCIAL_RELATIONS.index, RELATIONS)]],
        "ATOMIC, nine relations": known,
        "The same, from a frozen embedder (`epochs: 0`)": KnowledgeRegression(
            atomic, epochs=0
        ).vectors(texts, SOCIAL_RELATIONS),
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
