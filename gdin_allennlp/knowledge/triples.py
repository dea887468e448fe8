"""Knowledge files: ATOMIC 2019 and 2020 as published, or a user's own triples."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from allennlp.common.file_utils import cached_path

from gdin_allennlp.errors import InputError, MissingResourceError
from gdin_allennlp.formats import table
from gdin_allennlp.knowledge.placeholders import clean_answer, standardise
from gdin_allennlp.storage import files

BUILT_IN = Path(__file__).parent / "base"
SOCIAL_RELATIONS = (
    *("xIntent", "xNeed", "xAttr", "xEffect", "xReact", "xWant"),
    *("oEffect", "oReact", "oWant"),
)

_RELATIONS = {relation.lower(): relation for relation in SOCIAL_RELATIONS}
_TRAINING_SPLITS = ("v4_atomic_trn.csv", "atomic_trn_sample.tsv", "train.tsv")
_HEADERS = (
    {"event", "head", "headevent", "inputtext"},
    {"relation", "prefix"},
    {"tail", "tailevent", "targettext", "answer"},
)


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
            relation = _RELATIONS.get(table.column_key(relation), relation)
            # ATOMIC 2020's other relations pass. One that looks like ours is a slip.
            if re.match("[xyo][A-Z]", relation) and relation not in (*SOCIAL_RELATIONS, "xReason"):
                raise InputError(f"{origin}: {relation} is none of {', '.join(SOCIAL_RELATIONS)}.")
            if answer := clean_answer(tail):
                yield Triple(standardise(event), " ".join(relation.split()), answer)


def _rows(path: Path) -> Iterator[table.Row]:
    lines = files.read_lines(path)
    opening = list(islice(lines, table.OPENING_LINES))
    for index, line in enumerate(opening):
        for delimiter in table.DELIMITERS:
            keys = [table.column_key(cell) for cell in line.split(delimiter)]
            rest = chain(opening[index:], lines)
            if "event" in keys and _RELATIONS.keys() & keys:
                return _by_annotator(table.cells(rest, str(path), index + 1, delimiter=delimiter))
            if all(names.intersection(keys) for names in _HEADERS):
                return _under_header(table.cells(rest, str(path), index + 1, delimiter=delimiter))
            if len(keys) >= 3 and keys[1] in _RELATIONS:
                _check_order(opening, delimiter, f"{path}, line {index + 1}")
                return _three_columns(chain(opening, lines), str(path), delimiter, index)
    return _three_columns(chain(opening, lines), str(path), "\t", 0)


def _check_order(lines: list[str], delimiter: str, origin: str) -> None:
    rows = [standardise(line.replace(delimiter, " | ")).split(" | ") for line in lines]
    firsts, lasts = (sum("PersonX" in row[at] for row in rows) for at in (0, -1))
    if lasts > len(rows) / 2 > firsts:
        raise InputError(
            f"{origin}: the events seem to come last. Put them first, or add a header."
        )


def _three_columns(
    lines: Iterable[str], name: str, delimiter: str, titles: int
) -> Iterator[table.Row]:
    for cells, origin in table.headerless(lines, name, delimiter, titles):
        if len(cells) < 3 or any(cells[3:]):
            raise InputError(
                f"{origin}: there are {len(cells)} cells, but a line has an event, a relation "
                f"and an answer, with {delimiter!r} between them."
            )
        yield table.Row(cells[:3], origin)


def _under_header(rows: Iterator[table.Row]) -> Iterator[table.Row]:
    for cells, origin in table.under_header(rows, table.column_key):
        yield table.Row([cells[max(names & cells.keys())] for names in _HEADERS], origin)


def _by_annotator(rows: Iterator[table.Row]) -> Iterator[table.Row]:
    """ATOMIC 2019: a column for each relation, and a JSON list of answers in each cell."""
    for cells, origin in table.under_header(rows, table.column_key):
        for key, relation in _RELATIONS.items():
            try:
                answers = json.loads(cells.get(key) or "[]")
            except ValueError:
                answers = None
            if not isinstance(answers, list):
                raise InputError(f'{origin}: {relation} must be a JSON list, such as ["none"].')
            yield from (table.Row((cells["event"], relation, str(a)), origin) for a in answers)
