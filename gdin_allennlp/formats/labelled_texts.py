"""Files of texts that each have a class, and no choices."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gdin_allennlp.errors import InputError
from gdin_allennlp.formats import catalogue
from gdin_allennlp.formats.columns import find
from gdin_allennlp.formats.data_file import DataFile, Header
from gdin_allennlp.formats.layouts import Layout, column_key
from gdin_allennlp.schema import Record

USUAL_TEXT_COLUMNS = ("text", "story", "passage", "sentence")


def read_texts(
    path: str | Path, name: str, text_column: str | None, label_column: str
) -> Iterator[tuple[Record, str | None]]:
    """Each row as a record, with its label in lower case."""
    names = [text_column] if text_column else USUAL_TEXT_COLUMNS
    pattern = "|".join(map(column_key, names))
    layouts = [Layout("texts and labels", (pattern,), {"label": column_key(label_column)})]
    file, count = DataFile(path, name), 0
    found = catalogue.find_format(file, catalogue.RECORDS, layouts)
    for row in found.rows(file, layouts):
        cells, origin = row
        texts = [column for column in names if find(cells, column) is not None]
        if len(texts) != 1:
            have = ", ".join(cells) if isinstance(cells, dict) else "no columns"
            raise InputError(
                f"{origin}: one column must hold the text, and be named {' or '.join(names)}. "
                f'The row has {have}. The reader\'s "text_key" can name it.'
            )
        if not isinstance(row, Header):
            fields, label = {"passage": find(cells, texts[0])}, find(cells, label_column)
            record = replace(Record.from_json(fields, origin, needs_choices=False), cells=cells)
            count += 1
            yield record, None if label in (None, "") else str(label).strip().lower()
    if not count:
        raise InputError(f"{name}: there are no records.")
