"""A scene as tensors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy
import torch
from allennlp.data import Field
from allennlp.nn.util import get_mask_from_sequence_lengths

from gdin_allennlp.data.sequences_field import padded
from gdin_allennlp.data.word_pieces import Sequences, WordPieces, align
from gdin_allennlp.modules.node_embedder import ABSENT, SceneGraph, Sentences
from gdin_allennlp.schema import Event, Scene, Span

_PIECES_THAT_A_CALL_COSTS = 100
"""Calling the transformer once more takes as long, on a CPU, as this much padding."""


def place_events(scene: Scene, offsets: Sequence[Span]) -> Iterator[tuple[Event, list[int]]]:
    """Each event that has word pieces, and where: its start and end, its PersonX and PersonY."""
    previous_end = 0
    spans = [
        span
        for event in scene.events
        for span in (event.span, *(m.span if m else (0, 0) for m in event.roles))
    ]
    aligned = align(spans, offsets)
    for number, event in enumerate(scene.events):
        pieces, *roles = aligned[3 * number : 3 * number + 3]
        # A piece that straddles two events belongs to the first.
        start, end = (max(pieces[0], previous_end), pieces[1]) if pieces else (0, 0)
        previous_end = max(previous_end, end)
        at = [r[0] if m and r else ABSENT for m, r in zip(event.roles, roles, strict=True)]
        yield event, [start, end, *at] if start < end else [ABSENT] * 4


def known(event: Event, relations: Sequence[str], x: int, y: int) -> list[str | None]:
    """The knowledge about the persons who are there."""
    return [
        event.knowledge.get(name) if (x if name.startswith("x") else y) != ABSENT else None
        for name in relations
    ]


class SceneGraphField(Field[Any]):
    """Where a scene's nodes are in each of a passage's sequences. A batch is a `SceneGraph`.

    Nodes that were cut off the passage are absent. With `vectors`, a knowledge sentence is looked
    up there, and the model's transformer need not encode it.
    """

    __slots__ = (
        "_encoder",
        "_nodes",
        "_relations",
        "_sentences",
        "_starts",
        "_summary_first",
        "_vectors",
        "events_cut_off",
    )

    def __init__(
        self,
        scene: Scene,
        sequences: Sequences,
        word_pieces: WordPieces,
        relations: Sequence[str],
        vectors: Mapping[str, numpy.ndarray] | None = None,
    ) -> None:
        nodes = []
        sentences: dict[str, int] = {}
        for event, (start, end, x, y) in place_events(scene, sequences.offsets):
            roles = zip(event.roles, (x, y), strict=True)
            entities = [m.entity if m and at != ABSENT else ABSENT for m, at in roles]
            texts = known(event, relations, x, y)
            rows = [sentences.setdefault(t, len(sentences)) if t else ABSENT for t in texts]
            nodes.append([start, end, x, y, *entities, *rows])
        # Events that were cut off, at either end, need no slots.
        placed = [number for number, node in enumerate(nodes) if node[0] != ABSENT]
        self.events_cut_off = placed[0] if placed else 0
        """How many the passage lost at its start."""
        nodes = nodes[placed[0] : placed[-1] + 1] if placed else []
        self._relations, self._encoder = list(relations), word_pieces.key
        # Shape: (events, 6 + relations). An empty scene has one event, which stays absent.
        self._nodes = numpy.array(nodes or [[ABSENT] * (6 + len(relations))])
        self._starts = numpy.array(sequences.passage_starts)
        self._summary_first = word_pieces.summary_is_first
        self._sentences = [word_pieces.sentence(text) for text in sentences]
        self._vectors = None if vectors is None else [vectors[text] for text in ("", *sentences)]

    def __len__(self) -> int:
        return len(self._nodes)

    def get_padding_lengths(self) -> dict[str, int]:
        return {"events": len(self)}

    def as_tensor(self, padding_lengths: dict[str, int]) -> dict[str, Any]:
        shape = (len(self._starts), padding_lengths["events"], self._nodes.shape[1])
        nodes = numpy.full(shape, ABSENT)
        nodes[:, : len(self)] = self._nodes
        positions = nodes[..., :4]
        positions += self._starts[:, None, None] * (positions != ABSENT)
        return {"nodes": nodes, "sentences": self._sentences, "vectors": self._vectors}

    def batch_tensors(self, tensor_list: list[dict[str, Any]]) -> SceneGraph:
        distinct = dict.fromkeys(s for tensors in tensor_list for s in tensors["sentences"])
        sentences = sorted(distinct, key=len) or [(0,)]
        rows = {sentence: row for row, sentence in enumerate(sentences)}
        for tensors in tensor_list:
            # ABSENT, as an index, finds the ABSENT at the end.
            in_batch = numpy.array([*(rows[s] for s in tensors["sentences"]), ABSENT])
            tensors["nodes"][..., 6:] = in_batch[tensors["nodes"][..., 6:]]
        nodes = torch.from_numpy(numpy.concatenate([t["nodes"] for t in tensor_list])).long()
        knowledge: Sentences | torch.Tensor
        if self._vectors is None:
            knowledge = batch_sentences(sentences, self._summary_first)
        else:
            pairs = (zip(t["sentences"], t["vectors"][1:], strict=True) for t in tensor_list)
            vectors = {sentence: vector for pair in pairs for sentence, vector in pair}
            table = [vectors.get(sentence, self._vectors[0]) for sentence in sentences]
            knowledge = torch.from_numpy(numpy.stack(table))
        return {
            "event_spans": nodes[..., :2],
            "role_positions": nodes[..., 2:4],
            "entities": nodes[..., 4:6],
            "knowledge_rows": nodes[..., 6:],
            "knowledge": knowledge,
            "relations": self._relations,
            "encoder": self._encoder,
        }

    def human_readable_repr(self) -> list[list[int]]:
        return self._nodes.tolist()


def batch_sentences(sentences: Sequence[tuple[int, ...]], summary_is_first: bool) -> Sentences:
    """Takes sentences from the shortest to the longest, and groups them to waste least."""
    lengths = [len(sentence) for sentence in sentences]
    ends = {length: row for row, length in enumerate(lengths, start=1)}
    # For each number of sentences, the cheapest way to encode that many, and its groups.
    cheapest: dict[int, tuple[int, list[list[int]]]] = {0: (0, [])}
    for length, end in ends.items():
        cheapest[end] = min(
            (cost + (end - start) * length + _PIECES_THAT_A_CALL_COSTS, [*groups, [end, length]])
            for start, (cost, groups) in cheapest.items()
        )
    sizes = torch.tensor(lengths)
    return {
        "token_ids": padded(sentences),
        "mask": get_mask_from_sequence_lengths(sizes, lengths[-1]),
        "summary_positions": (sizes - 1) * (not summary_is_first),
        "groups": cheapest[len(lengths)][1],
    }
