"""Excel workbooks and Parquet files."""

import csv
import io
import json
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from gdin_allennlp.errors import InputError
from gdin_allennlp.formats.table import Row

MAX_UNPACKED_BYTES = 2_000_000_000


@contextmanager
def _reading(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Each layer of these formats has its own errors.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name}: not a readable {kind} file ({cause}).") from error


def xlsx_lines(path: Path, name: str) -> Iterator[str]:
    """The rows of the one sheet that has any, each as a line of CSV."""
    import openpyxl

    with _reading(name, "XLSX"), path.open("rb") as stream:
        if sum(part.file_size for part in zipfile.ZipFile(stream).infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{name}: it unpacks to over 2 GB. Save it as CSV.")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and extensions, which are not data.
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        with closing(book):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs write a size that is too small.
            tables = [
                sheet
                for sheet in book.worksheets
                if any(sum(cell is not None for cell in row) > 1 for row in sheet.values)
            ] or book.worksheets[:1]
            if len(tables) > 1:
                names = ", ".join(sheet.title for sheet in tables)
                raise InputError(f"{name}: several sheets hold a table ({names}). Keep only one.")
            width = 0
            for row in tables[0].values:
                width, line = max(width, len(row)), io.StringIO()
                csv.writer(line).writerow([*map(_cell, row), *[""] * (width - len(row))])
                yield line.getvalue()


def _cell(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def parquet_rows(path: Path, name: str) -> Iterator[Row]:
    import pyarrow.parquet

    with _reading(name, "Parquet"):
        batches = pyarrow.parquet.ParquetFile(path).iter_batches(batch_size=256)
        for number, row in enumerate((r for batch in batches for r in batch.to_pylist()), start=1):
            # Dates become text, and the NaN that pandas puts for nothing becomes null.
            fields = json.loads(json.dumps(row, default=str), parse_constant=lambda _: None)
            if any(value not in (None, "") for value in fields.values()):
                yield Row(fields, f"{name}, row {number}")
