"""Parquet files, and the Arrow files of a data set that Hugging Face `datasets` has saved."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any

from gdin_allennlp.errors import InputError, first_line
from gdin_allennlp.formats.data_file import DataFile, Row
from gdin_allennlp.formats.layouts import Layout
from gdin_allennlp.storage.spreadsheets import Shown


def parquet_rows(file: DataFile, layouts: Sequence[Layout]) -> Iterator[Row]:
    from pyarrow.parquet import ParquetFile

    return _rows(file, "Parquet", lambda stream: ParquetFile(stream).iter_batches(batch_size=256))


def stream_rows(file: DataFile, layouts: Sequence[Layout]) -> Iterator[Row]:
    from pyarrow.ipc import open_stream

    return _rows(file, "Arrow", open_stream)


def _rows(
    file: DataFile, kind: str, batches: Callable[[IO[bytes]], Iterable[Any]]
) -> Iterator[Row]:
    from pyarrow import ArrowException

    try:
        with file.path.open("rb") as stream:
            values = (row for batch in batches(stream) for row in batch.to_pylist())
            for number, row in enumerate(values, start=1):
                # Dates become text, and the NaN that pandas puts for nothing becomes null.
                fields = json.loads(json.dumps(row, default=str), parse_constant=lambda _: None)
                for key, value in row.items():
                    if isinstance(fields[key], str) and not isinstance(value, str):
                        fields[key] = Shown.of(fields[key], value)
                if any(value not in (None, "") for value in fields.values()):
                    yield Row(fields, f"{file.name}, row {number}")
    except (ArrowException, OSError, ValueError) as error:
        cause = first_line(error)
        raise InputError(f"{file.name}: not a readable {kind} file ({cause}).") from error
