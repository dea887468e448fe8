"""Tables for a spreadsheet, in which no text can run as a formula."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from gdin_allennlp.storage.files import write_whole
from gdin_allennlp.storage.outputs import check_output

TABLES = (".csv", ".tsv")
_OPENS_A_FORMULA = tuple("=+-@")


@contextmanager
def table_writer(path: str, header: Sequence[str]) -> Iterator[Callable[[Iterable[Any]], None]]:
    """Takes each row's cells. None is an empty one."""
    delimiter = "\t" if check_output(path, TABLES) == ".tsv" else ","
    with write_whole(path, newline="") as stream:
        stream.write("\ufeff")  # Without it, Excel does not take the file for UTF-8.
        table = csv.writer(stream, delimiter=delimiter, quoting=csv.QUOTE_ALL)

        def write(cells: Iterable[Any]) -> None:
            table.writerow(map(_as_text, cells))

        write(header)
        yield write


def printable(value: Any) -> str:
    """On one line, with no character that steers a terminal."""
    return "".join(c if c.isprintable() else " " for c in str(value))


def _as_text(cell: Any) -> str:
    if cell is None or isinstance(cell, int | float):
        return "" if cell is None else str(cell)
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(_OPENS_A_FORMULA) else text
