"""The checked records of a file."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import tee
from pathlib import Path
from typing import Any

from more_itertools import peekable

from gdin_allennlp.errors import InputError
from gdin_allennlp.formats import catalogue
from gdin_allennlp.formats.columns import ColumnMap, find
from gdin_allennlp.formats.conversion import Converter
from gdin_allennlp.formats.data_file import DataFile, Header, Row
from gdin_allennlp.formats.layouts import PUBLISHED, Layout
from gdin_allennlp.formats.recognition import choose_layout, own_labels_count_from_1
from gdin_allennlp.schema import Json, Record
from gdin_allennlp.storage.files import STDIN, read_lines


class RecordFile:
    """The records of a file in any format that we know, read as they are needed.

    `name` is what the user calls the file, where `path` is a downloaded copy. `file_format` is
    "table" or "text", for a file that could be either.
    """

    def __init__(
        self,
        path: str | Path,
        *,
        name: str | None = None,
        needs_choices: bool = True,
        needs_labels: bool = False,
        columns: ColumnMap | None = None,
        file_format: str | None = None,
        keeps_scenes: bool = True,
    ) -> None:
        self._file = DataFile(path, name)
        self._needs_choices = needs_choices
        self._needs_labels = needs_labels
        self._columns = columns or ColumnMap()
        self._format_choice = file_format
        self._keeps_scenes = keeps_scenes
        self.is_pipe = self._file.is_pipe

    def check(self) -> int | None:
        """Finds any bad record before costly work starts, and counts them. A pipe gives None."""
        return None if self.is_pipe else sum(1 for _ in self)

    def __iter__(self) -> Iterator[Record]:
        rows, empty = (
            peekable(self._rows()),
            InputError(f"{self._file.name}: there are no records."),
        )
        if not rows:
            raise empty
        columns = self._columns if self._format.has_layouts else ColumnMap(labels="from_0")
        layout = choose_layout(rows.peek(), columns, self._format.is_table)
        catalogue.log_reading(self._file.name, self._format, layout.name)
        if isinstance(rows.peek(), Header):
            next(rows)
        if not rows:
            raise empty
        convert = Converter(
            layout,
            columns,
            is_table=self._format.is_table,
            own_from_1=self._own_labels_count_from_1,
            is_for_a_model=self._needs_choices,
            needs_labels=self._needs_labels,
        )
        own, to_convert = tee(rows)
        converted = convert(self._with_labels_beside(to_convert, layout))
        for (fields, origin), (cells, _) in zip(converted, own, strict=True):
            if not self._keeps_scenes and isinstance(fields, dict):
                fields = {**fields, "scene": None}  # Unread, as it may fit the passage no more.
            record = Record.from_json(fields, origin, self._needs_choices)
            if self._needs_labels and record.label is None:
                raise InputError(
                    f'{origin}: there is no "label". Training and evaluation need one for '
                    "every record; `allennlp predict` takes unlabelled data."
                )
            yield replace(record, cells=cells)

    @cached_property
    def _format(self) -> catalogue.Format:
        wanted = catalogue.RECORDS if self._needs_choices else catalogue.PASSAGES
        return catalogue.find_format(self._file, wanted, self._columns.layouts, self._format_choice)

    def _rows(self) -> Iterator[Row]:
        return self._format.rows(self._file, self._columns.layouts)

    @cached_property
    def _own_labels_count_from_1(self) -> bool:
        columns = self._columns
        is_json = self._format.has_layouts and not self._format.is_table
        if columns.labels != "from_1" or columns.foreign or not is_json:
            return False
        if self.is_pipe:
            return columns.is_for_training
        return own_labels_count_from_1(self._rows(), columns, self._file.name)

    def _with_labels_beside(self, rows: Iterable[Row], layout: Layout) -> Iterator[Row]:
        """AI2's downloads keep the labels of `train.jsonl` in `train-labels.lst`."""
        path = self._file.beside("-labels.lst") if layout in PUBLISHED else None
        if path is None:
            yield from rows
            return
        labels, count = "".join(read_lines(path)).split(), 0
        for count, (fields, origin) in enumerate(rows, start=1):
            if count <= len(labels) and isinstance(fields, dict) and find(fields, "label") is None:
                fields = {**fields, "label": labels[count - 1]}
            yield Row(fields, origin)
        if count != len(labels):
            raise InputError(f"{path}: there are {len(labels)} labels for {count} records.")


def as_record(fields: Json, columns: ColumnMap) -> Record:
    """From JSON that a program hands over, in any layout that a file could have."""
    row = Row(fields, "record")
    (row,) = Converter(choose_layout(row, columns, is_table=False), columns)([row])
    return Record.from_json(*row)


def open_records(path: str | Path, hint: str = "", **needs: Any) -> RecordFile:
    """A local file, standard input ("-") or a URL."""
    name = str(path)
    if name == STDIN or Path(name).exists():
        return RecordFile(name, **needs)
    from allennlp.common.file_utils import cached_path  # It takes seconds to import.

    try:
        return RecordFile(cached_path(name), name=name, **needs)
    except Exception as error:  # Each URL scheme has its own errors.
        cause = f"cannot be fetched ({error})" if "://" in name else "there is no such file"
        raise InputError(f"{name}: {cause}. {hint}".strip()) from error
