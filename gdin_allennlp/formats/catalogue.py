"""The one table of file formats. The first that fits a file reads it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from gdin_allennlp.errors import InputError
from gdin_allennlp.formats import (
    arrow,
    json_files,
    mcscript,
    mctest,
    plain_text,
    table,
    three_columns,
    workbook,
)
from gdin_allennlp.formats.data_file import DataFile, Row
from gdin_allennlp.formats.layouts import Layout

logger = logging.getLogger(__name__)

RECORDS, PASSAGES, KNOWLEDGE = "records", "passages", "knowledge"
"""What a file is wanted for. Passages are records that need no choices."""
_TABLE_SUFFIXES = (".csv", ".tsv")


@dataclass(frozen=True)
class Format:
    """A file has a format if its suffix or its first bytes say so, or if its content `fits`."""

    name: str
    rows: Callable[[DataFile, Sequence[Layout]], Iterator[Row]]
    suffixes: tuple[str, ...] = ()
    signatures: tuple[bytes, ...] = ()
    fits: Callable[[DataFile, Sequence[Layout]], object] | None = None
    gives: tuple[str, ...] = (RECORDS, PASSAGES, KNOWLEDGE)
    is_table: bool = False
    """Whether its rows are cells under a header, where JSON's may be our records as they are."""
    has_layouts: bool = True
    """False where the format itself says what each field is, and no setting applies."""

    def has(self, file: DataFile, layouts: Sequence[Layout]) -> bool:
        if file.suffix in self.suffixes or file.first_bytes.startswith(self.signatures):
            return True
        return bool(self.fits and self.fits(file, layouts))


def _refuse_spreadsheet(file: DataFile, layouts: Sequence[Layout]) -> Iterator[Row]:
    raise InputError(f"{file.name}: save this spreadsheet as XLSX or CSV.")


_STORIES = (RECORDS, PASSAGES)
TABLE = Format("a table", table.rows, _TABLE_SUFFIXES, is_table=True)
TEXT = Format("plain text", plain_text.rows, gives=(PASSAGES,), has_layouts=False)
FORMATS = (
    Format("a spreadsheet", _refuse_spreadsheet, (".xls", ".ods", ".numbers"), (b"\xd0\xcf\x11",)),
    Format("a workbook", workbook.rows, (".xlsx", ".xlsm"), (b"PK\x03\x04",), is_table=True),
    Format("Parquet", arrow.parquet_rows, (".parquet",), (b"PAR1\x15",), is_table=True),
    Format("Arrow", arrow.stream_rows, (".arrow",), (b"\xff\xff\xff\xff",), is_table=True),
    Format("JSON", json_files.document_rows, fits=json_files.is_document),
    Format("JSON Lines", json_files.rows, (".jsonl", ".json", ".ndjson"), fits=json_files.is_lines),
    Format(
        "MCScript XML",
        mcscript.rows,
        (".xml",),
        fits=mcscript.fits,
        gives=_STORIES,
        has_layouts=False,
    ),
    Format("a table", table.rows, fits=table.has_clear_header, is_table=True),
    Format("MCTest", mctest.rows, fits=mctest.find_start, gives=_STORIES, has_layouts=False),
    Format(
        "three columns",
        three_columns.rows,
        fits=three_columns.fits,
        gives=(KNOWLEDGE,),
        has_layouts=False,
    ),
    TABLE,
)


def find_format(
    file: DataFile, wanted: str, layouts: Sequence[Layout], choice: str | None = None
) -> Format:
    """`choice` is the user's `--format`: "table" or "text"."""
    if choice == "text":
        return TEXT
    for candidate in FORMATS:
        if wanted in candidate.gives and candidate.has(file, layouts):
            return candidate
    if wanted not in TEXT.gives or choice == "table":
        return TABLE
    if table.may_be_one(file, layouts):
        raise InputError(
            f"{file.name}: this could be a table or plain text. Add --format table or "
            "--format text."
        )
    return TEXT


@cache  # A run reads one file for its training share and for its held-out one.
def log_reading(name: str, found: Format, layout_name: str) -> None:
    columns = f", with the columns of {layout_name}" if found.has_layouts else ""
    logger.info("%s is read as %s%s.", name, found.name, columns)
