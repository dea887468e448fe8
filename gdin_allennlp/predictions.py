"""Reading back what `allennlp predict` wrote."""

import math
from dataclasses import dataclass
from typing import Any

from gdin_allennlp.errors import InputError
from gdin_allennlp.schema import Record, whole_number


@dataclass(frozen=True)
class Prediction:
    choice: int
    probs: list[float] | None
    event_weights: list[list[float]] | None

    @classmethod
    def of(cls, record: Record) -> "Prediction | None":
        """None for a record that has no prediction."""
        fields, count = record.fields, len(record.choices)
        if fields.get("prediction") is None or not count:
            return None
        choice, probs = whole_number(fields["prediction"]), fields.get("probs")
        if choice is None or not 0 <= choice < count:
            raise InputError(
                f'{record.origin}: "prediction" must be the number of a choice, from 0.'
            )
        if probs is not None and not _are_numbers(probs, count):
            raise InputError(f'{record.origin}: "probs" must have a number for each choice.')
        weights = fields.get("event_weights") if record.scene else None
        if record.scene and weights is not None:
            events = len(record.scene.events)
            is_whole = isinstance(weights, list) and len(weights) == count
            if not is_whole or not all(_are_numbers(row, events) for row in weights):
                raise InputError(
                    f'{record.origin}: "event_weights" needs a number for each choice and event.'
                )
        return cls(choice, probs, weights)


def _are_numbers(values: Any, count: int) -> bool:
    is_list = isinstance(values, list) and len(values) == count
    return is_list and all(isinstance(v, int | float) and math.isfinite(v) for v in values)
