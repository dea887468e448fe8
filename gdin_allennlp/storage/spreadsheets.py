"""Tables for a spreadsheet, in which no text can run as a formula."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import Any

from gdin_allennlp.errors import OutputError
from gdin_allennlp.storage.files import replaced_when_whole, write_whole
from gdin_allennlp.storage.outputs import check_output

TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
_OPENS_A_FORMULA = tuple("=+-@")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)*%?")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_MOST_CHARACTERS_IN_A_CELL, _MOST_ROWS_IN_A_SHEET = 32_767, 1_048_576

Writer = Callable[[Iterable[Any]], None]


class Shown(str):
    """A cell's text that remembers its number or date, so that it can be written back as one."""

    value: Any
    number_format: str | None

    @classmethod
    def of(cls, text: str, value: Any, number_format: str | None = None) -> "Shown":
        cell = cls(text)
        cell.value, cell.number_format = value, number_format
        return cell


@contextmanager
def table_writer(path: str, header: Sequence[str]) -> Iterator[Writer]:
    """Takes each row's cells. None is an empty one."""
    with _WRITERS[check_table(path)](path, header) as write:
        yield write


def check_table(path: str) -> str:
    kind = check_output(path, TABLES)
    if kind in (".xlsx", ".parquet") and Path(path).suffix.lower() != kind:
        raise OutputError(f"{path}: {kind} files are compressed already. End the name in {kind}.")
    return kind


@contextmanager
def rows_writer(path: str) -> Iterator[Callable[[Mapping[str, Any], Mapping[str, Any]], None]]:
    """Takes a user's cells and ours, by column. Ours come last, and never take a user's name."""
    is_a_workbook = check_table(path) == ".xlsx"
    rows: list[tuple[Mapping[str, Any], Mapping[str, Any]]] = []

    def keep(theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> None:
        for cell in theirs.values() if is_a_workbook else ():
            _check_size(path, cell, len(rows) + 2)
        rows.append((theirs, ours))

    yield keep
    columns, added = ([*dict.fromkeys(key for row in rows for key in row[n])] for n in (0, 1))
    header = list(columns)
    for name in added:
        while name.casefold() in map(str.casefold, header):
            name = f"model_{name}"
        header.append(name)
    with table_writer(path, header) as write:
        for theirs, ours in rows:
            write([*map(theirs.get, columns), *map(ours.get, added)])


def printable(value: Any) -> str:
    """On one line, with no character that steers a terminal."""
    return "".join(c if c.isprintable() else " " for c in str(value))


def _text(cell: Any) -> str:
    text = json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else str(cell)
    return "" if cell is None else _CONTROL.sub(" ", text.replace("\r\n", "\n"))


@contextmanager
def _delimited(path: str, header: Sequence[str]) -> Iterator[Writer]:
    delimiter = "\t" if check_table(path) == ".tsv" else ","
    with write_whole(path, newline="") as stream:
        stream.write("\ufeff")  # Without it, Excel does not take the file for UTF-8.
        table = csv.writer(stream, delimiter=delimiter, quoting=csv.QUOTE_ALL)

        def write(cells: Iterable[Any]) -> None:
            table.writerow(map(_without_formula, cells))

        write(header)
        yield write


def _without_formula(cell: Any) -> str:
    text = _text(cell)
    is_a_number = isinstance(cell, int | float) or _NUMBER.fullmatch(text)
    return f"'{text}" if text.lstrip().startswith(_OPENS_A_FORMULA) and not is_a_number else text


def _check_size(path: str, cell: Any, row: int) -> None:
    if len(_text(cell)) > _MOST_CHARACTERS_IN_A_CELL or row > _MOST_ROWS_IN_A_SHEET:
        raise OutputError(
            f"{path}, row {row}: a workbook holds {_MOST_ROWS_IN_A_SHEET:,} rows, and "
            f"{_MOST_CHARACTERS_IN_A_CELL:,} characters in a cell. Write a .csv file instead."
        )


@contextmanager
def _workbook(path: str, header: Sequence[str]) -> Iterator[Writer]:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet, count = book.create_sheet(), 0
    sheet.freeze_panes = "A2"

    def as_cell(value: Any) -> Any:
        _check_size(path, value, count)
        if isinstance(value, Shown) and value.number_format:
            cell = WriteOnlyCell(sheet, value.value)
            cell.number_format = value.number_format
        elif value is None or value == "" or isinstance(value, int | float):
            cell = None if value == "" else value
        else:
            cell = WriteOnlyCell(sheet, _text(value))
            cell.data_type = "s"  # openpyxl would take "=A1" for a formula.
        return cell

    def write(cells: Iterable[Any]) -> None:
        nonlocal count
        count += 1
        sheet.append([as_cell(value) for value in cells])

    try:
        write(header)
        yield write
    finally:
        sheet.close()
    with replaced_when_whole(path) as draft:
        book.save(draft)


@contextmanager
def _parquet(path: str, header: Sequence[str]) -> Iterator[Writer]:
    import pyarrow
    from pyarrow.parquet import write_table

    def column(cells: Sequence[Any]) -> Any:
        """Of one type. Where the cells have several, it is text."""
        values = [cell.value if isinstance(cell, Shown) else cell for cell in cells]
        if any(isinstance(value, int | float | datetime | time) for value in values):
            values = [None if value == "" else value for value in values]
        try:
            return pyarrow.array(values)
        except (pyarrow.ArrowException, OverflowError, UnicodeError):
            return pyarrow.array([None if cell is None else _text(cell) for cell in cells])

    rows: list[list[Any]] = []
    yield lambda cells: rows.append(list(cells))
    columns = [column([row[place] for row in rows]) for place in range(len(header))]
    with replaced_when_whole(path) as draft:
        write_table(pyarrow.table(columns, list(header)), draft)


_WRITERS = {".csv": _delimited, ".tsv": _delimited, ".xlsx": _workbook, ".parquet": _parquet}
