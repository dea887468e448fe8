"""Sequences of word pieces as tensors."""

from collections.abc import Sequence
from typing import Any

import numpy
import torch
from allennlp.data import Field, TextFieldTensors

from gdin_allennlp.data.word_pieces import Sequences


def padded(rows: Sequence[Any], length: int | None = None, padding: int = 0) -> torch.Tensor:
    """Shape: (rows, length), with `padding` after each row's end."""
    table = numpy.full((len(rows), length or max(map(len, rows))), padding, numpy.int64)
    for target, row in zip(table, rows, strict=True):
        target[: len(row)] = row
    return torch.from_numpy(table)


class SequencesField(Field[Any]):
    """A passage's sequences, which batch as a `pretrained_transformer` indexer's tensors do.

    A batch has a row for each sequence, so a record with few choices is not padded with more. The
    field's length is that of its longest sequence, for AllenNLP's `bucket` sampler.
    """

    __slots__ = ("_lengths", "_pieces", "_segments")

    def __init__(self, sequences: Sequences) -> None:
        self._lengths = numpy.array([len(pieces) for pieces in sequences.pieces])
        # Not tensors: a loader worker would open a file for each.
        self._pieces = padded(sequences.pieces).numpy().astype(numpy.int32)
        self._segments = padded(sequences.segments).numpy().astype(numpy.int8)

    def __len__(self) -> int:
        return self._pieces.shape[1]

    def get_padding_lengths(self) -> dict[str, int]:
        return {"pieces": len(self)}

    def as_tensor(self, padding_lengths: dict[str, int]) -> dict[str, torch.Tensor]:
        length = padding_lengths["pieces"]
        return {
            "token_ids": padded(list(self._pieces), length),
            "mask": torch.from_numpy(numpy.arange(length) < self._lengths[:, None]),
            "type_ids": padded(list(self._segments), length),
        }

    def batch_tensors(self, tensor_list: list[dict[str, torch.Tensor]]) -> TextFieldTensors:
        return {"tokens": {key: torch.cat([t[key] for t in tensor_list]) for key in tensor_list[0]}}

    def human_readable_repr(self) -> list[list[int]]:
        return [row[:end].tolist() for row, end in zip(self._pieces, self._lengths, strict=True)]
