"""A user's own columns or field names become a record's."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from string import ascii_uppercase
from typing import Any

from gdin_allennlp.errors import InputError, SettingsError
from gdin_allennlp.formats.table import Row, column_key
from gdin_allennlp.schema import Json, whole_number

FIELDS = ("passage", "question", "choices", "label", "id", "type")
LABELS = ("from_0", "from_1", "letter", "text")
_CHOICE_COLUMN = re.compile(r"choice(\d+|[a-z])")
_LABELS_THAT_TELL = 20
_MAX_LIST_CHARACTERS = 200_000
_SET_LABELS = f'Set the reader\'s "labels" to one of {", ".join(LABELS)}.'


class ColumnMap:
    """`columns` says where each field is: a column, or for `passage` and `choices` a list of them.

    A field that it leaves out is in the column of that name. `labels` says how labels are written.
    Without it, each is read in the only way that makes sense, and numbers count from 0.
    """

    def __init__(self, columns: Mapping[str, Any] | None = None, labels: str | None = None) -> None:
        self._columns: dict[str, str | Sequence[str]] = dict(columns or {})
        self._labels = labels
        self.is_set = bool(columns or labels)
        self.name = "the column map" if self.is_set else "a table of records"
        for field, source in self._columns.items():
            if field not in FIELDS:
                raise SettingsError(f'"columns" has {field}, which is none of {", ".join(FIELDS)}.')
            several = field in ("passage", "choices") and isinstance(source, list) and source
            if not all(isinstance(column, str) for column in several or [source]):
                raise SettingsError(f'"columns" must give the name of a column for {field}.')
        if labels not in (None, *LABELS):
            raise SettingsError(f'"labels" is {labels}. {_SET_LABELS}')
        self.required = (*self._sources("passage"), *self._sources("choices", default=False))

    def _sources(self, field: str, default: bool = True) -> list[str]:
        source = self._columns.get(field, [field] if default else [])
        return [source] if isinstance(source, str) else list(source)

    def fits(self, fields: Any) -> bool:
        """False for a record in our own form, which every model takes whatever its map."""
        if not self.is_set or not isinstance(fields, dict):
            return False
        if "passage" in fields and ("scene" in fields or "probs" in fields):  # Our own output.
            return False
        if not {"passage", "choices"} <= set(map(column_key, fields)):
            return True
        theirs = [c for f in self._columns for c in self._sources(f) if column_key(c) != f]
        return not theirs or any(_find(fields, column) is not None for column in theirs)

    def convert(self, rows: Iterable[Row], is_table: bool = False) -> Iterator[Row]:
        """Converts a table's rows, and the JSON rows that fit."""
        numbers, has_zero, origin = 0, False, ""
        for fields, origin in rows:
            if is_table or self.fits(fields):
                try:
                    label, fields = self._value(fields, "label"), self.record(fields)
                except InputError as error:
                    raise InputError(f"{origin}: {error}") from None
                if not self._labels and whole_number(label) == fields.get("label", ""):
                    numbers, has_zero = numbers + 1, has_zero or fields["label"] == 0
            yield Row(fields, origin)
        if numbers >= _LABELS_THAT_TELL and not has_zero:
            raise InputError(f"{origin}: no label is 0, so they may count from 1. {_SET_LABELS}")

    def record(self, row: Json) -> Json:
        """The row with our fields. A column that is in their way is kept as `input_NAME`."""
        for column in self.required:
            _check_present(row, column)
        parts = [_text(_find(row, column)) for column in self._sources("passage")]
        ours: Json = {"passage": parts[0] if len(parts) == 1 else [part for part in parts if part]}
        for field in ("id", "question", "type"):
            if (value := self._value(row, field)) not in (None, ""):
                ours[field] = value if field == "id" else _text(value)
        if (choices := self._choices(row)) is not None:
            ours["choices"] = choices
            if (label := self._value(row, "label")) not in (None, ""):
                ours["label"] = self._label(label, choices)
        record = {}
        for column, value in row.items():
            key = column_key(column)
            if key not in FIELDS or (key not in ours and key not in self._columns):
                record[column] = value
            elif key not in map(column_key, self._sources(key)):
                record[f"input_{column}"] = value
        return {**record, **ours}

    def _value(self, row: Json, field: str) -> Any:
        (column,) = self._sources(field)
        # A question that went missing would quietly change every answer.
        if field == "question" and field in self._columns:
            _check_present(row, column)
        return _find(row, column)

    def _choices(self, row: Json) -> Any:
        columns = self._sources("choices")
        if "choices" not in self._columns and _find(row, "choices") is None:
            keys = [key for key in map(column_key, row) if _CHOICE_COLUMN.fullmatch(key)]
            columns = sorted(keys, key=lambda key: (len(key), key))
        if not columns:
            return None
        cells = [_find(row, column) for column in columns]
        choices = _as_list(cells[0]) if len(cells) == 1 else cells
        if not isinstance(choices, list):
            return choices
        choices = [_text(choice) for choice in choices]
        while choices and not choices[-1]:  # The table has room for more than this record has.
            choices.pop()
        return choices

    def _label(self, value: Any, choices: Any) -> Any:
        if not isinstance(choices, list):
            return value
        text, number = str(_text(value)).strip(), whole_number(value)
        letter = text.strip("().").upper()
        texts = [str(choice).strip() for choice in choices]
        same = [n for n, choice in enumerate(texts) if choice == text] or [
            n for n, choice in enumerate(texts) if choice.casefold() == text.casefold()
        ]
        readings = {
            "from_0": number,
            "from_1": None if number is None else number - 1,
            "letter": ascii_uppercase.find(letter) if len(letter) == 1 else None,
            "text": same[0] if same else None,
        }
        kinds = [self._labels] if self._labels else ["from_0", "letter", "text"]
        found = {readings[kind] for kind in kinds} & set(range(len(choices)))
        if len(found) == 1:
            return found.pop()
        shown = f'the label is "{text[:40]}"'
        if found:
            raise InputError(
                f"{shown}, which is a choice's text and another's place. {_SET_LABELS}"
            )
        if self._labels:
            raise InputError(
                f'{shown}, which as "{self._labels}" is none of {len(choices)} choices.'
            )
        hint = f"Do they count from 1? {_SET_LABELS}" if number == len(choices) else ""
        raise InputError(
            f"{shown}, which is not the text, the letter or the number from 0 of any of "
            f"{len(choices)} choices. {hint}".strip()
        )


def _find(row: Any, column: str) -> Any:
    """A column in any spelling. "choices.text" looks inside a field."""
    if not isinstance(row, dict):
        return None
    for key in [column] if column in row else row:
        if column_key(key) == column_key(column):
            return None if row[key] != row[key] else row[key]  # pandas writes NaN for nothing.
    outer, _, inner = column.partition(".")
    return _find(_find(row, outer), inner) if inner else None


def _check_present(row: Json, column: str) -> None:
    if _find(row, column) is None and column_key(column) not in map(column_key, row):
        raise InputError(f'"{column}" is missing. The record has: {", ".join(row)}.')


def _text(value: Any) -> Any:
    """A spreadsheet makes a number of the answer "1990"."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value) if isinstance(value, int | float) else value


def _as_list(cell: Any) -> Any:
    """A list in a cell, as JSON or as pandas writes it."""
    if isinstance(cell, str) and len(cell) <= _MAX_LIST_CHARACTERS:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(cell)
    return cell
