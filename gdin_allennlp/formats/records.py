"""Picks a file's format, and checks its records."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from gdin_allennlp.errors import InputError
from gdin_allennlp.formats import (
    binary_tables,
    cosmosqa,
    jsonl,
    mcscript,
    mctest,
    plain_text,
    story_cloze,
    table,
)
from gdin_allennlp.formats.columns import ColumnMap
from gdin_allennlp.schema import Record
from gdin_allennlp.storage import files

_TABLE_LAYOUTS = (story_cloze.LAYOUT, cosmosqa.LAYOUT)


class RecordFile:
    """The records of a file in any format that we know, read as they are needed.

    `name` is what the user calls the file, where `path` is a downloaded copy.
    """

    def __init__(
        self,
        path: str | Path,
        *,
        name: str | None = None,
        needs_choices: bool = True,
        needs_labels: bool = False,
        columns: ColumnMap | None = None,
    ) -> None:
        self._path = path
        self._name = name or str(path)
        self._needs_choices = needs_choices
        self._needs_labels = needs_labels
        self._columns = columns or ColumnMap()

    def check(self) -> int | None:
        """Finds any bad record before costly work starts, and counts them. A pipe gives None."""
        return None if self.is_pipe else sum(1 for _ in self)

    @property
    def is_pipe(self) -> bool:
        """A pipe can be read only once."""
        return self._path == files.STDIN or Path(self._path).is_fifo()

    def __iter__(self) -> Iterator[Record]:
        record = None
        for row in self._rows():
            record = Record.from_json(row.fields, row.origin, self._needs_choices)
            if self._needs_labels and record.label is None:
                raise InputError(
                    f'{row.origin}: there is no "label". Training and evaluation need one for '
                    "every record; `allennlp predict` takes unlabelled data."
                )
            yield record
        if record is None:
            raise InputError(f"{self._name}: there are no records.")

    def _rows(self) -> Iterator[table.Row]:
        path, suffix = Path(self._path), files.suffix(self._name)
        if suffix in (".xlsx", ".xlsm"):
            return self._table_rows(binary_tables.xlsx_lines(path, self._name))
        if suffix == ".parquet":
            return self._named_rows(binary_tables.parquet_rows(path, self._name), is_table=True)
        if suffix in (".xls", ".ods", ".numbers"):
            raise InputError(f"{self._name}: save this spreadsheet as XLSX or CSV.")
        lines = files.read_lines(self._path, self._name)
        opening = []
        for line in lines:
            opening.append(line)
            if line.strip():
                break
        else:
            return iter(())
        lines = chain(opening, lines)
        if suffix in (".jsonl", ".json", ".ndjson") or opening[-1].lstrip().startswith("{"):
            return self._named_rows(jsonl.rows(lines, self._name), is_table=False)
        if suffix == ".xml" or opening[-1].lstrip().startswith(("<?xml", "<data>")):
            return mcscript.rows(lines, self._name)
        opening = list(islice(lines, table.OPENING_LINES))
        lines = chain(opening, lines)
        if start := mctest.find_start(opening):
            return mctest.rows(lines, self._name, path, start)
        if suffix not in (".csv", ".tsv") and not self._needs_choices:
            return plain_text.rows(lines, self._name)
        return self._table_rows(lines)

    def _table_rows(self, lines: Iterator[str]) -> Iterator[table.Row]:
        own = [self._columns] if self._columns.is_set else []
        layout, rows = table.read(lines, self._name, [*own, *_TABLE_LAYOUTS, ColumnMap()])
        if isinstance(layout, ColumnMap):
            return layout.convert(rows, is_table=True)
        return map(layout.to_record, rows)

    def _named_rows(self, rows: Iterator[table.Row], is_table: bool) -> Iterator[table.Row]:
        first = list(islice(rows, 1))
        keys = set(first[0].fields) if first and isinstance(first[0].fields, dict) else set()
        rows, mapped = chain(first, rows), {c.partition(".")[0] for c in self._columns.required}
        if not mapped <= keys and (set(story_cloze.LAYOUT.required) <= keys):
            return map(story_cloze.LAYOUT.to_record, rows)
        if not mapped <= keys and set(cosmosqa.LAYOUT.required) & keys >= {"context", "answer0"}:
            return cosmosqa.convert_json(rows, Path(self._path))
        return self._columns.convert(rows, is_table and not self._columns.is_set)
