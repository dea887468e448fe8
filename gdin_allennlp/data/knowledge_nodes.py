"""What an event's knowledge node holds: a sentence's word pieces, or a vector."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy
from torch import Tensor

from gdin_allennlp.data.word_pieces import WordPieces
from gdin_allennlp.knowledge import KnowledgeRegression
from gdin_allennlp.knowledge.embedder import SentenceEmbedder
from gdin_allennlp.knowledge.placeholders import plain
from gdin_allennlp.scenes.phrasing import unphrase
from gdin_allennlp.scenes.restorer import Detail
from gdin_allennlp.schema import Event

_VECTORS_KEPT = 2**15


class KnowledgeNodes:
    """Each sentence as word pieces, which the model's own transformer encodes."""

    detail = Detail(answers=1, choices=False)
    """What is read of a scene. With its choices, it is read whole, whatever the encoder cuts."""

    def __init__(self, word_pieces: WordPieces) -> None:
        self._word_pieces = word_pieces

    @property
    def dim(self) -> int:
        """The size of a vector, and 0 for word pieces."""
        return 0

    def key(self, event: Event, relation: str) -> Hashable:
        """All that a node depends on, or None if there is no node."""
        return event.knowledge.get(relation)

    def contents(self, keys: Iterable[Any]) -> Mapping[Any, Any]:
        return {sentence: self._word_pieces.sentence(sentence) for sentence in keys}


class SentenceVectors(KnowledgeNodes):
    """Each sentence as a frozen transformer encodes it."""

    def __init__(self, embedder: SentenceEmbedder) -> None:
        self._embedder = embedder
        self._vectors = _Recent(embedder.means)

    @property
    def dim(self) -> int:
        return self._embedder.dim

    def contents(self, keys: Iterable[Any]) -> Mapping[Any, Any]:
        return self._vectors.of(keys)


class AnswerVectors(KnowledgeNodes):
    """The weighted mean of a relation's answers without their people's names, less the mean
    answer of the source's base, at unit length.
    """

    detail = Detail(absent_people=True)

    def __init__(self, source: KnowledgeRegression) -> None:
        self._source = source
        self._phrases = _Recent(self._embed)
        self._nodes = _Recent(self._mix)

    @cached_property
    def dim(self) -> int:
        return self._source.embedder.dim

    def key(self, event: Event, relation: str) -> Hashable:
        answers = event.answers_to(relation)
        phrases = tuple((unphrase(text, relation, event), weight) for text, weight in answers)
        return (relation, phrases) if phrases else None

    def contents(self, keys: Iterable[Any]) -> Mapping[Any, Any]:
        return self._nodes.of(keys)

    def _embed(self, phrases: list[str]) -> Tensor:
        return self._source.embedder.embed(plain(phrases))

    def _mix(self, keys: list[Any]) -> numpy.ndarray:
        vectors = self._phrases.of(phrase for _, answers in keys for phrase, _ in answers)
        nodes = numpy.empty((len(keys), self.dim), numpy.float32)
        for node, (relation, answers) in zip(nodes, keys, strict=True):
            total = sum(weight for _, weight in answers)
            node[:] = sum(weight / total * vectors[phrase] for phrase, weight in answers)
            node -= self._source.mean_answer(relation).numpy()
        lengths = numpy.linalg.norm(nodes, axis=1, keepdims=True)
        return (nodes / lengths.clip(min=1e-6)).astype(numpy.float16)


class _Recent:
    """Remembers the latest vectors, so that instances share them and memory stays flat."""

    def __init__(self, encode: Callable[[list[Any]], Any]) -> None:
        self._encode = encode
        self._vectors: OrderedDict[Hashable, numpy.ndarray] = OrderedDict()

    def of(self, keys: Iterable[Hashable]) -> dict[Hashable, numpy.ndarray]:
        keys = dict.fromkeys(keys)
        if new := [key for key in keys if key not in self._vectors]:
            rows = numpy.asarray(self._encode(new))
            self._vectors.update((key, row.copy()) for key, row in zip(new, rows, strict=True))
        found = {key: self._vectors[key] for key in keys}
        for key in keys:
            self._vectors.move_to_end(key)
        while len(self._vectors) > _VECTORS_KEPT:
            self._vectors.popitem(last=False)
        return found
