"""The one way from a scene to tensors."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple, TypedDict

import numpy
import torch
from allennlp.data import Field
from torch import Tensor

from gdin_allennlp.data.sequences_field import padded
from gdin_allennlp.data.word_pieces import WordPieces, align
from gdin_allennlp.schema import Event, Relation, Span

ABSENT = -1
PLACES = 6
"""An event's row has its start and end, the place of its two roles, and their entities. The rows
of its knowledge follow them."""
_PIECES_THAT_A_CALL_COSTS = 100
"""Calling the transformer once more takes as long, on a CPU, as this much padding."""


class Pooling(IntEnum):
    """Which of a knowledge sentence's word pieces stand for it."""

    ALL = ABSENT
    FIRST = 0
    LAST = 1

    @classmethod
    def of(cls, word_pieces: WordPieces) -> "Pooling":
        """The piece that sums up a sequence for this encoder."""
        return cls.FIRST if word_pieces.summary_is_first else cls.LAST


class GraphSettings(NamedTuple):
    relations: tuple[Relation, ...]
    encoder: list[int]
    """The `encoder_key` of the word pieces."""
    pooling: Pooling
    dim: int = 0
    """The size of a knowledge vector, or 0 where knowledge is word pieces."""


class Sentences(TypedDict):
    """A batch's distinct knowledge sentences, from the shortest to the longest."""

    token_ids: Tensor
    mask: Tensor
    pooled: Tensor
    """Shape: (sentences, length). A sentence's vector is the mean of these pieces'."""
    groups: list[list[int]]
    """The end and the length of each run of rows that is worth encoding on its own."""


class SceneGraph(TypedDict):
    """A batch of scenes, with a row for each sequence. What it lacks is `ABSENT`."""

    event_spans: Tensor
    """Shape: (sequences, events, 2). Word pieces, end exclusive."""
    role_positions: Tensor
    """Shape: (sequences, events, 2). The first word piece of PersonX and of PersonY."""
    entities: Tensor
    """Shape: (sequences, events, 2)"""
    knowledge_rows: Tensor
    """Shape: (sequences, events, relations). Rows of `knowledge`."""
    knowledge: Sentences | Tensor
    """The sentences to encode, or their vectors and then a row of zeros."""
    relations: list[Relation]
    encoder: list[int]


class PlacedEvent(NamedTuple):
    event: Event
    places: list[int]
    """The first `PLACES` numbers of its row."""


class PlacedScene(NamedTuple):
    """One text's part of a batch. Its rows of knowledge count within its own `knowledge`."""

    events: numpy.ndarray
    """Shape: (sequences or 1, events, PLACES + relations)"""
    knowledge: list[Any]
    """Word pieces as tuples, or vectors."""


def place_events(events: Sequence[Event], offsets: Sequence[Span]) -> Iterator[PlacedEvent]:
    """Where each event is among word pieces that have these characters."""
    previous_end = 0
    spans = [span for e in events for span in (e.span, *(m.span if m else (0, 0) for m in e.roles))]
    aligned = align(spans, offsets)
    for number, event in enumerate(events):
        pieces, *roles = aligned[3 * number : 3 * number + 3]
        # A piece that straddles two events belongs to the first.
        start, end = (max(pieces[0], previous_end), pieces[1]) if pieces else (0, 0)
        previous_end = max(previous_end, end)
        found = [(m, r) if r else (None, None) for m, r in zip(event.roles, roles, strict=True)]
        at = [pieces[0] if mention and pieces else ABSENT for mention, pieces in found]
        entities = [mention.entity if mention else ABSENT for mention, _ in found]
        yield PlacedEvent(event, [start, end, *at, *entities] if start < end else [ABSENT] * PLACES)


def place_knowledge(events: Iterable[PlacedEvent], relations: Sequence[Relation]) -> PlacedScene:
    """Gives each distinct sentence a row. A person who was cut off takes theirs with them."""
    rows: dict[str, int] = {}

    def row(event: Event, relation: Relation, places: list[int]) -> int:
        sentence = event.knowledge.get(relation)
        if sentence is None or places[2 + relation.role] == ABSENT:
            return ABSENT
        return rows.setdefault(sentence, len(rows))

    nodes = [[*places, *(row(event, r, places) for r in relations)] for event, places in events]
    # An empty scene has one event, which stays absent.
    nodes = nodes or [[ABSENT] * (PLACES + len(relations))]
    return PlacedScene(numpy.array([nodes]), list(rows))


def collate(scenes: Sequence[PlacedScene], settings: GraphSettings) -> SceneGraph:
    """The scenes have equally many events."""
    knowledge: Sentences | Tensor
    contents = [content for scene in scenes for content in scene.knowledge]
    if settings.dim:
        last = numpy.zeros(settings.dim, numpy.float16)
        knowledge = torch.from_numpy(numpy.stack([*contents, last]))
        rows = list(range(len(contents)))
    else:
        sentences = sorted(dict.fromkeys(contents), key=len) or [(0,)]
        knowledge = batch_sentences(sentences, settings.pooling)
        row_of = {sentence: row for row, sentence in enumerate(sentences)}
        rows = [row_of[sentence] for sentence in contents]
    events, start = [], 0
    for scene in scenes:
        # ABSENT, as an index, finds the ABSENT at the end.
        in_batch = numpy.array([*rows[start : start + len(scene.knowledge)], ABSENT])
        start += len(scene.knowledge)
        places, own_rows = scene.events[..., :PLACES], scene.events[..., PLACES:]
        events.append(numpy.concatenate([places, in_batch[own_rows]], axis=-1))
    nodes = torch.from_numpy(numpy.concatenate(events))
    return {
        "event_spans": nodes[..., :2],
        "role_positions": nodes[..., 2:4],
        "entities": nodes[..., 4:PLACES],
        "knowledge_rows": nodes[..., PLACES:],
        "knowledge": knowledge,
        "relations": list(settings.relations),
        "encoder": settings.encoder,
    }


def batch_sentences(sentences: Sequence[tuple[int, ...]], pooling: Pooling) -> Sentences:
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
    places, last = torch.arange(lengths[-1]), torch.tensor(lengths)[:, None] - 1
    mask = places <= last
    pooled = {Pooling.ALL: mask, Pooling.FIRST: mask & (places == 0), Pooling.LAST: places == last}
    return {
        "token_ids": padded(sentences),
        "mask": mask,
        "pooled": pooled[pooling],
        "groups": cheapest[len(lengths)][1],
    }


class SceneGraphField(Field[Any]):
    """A placed scene in each of a passage's sequences, which it `starts` at. A batch is a
    `SceneGraph`. `contents` has each node of its knowledge.
    """

    __slots__ = ("_scene", "_settings", "_starts")

    def __init__(
        self,
        scene: PlacedScene,
        contents: Mapping[Any, Any],
        starts: Sequence[int],
        settings: GraphSettings,
    ) -> None:
        self._scene = scene._replace(knowledge=[contents[key] for key in scene.knowledge])
        self._starts = numpy.array(starts)
        self._settings = settings

    def __len__(self) -> int:
        return self._scene.events.shape[1]

    def get_padding_lengths(self) -> dict[str, int]:
        return {"events": len(self)}

    def as_tensor(self, padding_lengths: dict[str, int]) -> PlacedScene:
        shape = (len(self._starts), padding_lengths["events"], self._scene.events.shape[2])
        events = numpy.full(shape, ABSENT)
        events[:, : len(self)] = self._scene.events
        positions = events[..., :4]
        positions += self._starts[:, None, None] * (positions != ABSENT)
        return self._scene._replace(events=events)

    def batch_tensors(self, tensor_list: list[PlacedScene]) -> SceneGraph:
        return collate(tensor_list, self._settings)

    def human_readable_repr(self) -> list[list[int]]:
        return self._scene.events[0].tolist()
