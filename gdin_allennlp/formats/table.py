"""Delimited tables, as spreadsheets save them and as people type them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from more_itertools import peekable

from gdin_allennlp.errors import InputError
from gdin_allennlp.formats.data_file import DataFile, Header, Row
from gdin_allennlp.formats.layouts import Layout, column_key
from gdin_allennlp.storage.files import MAX_LINE_CHARACTERS

DELIMITERS = "\t,;|"


class _Header(NamedTuple):
    rank: tuple[int, int]
    width: int
    line: int
    delimiter: str


def rows(file: DataFile, layouts: Sequence[Layout]) -> Iterator[Row]:
    header = _find_header(file, layouts)
    if header is None:
        return iter(())
    lines = islice(enumerate(file.lines(), start=1), header.line - 1, None)
    return under_header(_cells(lines, file.name, header.delimiter, header.width))


def has_clear_header(file: DataFile, layouts: Sequence[Layout]) -> bool:
    """A single word that we know may as well be a line of a story."""
    header = _find_header(file, layouts)
    return header is not None and header.rank[0] > 1


def may_be_one(file: DataFile, layouts: Sequence[Layout]) -> bool:
    """Whether the first line names a column that we know, or all lines have as many cells."""
    lines = [line.strip() for line in file.opening if line.strip()]
    for delimiter in DELIMITERS if lines else ():
        if header_rank(_roughly(lines[0], delimiter), layouts)[0]:
            return True
        widths = {len(_roughly(line, delimiter)) for line in lines}
        if len(lines) > 1 and len(widths) == 1 and _bare_delimiters(lines[0], delimiter):
            return True
    return False


def _roughly(line: str, delimiter: str) -> list[str]:
    """The cells of a line that need not be a row, to judge whether it is one."""
    return next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))


def header_rank(cells: Sequence[str], layouts: Sequence[Layout]) -> tuple[int, int]:
    """The header is the first row with the most columns of a layout, or else with most names."""
    names = [cell for cell in map(str.strip, cells) if 0 < len(cell) < 200]
    known = max((layout.known(names) for layout in layouts if layout.fits(names)), default=0)
    are_names = all(len(cell) < 60 and not cell.rstrip().endswith(".") for cell in cells)
    return known, len(names) if are_names else 0


def _find_header(file: DataFile, layouts: Sequence[Layout]) -> _Header | None:
    candidates = []
    for number, line in enumerate(file.opening, start=1):
        for delimiter in DELIMITERS if line.strip() else ():
            cells = _roughly(line, delimiter)
            candidates.append(_Header(header_rank(cells, layouts), len(cells), number, delimiter))
    return max(candidates, key=lambda header: header.rank, default=None)


def _cells(
    lines: Iterable[tuple[int, str]], name: str, delimiter: str, width: int
) -> Iterator[Row]:
    """Each row that is not blank, as a list.

    A spreadsheet quotes cells, also in TSV, but published and typed TSV files quote nothing. A
    line of those that has all its cells is a row, whatever its quotation marks seem to open.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    source, taken = peekable(lines), list[tuple[int, str]]()

    def take() -> Iterator[str]:
        for numbered in source:
            taken.append(numbered)
            yield numbered[1]

    while source:
        taken.clear()
        number, line = source.peek()
        origin, cause = f"{name}, line {number}", None
        try:
            row = next(csv.reader(take(), delimiter=delimiter, strict=True, skipinitialspace=True))
        except csv.Error as error:
            row, cause = [], str(error)
        whole = [
            _bare_delimiters(text, delimiter) == width - 1 for _, text in taken if text.strip()
        ]
        if len(whole) > 1 and all(whole) and width > 1:
            cause = f"a quotation mark joins it to line {taken[-1][0]}"
        if delimiter == "\t" and any(whole[:1]) and (cause or len(row) != width):
            row = split_line(line, delimiter)
            source.prepend(*taken[1:])
        elif cause:
            raise InputError(f"{origin}: not a table row ({cause}). Check its quotes.")
        if any(row := [cell.strip() for cell in row]):
            yield Row(row, origin)


def _bare_delimiters(line: str, delimiter: str) -> int:
    """In prose, a space follows a comma."""
    return line.count(delimiter) - (delimiter != "\t") * line.count(f"{delimiter} ")


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells of a row that is one line."""
    if delimiter == "\t":
        return [_unquoted(cell.strip()) for cell in line.split(delimiter)]
    reader = csv.reader([line], delimiter=delimiter, strict=True, skipinitialspace=True)
    return [cell.strip() for cell in next(reader)]


def _unquoted(cell: str) -> str:
    is_quoted = cell.startswith('"') and re.fullmatch(r'"(?:[^"]|"")*+"', cell)
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def headerless(file: DataFile, delimiter: str, titles: int) -> Iterator[Row]:
    """A list for each line. Among the first `titles` lines, one with a single cell is a title."""
    for number, line in enumerate(file.lines(), start=1):
        origin = f"{file.name}, line {number}"
        try:
            row = split_line(line, delimiter)
        except csv.Error as error:
            raise InputError(f"{origin}: not a table row ({error}). Check its quotes.") from None
        if any(row if number > titles else row[1:]):
            yield Row(row, origin)


def under_header(lists: Iterator[Row]) -> Iterator[Row]:
    """The first row as a `Header`, and each of the others by its names."""
    header = next(lists, None)
    if header is None:
        return
    columns = header.fields
    for key, count in Counter(map(column_key, columns)).items():
        if key and count > 1:
            named = next(column for column in columns if column_key(column) == key)
            raise InputError(f'{header.origin}: there are two columns named "{named}".')
    width = max(index for index, column in enumerate(columns, start=1) if column)
    yield Header(dict.fromkeys(filter(None, columns), ""), header.origin)
    for row, origin in lists:
        if row[:width] == columns[:width]:  # Files joined with `cat` repeat their header.
            continue
        if len(row) < width or any(row[width:]):
            raise InputError(
                f"{origin}: there are {len(row)} cells, but the header has {width}. "
                "A cell that holds the separator needs double quotes."
            )
        yield Row({name: cell for name, cell in zip(columns, row, strict=False) if name}, origin)
