"""Knowledge with no header: an event, a relation and an answer on each line."""

import re
from collections.abc import Iterator, Sequence

from gdin_allennlp.errors import InputError
from gdin_allennlp.formats import table
from gdin_allennlp.formats.data_file import DataFile, Row
from gdin_allennlp.formats.layouts import Layout, column_key
from gdin_allennlp.schema import SOCIAL_RELATIONS

_RELATIONS = frozenset(map(column_key, SOCIAL_RELATIONS))
_PERSON_X = re.compile(r"(?i)\bperson ?x|\bx\b(?!-)")


def _find_start(file: DataFile) -> tuple[str, int] | None:
    """The delimiter, and the number of lines above the first that has a relation of ours."""
    for index, line in enumerate(file.opening):
        for delimiter in table.DELIMITERS:
            if _RELATIONS.intersection(map(column_key, line.split(delimiter)[1:-1])):
                return delimiter, index
    return None


def fits(file: DataFile, layouts: Sequence[Layout]) -> bool:
    """ATOMIC 2020 has relations besides ours, and its files may start with those."""
    return _find_start(file) is not None or "\t" in file.first_line


def rows(file: DataFile, layouts: Sequence[Layout]) -> Iterator[Row]:
    delimiter, titles = _find_start(file) or ("\t", 0)
    opening = [line.split(delimiter) for line in file.opening]
    firsts, lasts = (sum(bool(_PERSON_X.search(row[at])) for row in opening) for at in (0, -1))
    if lasts > len(opening) / 2 > firsts:
        raise InputError(
            f"{file.name}, line {titles + 1}: the events seem to come last. Put them first, or add "
            "a header."
        )
    for cells, origin in table.headerless(file, delimiter, titles):
        if len(cells) < 3 or any(cells[3:]):
            raise InputError(
                f"{origin}: there are {len(cells)} cells, but a line has an event, a relation "
                f"and an answer, with {delimiter!r} between them."
            )
        yield Row({"event": cells[0], "relation": cells[1], "answer": cells[2]}, origin)
