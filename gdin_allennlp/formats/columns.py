"""A user's map of columns, and looking columns up in a row."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from gdin_allennlp.errors import InputError, SettingsError
from gdin_allennlp.formats.labels import KINDS, SET_LABELS
from gdin_allennlp.formats.layouts import OURS, PUBLISHED, Layout, column_key
from gdin_allennlp.schema import Json

FIELDS = tuple(OURS.columns)


class ColumnMap:
    """`columns` says where each field is: a column, or for `passage` and `choices` a list of them.

    A field that it leaves out is in the column of that name, and one that is None is nowhere.
    `labels` says how labels are written. `is_for_training` says that the settings were given with
    the files that are read, and did not come with an archive.
    """

    def __init__(
        self,
        columns: Mapping[str, Any] | None = None,
        labels: str | None = None,
        is_for_training: bool = True,
    ) -> None:
        self.named: dict[str, list[str]] = {}
        self.labels = labels
        self.is_for_training = is_for_training
        for field, source in (columns or {}).items():
            if field not in FIELDS:
                raise SettingsError(f'"columns" has {field}, which is none of {", ".join(FIELDS)}.')
            may_be_several = field in ("passage", "choices")
            names = source if may_be_several and isinstance(source, list) else [source]
            if source is None and not may_be_several:
                names = []
            elif not names or not all(isinstance(name, str) for name in names):
                raise SettingsError(f'"columns" must give the name of a column for {field}.')
            self.named[field] = names
        if labels not in (None, *KINDS):
            raise SettingsError(f'"labels" is {labels}. {SET_LABELS}')
        self.foreign = [
            name
            for field, names in self.named.items()
            for name in names
            if column_key(name) != field
        ]
        """The columns that a record of ours would not have in that place."""
        self.required = [*self.named.get("passage", ["passage"]), *self.named.get("choices", [])]
        patterns = {field: "|".join(map(_pattern, names)) for field, names in self.named.items()}
        self.layout = Layout(
            "the column map", tuple(map(_pattern, self.required)), {**OURS.columns, **patterns}
        )
        self.layouts = (*([self.layout] if self.foreign else []), OURS, *PUBLISHED)

    def sources(self, field: str, columns: Iterable[str], is_mapped: bool) -> list[str]:
        """The columns that hold a field, in a row that has the map's columns or has ours."""
        if self.named.get(field) == [] or (is_mapped and field in self.named):
            return self.named[field]
        return OURS.find(field, columns)

    def applies_to(self, row: Json) -> bool:
        return any(find(row, column) is not None for column in self.foreign)

    def check_choices(self, row: Json) -> None:
        """A map of A, B and C must not drop the choice in D."""
        keys = [column_key(name) for name in self.named.get("choices", [])]
        if len(keys) < 2 or keys[-1] != _next_in_series(keys[-2]):
            return
        taken = {column_key(name) for names in self.named.values() for name in names}
        for column, value in row.items():
            key = column_key(column)
            if key == _next_in_series(keys[-1]) and key not in taken and value not in (None, ""):
                raise InputError(
                    f'the column "{column}" seems to hold one more choice. Add it to "choices" in '
                    'the reader\'s "columns", or rename it.'
                )


def _pattern(column: str) -> str:
    """ "choices.text" is a column of that name, or a part of the field "choices"."""
    return "|".join(re.escape(column_key(name)) for name in (column, column.partition(".")[0]))


def _next_in_series(key: str) -> str:
    if numbered := re.fullmatch(r"(.*?)(\d{1,3})", key):
        return f"{numbered[1]}{int(numbered[2]) + 1}"
    return key and key[:-1] + chr(ord(key[-1]) + 1)


def find(row: Any, column: str) -> Any:
    """A column in any spelling. "choices.text" looks inside a field, or inside each of a list."""
    if isinstance(row, list) and row and all(isinstance(item, dict) for item in row):
        return [find(item, column) for item in row]
    if not isinstance(row, dict):
        return None
    for key in [column] if column in row else row:
        if column_key(key) == column_key(column):
            return None if row[key] != row[key] else row[key]  # pandas writes NaN for nothing.
    outer, _, inner = column.partition(".")
    return find(find(row, outer), inner) if inner else None


def check_present(row: Json, column: str) -> None:
    if find(row, column) is None and column_key(column) not in map(column_key, row):
        raise InputError(f'"{column}" is missing. The record has: {", ".join(row)}.')
