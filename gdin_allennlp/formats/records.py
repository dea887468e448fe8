"""Picks a file's format, and checks its records."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from gdin_allennlp import files
from gdin_allennlp.errors import InputError
from gdin_allennlp.formats import cosmosqa, jsonl, mcscript, mctest, plain_text, story_cloze, table
from gdin_allennlp.schema import Record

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
    ) -> None:
        self._path = path
        self._name = name or str(path)
        self._needs_choices = needs_choices
        self._needs_labels = needs_labels

    def check(self) -> int | None:
        """Finds any bad record before costly work starts, and counts them. A pipe gives None."""
        if self._path == files.STDIN or Path(self._path).is_fifo():
            return None
        return sum(1 for _ in self)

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
        lines = files.read_lines(self._path, self._name)
        opening = []
        for line in lines:
            opening.append(line)
            if line.strip():
                break
        else:
            return iter(())
        lines, suffix = chain(opening, lines), files.suffix(self._name)
        if suffix in (".jsonl", ".json", ".ndjson") or opening[-1].lstrip().startswith("{"):
            return cosmosqa.convert_json(jsonl.rows(lines, self._name), Path(self._path))
        if suffix == ".xml" or opening[-1].lstrip().startswith(("<?xml", "<data>")):
            return mcscript.rows(lines, self._name)
        opening = list(islice(lines, table.OPENING_LINES))
        lines = chain(opening, lines)
        if start := mctest.find_start(opening):
            return mctest.rows(lines, self._name, Path(self._path), start)
        if suffix not in (".csv", ".tsv") and not self._needs_choices:
            return plain_text.rows(lines, self._name)
        return table.rows(lines, self._name, _TABLE_LAYOUTS)
