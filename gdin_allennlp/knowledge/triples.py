"""Knowledge files: ATOMIC 2019 and 2020 as published, or a user's own triples."""

import csv
import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from allennlp.common.file_utils import cached_path

from gdin_allennlp import files
from gdin_allennlp.errors import InputError, MissingResourceError
from gdin_allennlp.formats import table
from gdin_allennlp.knowledge.placeholders import clean_answer, standardise

BUILT_IN = Path(__file__).parent / "base"
SOCIAL_RELATIONS = (
    *("xIntent", "xNeed", "xAttr", "xEffect", "xReact", "xWant"),
    *("oEffect", "oReact", "oWant"),
)

_RELATIONS = {relation.lower(): relation for relation in SOCIAL_RELATIONS}
_TRAINING_SPLITS = ("v4_atomic_trn.csv", "train.tsv")
_HEADERS = (
    {"event", "head", "headevent", "inputtext"},
    {"relation", "prefix"},
    {"tail", "tailevent", "targettext", "answer"},
)
_OPENING_LINES = 20


class Triple(NamedTuple):
    event: str
    relation: str
    answer: str


def find_files(path: str | Path) -> list[Path]:
    """The files that a path, folder, archive or URL stands for. ATOMIC gives its training split."""
    try:
        found = Path(cached_path(path, extract_archive=True))
    except Exception as error:  # Each URL scheme has its own errors.
        raise MissingResourceError(
            f"The knowledge base {path} cannot be read ({error}). Get ATOMIC from "
            "https://allenai.org/data/atomic and give its path, or use the built-in base."
        ) from error
    if not found.is_dir():
        return [found]
    tables = sorted(
        file
        for file in found.rglob("*")
        if files.suffix(file.name) in (".tsv", ".csv") and not file.name.startswith(".")
    )
    if not tables:
        raise MissingResourceError(f"The knowledge base {path} holds no TSV or CSV file.")
    return [file for file in tables if file.name in _TRAINING_SPLITS] or tables


def read_triples(paths: Iterable[Path]) -> Iterator[Triple]:
    """The triples that have an answer, with placeholders in standard spelling."""
    for path in paths:
        for (event, relation, tail), origin in _rows(path):
            if not event or not relation:
                raise InputError(f"{origin}: the {'relation' if event else 'event'} is empty.")
            if answer := clean_answer(tail):
                yield Triple(standardise(event), _RELATIONS.get(relation.lower(), relation), answer)


def _rows(path: Path) -> Iterator[table.Row]:
    lines = files.read_lines(path)
    opening = list(islice(lines, _OPENING_LINES))
    for index, line in enumerate(opening):
        for delimiter in "\t,;|":
            keys = [table.column_key(cell) for cell in line.split(delimiter)]
            rest = chain(opening[index:], lines)
            if "event" in keys and _RELATIONS.keys() & keys:
                return _by_annotator(table.cells(rest, str(path), index + 1, delimiter=delimiter))
            if all(names.intersection(keys) for names in _HEADERS):
                return _under_header(table.cells(rest, str(path), index + 1, delimiter=delimiter))
            if len(keys) >= 3 and keys[1] in _RELATIONS:
                return _three_columns(chain(opening, lines), str(path), delimiter, index)
    return _three_columns(chain(opening, lines), str(path), "\t", 0)


def _three_columns(
    lines: Iterable[str], name: str, delimiter: str, titles: int
) -> Iterator[table.Row]:
    # ATOMIC's own TSV files quote nothing, and have answers that start with a quotation mark.
    quoting = csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL
    for number, line in enumerate(lines, start=1):
        for cells, origin in table.cells(
            [line], name, number, delimiter=delimiter, quoting=quoting
        ):
            if number <= titles and not any(cells[1:]):
                continue
            if len(cells) < 3 or any(cells[3:]):
                raise InputError(
                    f"{origin}: there are {len(cells)} cells, but a line has an event, a relation "
                    f"and an answer, with {delimiter!r} between them."
                )
            yield table.Row([_unquoted(cell) for cell in cells[:3]], origin)


def _unquoted(cell: str) -> str:
    """Spreadsheets quote cells in TSV files too."""
    inside = cell[1:-1]
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in inside.replace('""', "")
    return inside.replace('""', '"') if is_quoted else cell


def _by_column(rows: Iterator[table.Row]) -> Iterator[table.Row]:
    header = next(rows).fields
    keys = [table.column_key(column) for column in header]
    width = max(index for index, key in enumerate(keys, start=1) if key)
    for cells, origin in rows:
        if len(cells) < width or any(cells[width:]):
            raise InputError(f"{origin}: there are {len(cells)} cells, but the header has {width}.")
        if cells != header:
            yield table.Row(dict(zip(keys, cells, strict=False)), origin)


def _under_header(rows: Iterator[table.Row]) -> Iterator[table.Row]:
    for cells, origin in _by_column(rows):
        yield table.Row([cells[max(names & cells.keys())] for names in _HEADERS], origin)


def _by_annotator(rows: Iterator[table.Row]) -> Iterator[table.Row]:
    """ATOMIC 2019: a column for each relation, and a JSON list of answers in each cell."""
    for cells, origin in _by_column(rows):
        for key, relation in _RELATIONS.items():
            try:
                answers = json.loads(cells.get(key) or "[]")
            except ValueError:
                answers = None
            if not isinstance(answers, list):
                raise InputError(f'{origin}: {relation} must be a JSON list, such as ["none"].')
            yield from (table.Row((cells["event"], relation, str(a)), origin) for a in answers)
