"""A batch's word pieces in one row with no padding, in which choices can share their passage."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict

import numpy
import torch
from allennlp.data import Field
from more_itertools import map_reduce
from torch import Tensor

from gdin_allennlp.data.sequences_field import padded

PADDING = -1
_MOST_PIECES_OF_CHOICES_IN_A_ROW = 256


class Strand(NamedTuple):
    """Word pieces that all see each other."""

    pieces: tuple[int, ...]
    segments: tuple[int, ...]
    positions: tuple[int, ...]


class Attending(TypedDict):
    """Rows of pieces that attend, and of those that they attend to. Both count in the batch."""

    queries: Tensor
    """Shape: (rows, queries)"""
    keys: Tensor
    """Shape: (rows, keys)"""
    mask: Tensor
    """Shape: (rows, queries or 1, keys)"""


class Packed(TypedDict):
    token_ids: Tensor
    """Shape: (pieces,), as are the next three."""
    type_ids: Tensor
    positions: Tensor
    places: Tensor
    """Where each piece is among all the groups' `queries`, flattened."""
    groups: list[Attending]
    summaries: Tensor
    """Shape: (choices,). The first piece of each choice."""
    length: int
    """One more than the highest position."""


class PackedField(Field[Any]):
    """Each choice sees itself and the `shared` passage, which sees only itself.

    Where a choice has a piece at some position, it does not see the shared one there. So a choice
    can read a part of the passage again, and its score depends on no other choice or record.
    """

    __slots__ = ("choices", "shared")

    def __init__(self, choices: Sequence[Strand], shared: Strand | None = None) -> None:
        self.choices, self.shared = choices, shared

    def __len__(self) -> int:
        return max(strand.positions[-1] for strand in self.choices) + 1

    def get_padding_lengths(self) -> dict[str, int]:
        return {"pieces": len(self)}

    def as_tensor(self, padding_lengths: dict[str, int]) -> "PackedField":
        return self

    def batch_tensors(self, tensor_list: list["PackedField"]) -> Packed:
        return pack(tensor_list)

    def human_readable_repr(self) -> list[list[int]]:
        return [list(strand.pieces) for strand in filter(None, [self.shared, *self.choices])]


def pack(fields: Sequence[PackedField]) -> Packed:
    passages = list(dict.fromkeys(field.shared for field in fields if field.shared))
    choices = [(strand, field.shared) for field in fields for strand in field.choices]
    strands = [*passages, *(strand for strand, _ in choices)]
    ends = numpy.cumsum([len(strand.pieces) for strand in strands])
    spans = numpy.split(numpy.arange(ends[-1]), ends[:-1])
    pieces, segments, positions = (numpy.concatenate(part) for part in zip(*strands, strict=True))
    span_of = dict(zip(passages, spans, strict=False))
    own_spans = spans[len(passages) :]
    by_passage = map_reduce(range(len(choices)), lambda n: choices[n][1], own_spans.__getitem__)
    groups = _apart([*span_of.values(), *by_passage.pop(None, [])])
    rows = [
        (span_of[passage], part)
        for passage, own in by_passage.items()
        if passage
        for part in _in_rows(own)
    ]
    if rows:
        groups.append(_after_their_passage(rows, positions))
    queries = torch.cat([group["queries"].flatten() for group in groups])
    return {
        "token_ids": torch.from_numpy(pieces),
        "type_ids": torch.from_numpy(segments),
        "positions": torch.from_numpy(positions),
        "places": queries.argsort()[-len(pieces) :],
        "groups": groups,
        "summaries": torch.tensor([span[0] for span in own_spans]),
        "length": int(positions.max()) + 1,
    }


def _apart(spans: list[numpy.ndarray]) -> list[Attending]:
    """Strands that see only themselves. Attention pads, so far shorter ones get their own group."""
    parts: list[list[numpy.ndarray]] = []
    for span in sorted(spans, key=len, reverse=True):
        if not parts or 2 * len(span) < len(parts[-1][0]):
            parts.append([])
        parts[-1].append(span)
    tables = [padded(part, padding=PADDING) for part in parts]
    return [{"queries": rows, "keys": rows, "mask": rows[:, None] != PADDING} for rows in tables]


def _in_rows(spans: list[numpy.ndarray]) -> list[list[numpy.ndarray]]:
    """Attention within a row grows with the square of its length."""
    count = -(-sum(map(len, spans)) // _MOST_PIECES_OF_CHOICES_IN_A_ROW)
    return [spans[start::count] for start in range(min(count, len(spans)))]


def _after_their_passage(
    rows: list[tuple[numpy.ndarray, list[numpy.ndarray]]], positions: numpy.ndarray
) -> Attending:
    queries = padded([numpy.concatenate(own) for _, own in rows], padding=PADDING)
    keys = padded([numpy.concatenate([passage, *own]) for passage, own in rows], padding=PADDING)
    mask = numpy.zeros((len(rows), queries.size(1), keys.size(1)), bool)
    mask[..., 0] = queries.numpy() == PADDING  # Padding must see something.
    for sees, (passage, own) in zip(mask, rows, strict=True):
        start = 0
        for span in own:
            end = start + len(span)
            sees[start:end, : len(passage)] = ~numpy.isin(positions[passage], positions[span])
            sees[start:end, len(passage) + start : len(passage) + end] = True
            start = end
    return {"queries": queries, "keys": keys, "mask": torch.from_numpy(mask)}
