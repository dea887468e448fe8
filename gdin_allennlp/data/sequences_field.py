"""Sequences of word pieces as tensors."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict

import numpy
import torch
from allennlp.data import Field
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from gdin_allennlp.data.windows import Window, by_length
from gdin_allennlp.data.word_pieces import Sequences

PADDING = -1


def padded(rows: Sequence[Any], length: int | None = None, padding: int = 0) -> torch.Tensor:
    """Shape: (rows, length), with `padding` after each row's end."""
    table = numpy.full((len(rows), length or max(map(len, rows))), padding, numpy.int64)
    for target, row in zip(table, rows, strict=True):
        target[: len(row)] = row
    return torch.from_numpy(table)


class WindowTable(TypedDict):
    """Each is (windows, their length)."""

    places: Tensor
    """Among the batch's pieces, flattened."""
    weights: Tensor
    """The share of each piece's state that comes from this window."""


class Divided(NamedTuple):
    """A sequence whose `windows` part a stretch of it. Each also has the pieces around that."""

    length: int
    windows: Sequence[Window]


def window_table(sequences: Sequence[Divided], length: int) -> WindowTable | None:
    """Of sequences that are padded to `length`. None if each is read at once."""
    if all(len(sequence.windows) == 1 for sequence in sequences):
        return None
    places, weights = [], []
    for number, (own_length, windows) in enumerate(sequences):
        before = range(min(window.pieces.start for window in windows))
        after = range(max(window.pieces.stop for window in windows), own_length)
        for pieces, weight in windows:
            places.append(numpy.array([*before, *pieces, *after]) + number * length)
            shares = [weight] * len(before) + [1.0] * len(pieces) + [weight] * len(after)
            weights.append(torch.tensor(shares))
    return {"places": padded(places, padding=PADDING), "weights": pad_sequence(weights, True)}


def table_of_bounds(bounds: Tensor, mask: Tensor) -> WindowTable | None:
    """Each row of `bounds` has its windows' starts, the last one's end, and padding."""
    if bounds.size(1) == 2:
        return None
    sequences = []
    for row, length in zip(bounds.tolist(), mask.sum(1).tolist(), strict=True):
        own = [bound for bound in row if bound != PADDING]
        windows = by_length(own) if len(own) > 2 else [Window(range(max(length, 1)))]
        sequences.append(Divided(max(length, 1), windows))
    return window_table(sequences, mask.size(1))


class SequencesField(Field[Any]):
    """A passage's sequences, which batch as a `pretrained_transformer` indexer's tensors do.

    A batch has a row for each sequence, so a record with few choices is not padded with more. The
    field's length is that of its longest sequence, for AllenNLP's `bucket` sampler. If a passage
    has several `windows`, the batch also has their table, for `read_in_windows`.
    """

    __slots__ = ("_divided", "_pieces", "_segments")

    def __init__(self, sequences: Sequences, windows: Sequence[Window] = ()) -> None:
        windows = windows or [Window(range(len(sequences.offsets)))]
        self._divided = [
            Divided(len(pieces), [window.shifted(start) for window in windows])
            for pieces, start in zip(sequences.pieces, sequences.passage_starts, strict=True)
        ]
        # Not tensors: a loader worker would open a file for each.
        self._pieces = padded(sequences.pieces).numpy().astype(numpy.int32)
        self._segments = padded(sequences.segments).numpy().astype(numpy.int8)

    @property
    def own_pieces(self) -> int:
        return self._pieces.size

    def __len__(self) -> int:
        return self._pieces.shape[1]

    def get_padding_lengths(self) -> dict[str, int]:
        return {"pieces": len(self)}

    def as_tensor(self, padding_lengths: dict[str, int]) -> "SequencesField":
        return self

    def batch_tensors(self, tensor_list: list["SequencesField"]) -> dict[str, dict[str, Any]]:
        divided = [sequence for field in tensor_list for sequence in field._divided]
        lengths = torch.tensor([sequence.length for sequence in divided])
        tensors: dict[str, Any] = {
            "token_ids": padded([row for field in tensor_list for row in field._pieces]),
            "mask": torch.arange(int(lengths.max())) < lengths[:, None],
            "type_ids": padded([row for field in tensor_list for row in field._segments]),
        }
        if windows := window_table(divided, int(lengths.max())):
            tensors["windows"] = windows
        return {"tokens": tensors}

    def human_readable_repr(self) -> list[list[int]]:
        rows = zip(self._pieces, self._divided, strict=True)
        return [row[: sequence.length].tolist() for row, sequence in rows]
