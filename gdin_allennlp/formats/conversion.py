"""A file's rows become the JSON of our records."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from more_itertools import collapse

from gdin_allennlp.errors import InputError
from gdin_allennlp.formats.columns import FIELDS, ColumnMap, check_present, find
from gdin_allennlp.formats.data_file import Row
from gdin_allennlp.formats.labels import SET_LABELS, LabelReader
from gdin_allennlp.formats.layouts import OURS, PUBLISHED, Layout, column_key
from gdin_allennlp.formats.list_cells import as_list
from gdin_allennlp.formats.recognition import is_record
from gdin_allennlp.schema import UNLABELLED, Json, whole_number

_Sources = dict[str, list[str]]
"""The columns of each field."""
_LIKE_A_QUESTION = re.compile("q|qn|query|prompt|ask|stem|.*question.*")


class Converter:
    """Converts the rows of one file. JSON in our own form is read as it is, under any layout."""

    def __init__(
        self,
        layout: Layout,
        columns: ColumnMap,
        *,
        is_table: bool = False,
        own_from_1: bool = False,
        is_for_a_model: bool = True,
        needs_labels: bool = False,
    ) -> None:
        self._layout = layout
        self._columns = columns
        self._is_table = is_table
        self._own_from_1 = own_from_1
        self._is_for_a_model = is_for_a_model
        self._needs_labels = needs_labels
        self._labels = LabelReader()
        self._sources: dict[tuple[Layout, tuple[str, ...]], _Sources] = {}
        # Our own columns are written in our own way, unless the map only says how labels are.
        self._own_kind = None if columns.foreign else columns.labels
        self._origin = ""

    def __call__(self, rows: Iterable[Row]) -> Iterator[Row]:
        for number, (fields, self._origin) in enumerate(rows):
            try:
                if isinstance(fields, dict):
                    fields = self._convert(fields)
                    if self._is_for_a_model:
                        self._check_for_a_question(fields, is_first=number == 0)
            except InputError as error:
                raise InputError(f"{self._origin}: {error}") from None
            yield Row(fields, self._origin)
        self._labels.finish()

    def _convert(self, row: Json) -> Json:
        if self._is_table or not is_record(row):
            is_mapped = self._layout is OURS and self._columns.applies_to(row)
            return self._with_our_fields(row, self._columns.layout if is_mapped else self._layout)
        if not self._columns.applies_to(row):
            return self._own_record(row)
        if "scene" in row or "probs" in row:
            return self._completed_output(row)
        return self._with_our_fields(row, self._columns.layout)

    def _own_record(self, row: Json) -> Json:
        changes = {}
        questions = self._columns.sources("question", row, is_mapped=False)
        for column in questions:
            if column.strip().lower() != "question" and isinstance(row[column], str):
                changes["question"] = row[column]
        label, choices = find(row, "label"), find(row, "choices")
        if label in (None, "") or not isinstance(choices, list):
            return row | changes
        number, kind = whole_number(label), self._own_kind
        is_text = kind == "text" and str(label) in choices and not {"scene", "probs"} & row.keys()
        if self._own_from_1 or is_text or (number is None and isinstance(label, str)):
            changes["label"] = self._labels.read(label, choices, kind, self._origin, SET_LABELS)
        elif self._needs_labels and not kind and number is not None and number != UNLABELLED:
            self._labels.count(number, self._origin)
        return row | changes

    def _completed_output(self, row: Json) -> Json:
        """What our commands wrote, with this map or without it: the map adds what it lacks."""
        is_prediction = "probs" in row
        sources = {
            field: names
            for field, names in self._columns.named.items()
            if names
            and not any(column_key(name) in FIELDS for name in names)
            and any(find(row, name) is not None for name in names)
            # A prediction has replaced any "answer" with its own.
            and not (is_prediction and (field in row or "answer" in map(column_key, names)))
        }
        mapped = self._values(row, {"choices": ["choices"], **sources}, self._columns.layout)
        for field in sources.keys() & mapped.keys() & row.keys():
            if mapped[field] != row[field]:
                raise InputError(
                    f'"{field}" differs from {", ".join(sources[field])}, which the reader\'s '
                    '"columns" names for it. Remove one of them.'
                )
        return mapped | row

    def _with_our_fields(self, row: Json, layout: Layout) -> Json:
        """A column that is in the way of one of our fields is kept as `input_NAME`."""
        sources = self._find(row, layout)
        if layout is self._columns.layout:
            # A question that went missing would quietly change every answer.
            for column in (*self._columns.required, *self._columns.named.get("question", [])):
                check_present(row, column)
            self._columns.check_choices(row)
        elif not layout.fits(row):
            lack = '"passage"' if layout is OURS else f"a column of {layout.name}"
            raise InputError(f"{lack} is missing. The record has: {', '.join(row) or 'nothing'}.")
        ours = self._values(row, sources, layout)
        used = {column for names in sources.values() for column in names}
        record = {}
        for column, value in row.items():
            key = column_key(column)
            if layout in PUBLISHED and column in used:
                continue
            if key not in FIELDS or (key not in ours and key not in self._columns.named):
                record[column] = value
            elif key not in map(column_key, sources[key]):
                record[f"input_{column}"] = value
        return record | ours

    def _find(self, row: Json, layout: Layout) -> _Sources:
        key = layout, tuple(row)
        if key not in self._sources:
            self._sources[key] = {
                field: layout.find(field, row)
                if layout in PUBLISHED
                else self._columns.sources(field, row, is_mapped=layout is not OURS)
                for field in FIELDS
            }
        return self._sources[key]

    def _values(self, row: Json, sources: _Sources, layout: Layout) -> Json:
        cells = {field: [find(row, name) for name in names] for field, names in sources.items()}
        ours: Json = {}
        for field, values in cells.items():
            if field == "passage" and values:
                ours[field] = _passage(values, keeps_gaps=layout in PUBLISHED)
            elif field == "choices" and any(value is not None for value in values):
                ours[field] = _choices(values)
            elif field != "label" and values and values[0] not in (None, ""):
                ours[field] = values[0] if field == "id" else _text(values[0])
        (label,) = cells.get("label") or [None]
        if label not in (None, "") and isinstance(ours.get("choices"), list) and ours["choices"]:
            place = self._label(_text(label), row, ours["choices"], layout)
            ours.update({} if place is None else {"label": place})
        return ours

    def _label(self, value: Any, row: Json, choices: list[Any], layout: Layout) -> int | None:
        if layout in PUBLISHED:
            advice = f'If this is not {layout.name}, give the reader "columns" and "labels".'
            return self._labels.read(value, choices, layout.labels, self._origin, advice)
        if layout is OURS:
            return self._labels.read(value, choices, self._own_kind, self._origin, SET_LABELS)
        # As in ARC, where "choices.label" has each choice's key beside "choices.text".
        parent = self._columns.named.get("choices", [""])[0].rpartition(".")[0]
        keys = parent and find(row, f"{parent}.label")
        if isinstance(keys, list) and len(keys) == len(choices) and value in keys:
            return keys.index(value)
        return self._labels.read(value, choices, self._columns.labels, self._origin, SET_LABELS)

    def _check_for_a_question(self, record: Json, is_first: bool) -> None:
        """A question under a name that we do not know must not be dropped without a word."""
        named = self._columns.named
        if find(record, "question") is not None or named.get("question") == [] or "probs" in record:
            return
        for column, value in record.items():
            if not isinstance(value, str) or column_key(column) in FIELDS:
                continue
            has_the_name = bool(_LIKE_A_QUESTION.fullmatch(column_key(column)))
            # JSON's other fields are passed through, so there it takes both signs.
            if value.endswith("?"):
                is_one = has_the_name or (self._is_table and is_first)
            else:
                is_one = has_the_name and self._is_table and len(value.split()) > 2
            if is_one and value not in collapse([record.get("passage"), record.get("choices")]):
                setting = json.dumps({"question": column}, ensure_ascii=False)
                raise InputError(
                    f'"{column}" seems to hold the question. Add {setting} to the reader\'s '
                    '"columns", or {"question": null} if it does not.'
                )


def _passage(cells: list[Any], keeps_gaps: bool) -> Any:
    if len(cells) > 1:
        return [_text(cell) for cell in cells if keeps_gaps or cell not in (None, "")]
    sentences = as_list(cells[0])
    is_a_list = isinstance(sentences, list) and all(isinstance(s, str) for s in sentences)
    return sentences if is_a_list else _text(cells[0])


def _choices(cells: list[Any]) -> Any:
    choices = as_list(cells[0]) if len(cells) == 1 else cells
    if not isinstance(choices, list):
        return choices
    choices = [_text(choice) for choice in choices]
    while choices and not choices[-1]:  # The table has room for more than this record has.
        choices.pop()
    return choices


def _text(value: Any) -> Any:
    """pandas makes a number of the answer "1990"."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value) if isinstance(value, int | float) else value
