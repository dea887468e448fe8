"""Delimited tables, as spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple, Protocol

from gdin_allennlp.errors import InputError
from gdin_allennlp.schema import Json

DELIMITERS = "\t,;|"
OPENING_LINES = 20
"""How far down a table may start."""


class Row(NamedTuple):
    fields: Any
    origin: str


class Columns(Protocol):
    """What tells a table's header from the lines above it."""

    @property
    def name(self) -> str: ...

    @property
    def required(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Layout:
    """The columns of a published data set, and how a row of them becomes a record's JSON."""

    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...]
    convert: Callable[[Json], Json]
    mistaken_for: Callable[[set[str]], str | None] = lambda columns: None
    """Given another table's column keys, says why that well-known table will not do."""

    def to_record(self, row: Row) -> Row:
        try:
            for column in self.required:
                if column not in row.fields:
                    raise InputError(f'"{column}" is missing.')
                if not str(row.fields[column] or "").strip():
                    raise InputError(f'"{column}" is empty.')
            known = self.required + self.optional
            others = {key: value for key, value in row.fields.items() if key not in known}
            return Row({**others, **self.convert(row.fields)}, row.origin)
        except InputError as error:
            raise InputError(f"{row.origin}: {error}") from None


def column_key(column: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", column.casefold())


def cells(lines: Iterable[str], name: str, first: int = 1, **dialect: Any) -> Iterator[Row]:
    """Each row that is not blank, as a list. `first` is the number of the first line."""
    reader = csv.reader(lines, strict=True, skipinitialspace=True, **dialect)
    while True:
        origin = f"{name}, line {first + reader.line_num}"
        try:
            row = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            raise InputError(f"{origin}: not a table row ({error}). Check its quotes.") from None
        if any(row):
            yield Row(row, origin)


def headerless(lines: Iterable[str], name: str, delimiter: str, titles: int) -> Iterator[Row]:
    """A row for each line. Among the first `titles` lines, one with a single cell is a title."""
    # Published TSV files quote nothing, and have cells that start with a quotation mark.
    quoting = csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL
    for number, line in enumerate(lines, start=1):
        for row, origin in cells([line], name, number, delimiter=delimiter, quoting=quoting):
            if number > titles or any(row[1:]):
                yield Row([_unquoted(c) if delimiter == "\t" else c for c in row], origin)


def _unquoted(cell: str) -> str:
    """Spreadsheets quote cells in TSV files too."""
    inside = cell[1:-1]
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in inside.replace('""', "")
    return inside.replace('""', '"') if is_quoted else cell


def under_header(rows: Iterator[Row], spelling: Callable[[str], str]) -> Iterator[Row]:
    """Each row after the first, by the first's names as `spelling` gives them."""
    header = next(rows)
    columns = [spelling(column) for column in header.fields]
    for column, count in Counter(map(column_key, columns)).items():
        if column and count > 1:
            named = next(name for name in columns if column_key(name) == column)
            raise InputError(f'{header.origin}: there are two columns named "{named}".')
    width = max(index for index, column in enumerate(columns, start=1) if column)
    for row, origin in rows:
        if row[:width] == header.fields[:width]:  # Files joined with `cat` repeat their header.
            continue
        if len(row) < width or any(row[width:]):
            raise InputError(
                f"{origin}: there are {len(row)} cells, but the header has {width}. "
                "A cell that holds the separator needs double quotes."
            )
        yield Row({name: cell for name, cell in zip(columns, row, strict=False) if name}, origin)


def read(lines: Iterator[str], name: str, layouts: Sequence[Columns]) -> tuple[Any, Iterator[Row]]:
    """The first of the layouts that a header fits, and the rows under that header."""
    opening = list(islice(lines, OPENING_LINES))
    index, delimiter, layout = _find_header(opening, name, layouts)
    body = cells(chain(opening[index:], lines), name, first=index + 1, delimiter=delimiter)
    names = (*layout.required, *getattr(layout, "optional", ()))
    spelling = {column_key(column): column for column in names}
    return layout, under_header(body, lambda column: spelling.get(column_key(column), column))


def _find_header(
    lines: list[str], name: str, layouts: Sequence[Columns]
) -> tuple[int, str, Columns]:
    fitting, near_miss = [], None
    for index, line in enumerate(lines):
        for delimiter in DELIMITERS:
            keys = {column_key(column) for column in line.split(delimiter)} - {""}
            for layout in layouts:
                origin = f"{name}, line {index + 1}"
                missing = [column for column in layout.required if column_key(column) not in keys]
                if not missing:
                    fitting.append((len(keys) == 1, index, delimiter, layout))
                elif isinstance(layout, Layout) and (reason := layout.mistaken_for(keys)):
                    near_miss = near_miss or f"{origin}: {reason}"
                elif len(missing) <= len(layout.required) // 2:
                    near_miss = (
                        near_miss or f"{origin}: {layout.name} needs the column {missing[0]}."
                    )
    if fitting:  # A lone "Passage" above a wider header is a title.
        return min(fitting, key=lambda found: found[:2])[1:]
    known = "; ".join(f"{layout.name} has {', '.join(layout.required)}" for layout in layouts)
    raise InputError(
        near_miss
        or f"{name}, line 1: not JSON Lines, and not a table that we know ({known}). "
        'The reader\'s "columns" can name other columns.'
    )
