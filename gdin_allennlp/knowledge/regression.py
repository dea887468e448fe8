"""Knowledge as vectors, from a sentence embedder that has learnt a base."""

import hashlib
import io
import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Optional

import numpy
import torch
from allennlp.common.file_utils import FileLock
from more_itertools import chunked, map_reduce
from torch import Tensor
from torch.nn.functional import normalize

from gdin_allennlp.errors import SettingsError
from gdin_allennlp.knowledge import regression_training
from gdin_allennlp.knowledge.answers import Answers
from gdin_allennlp.knowledge.embedder import SentenceEmbedder
from gdin_allennlp.knowledge.placeholders import plain
from gdin_allennlp.knowledge.source import KnowledgeSource, Query
from gdin_allennlp.storage import archive
from gdin_allennlp.storage.cache import Cache, digest, digest_files
from gdin_allennlp.storage.files import replaced_when_whole
from gdin_allennlp.storage.pins import pinned

logger = logging.getLogger(__name__)

_FREQUENCY_WEIGHT = 0.03
_QUERIES_AT_ONCE = 512


@KnowledgeSource.register("regression")
class KnowledgeRegression(KnowledgeSource):
    """Fine-tunes `embedder` to predict the mean vector of an event's answers, for each relation.

    That takes minutes, on first use. The weights are cached, and an archive carries them. An answer
    is the common one that is nearest to the prediction. `path` is as for retrieval.
    """

    def __init__(
        self,
        path: Optional[str] = None,
        *,
        embedder: str = "sentence-transformers/all-MiniLM-L6-v2",
        epochs: int = 4,
        lr: float = 3e-4,
        seed: int = 1,
        serialization_dir: Optional[str] = None,
    ) -> None:
        if epochs < 0 or lr <= 0:
            raise SettingsError('Regression needs "epochs" from 0, and "lr" above 0.')
        self._recipe = regression_training.Recipe(epochs, lr, seed)
        self._embedder = pinned(archive.carry_folder(serialization_dir, "embedder", embedder))
        self._untrained = SentenceEmbedder(self._embedder)
        self._base = Answers(path, serialization_dir)
        self._answer_vectors: dict[str, Tensor] = {}
        self._carried: bytes | None = None
        self._to_carry: Path | None = None
        if serialization_dir:
            setting = digest(path, embedder, self._recipe)
            file = archive.carried_path(serialization_dir, "regression", setting)
            if file.exists():
                self._carried = file.read_bytes()
            elif archive.is_training(serialization_dir):
                self._to_carry = file

    def fingerprint(self) -> str:
        return digest(hashlib.sha256(self._stored).hexdigest(), self._untrained.revision)

    def vectors(self, events: Sequence[str], relations: Sequence[str]) -> Tensor:
        """How each event's answers differ from the mean answer, at unit length.

        Shape: (events, relations, dim)
        """
        vectors = self.encoder.embed(plain(events))
        known = [vectors @ self._tensor("weight", r) + self._tensor("bias", r) for r in relations]
        return normalize(torch.stack(known, dim=1), dim=-1)

    def vectors_of_answers(self, answers: Sequence[str], relation: str) -> Tensor:
        """The knowledge of events that have only these answers. Shape: (answers, dim)"""
        return normalize(self._untrained.embed(plain(answers)) - self._tensor("mean", relation))

    def answer(self, queries: Sequence[Query]) -> list[str | None]:
        if not queries:
            return []
        events = {event: n for n, event in enumerate(dict.fromkeys(q.event for q in queries))}
        by_relation = map_reduce(enumerate(queries), lambda query: query[1].relation)
        vectors = self.vectors([*events], [*by_relation])
        answers: list[str | None] = [None] * len(queries)
        for column, (relation, group) in enumerate(by_relation.items()):
            prior = _FREQUENCY_WEIGHT * self._tensor("counts", relation).log()
            for part in chunked(group, _QUERIES_AT_ONCE):
                asked = vectors[[events[query.event] for _, query in part], column]
                best = (asked @ self._candidates(relation).T + prior).argmax(1).tolist()
                for (row, _), number in zip(part, best, strict=True):
                    answers[row] = str(self._arrays[f"answers/{relation}"][number])
        return answers

    @cached_property
    def encoder(self) -> SentenceEmbedder:
        """The embedder, fine-tuned."""
        encoder = SentenceEmbedder(self._embedder)
        for name, parameter in encoder.model.named_parameters():
            if (tuned := self._arrays.get(f"encoder/{name}")) is not None:
                parameter.data.copy_(torch.from_numpy(tuned))
        return encoder

    def _candidates(self, relation: str) -> Tensor:
        if relation not in self._answer_vectors:
            answers = plain(self._arrays[f"answers/{relation}"].tolist())
            vectors = self._untrained.embed_once(answers, relation) - self._tensor("mean", relation)
            self._answer_vectors[relation] = normalize(vectors)
        return self._answer_vectors[relation]

    def _tensor(self, part: str, relation: str) -> Tensor:
        if f"{part}/{relation}" not in self._arrays:
            raise self._base.lacks(relation)
        return torch.from_numpy(self._arrays[f"{part}/{relation}"])

    @cached_property
    def _arrays(self) -> dict[str, numpy.ndarray]:
        return dict(numpy.load(io.BytesIO(self._stored), allow_pickle=False))

    @cached_property
    def _stored(self) -> bytes:
        if not self._to_carry:
            return self._carried or self._cached_or_trained()
        # All the processes of a run must read the weights that its archive will carry.
        with FileLock(self._to_carry.parents[1] / "regression.lock"):
            if not self._to_carry.exists():
                stored = self._cached_or_trained()
                with replaced_when_whole(self._to_carry) as draft:
                    draft.write_bytes(stored)
        return self._to_carry.read_bytes()

    def _cached_or_trained(self) -> bytes:
        code = digest_files(Path(__file__).parent.glob("*.py"))
        key = digest(code, self._base.by_relation, self._untrained.revision, self._recipe)
        cache = Cache()
        if not (stored := cache.get([key])):
            logger.info("Learning the knowledge base. That is done once, and cached.")
            arrays = regression_training.train(self._base, self._embedder, self._recipe)
            stream = io.BytesIO()
            numpy.savez(stream, **arrays)  # type: ignore[arg-type]
            stored = {key: stream.getvalue()}
            cache.put(stored)
        return stored[key]
