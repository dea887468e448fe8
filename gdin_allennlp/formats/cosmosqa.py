"""CosmosQA's CSV and JSON Lines files."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from gdin_allennlp.errors import InputError
from gdin_allennlp.formats.table import Layout, Row
from gdin_allennlp.schema import Json, whole_number
from gdin_allennlp.storage.files import read_lines

_ANSWERS = tuple(f"answer{n}" for n in range(4))


def _convert(row: Json) -> Json:
    record = {"id": row["id"]} if "id" in row else {}
    record["passage"] = row["context"]
    record["question"] = row["question"]
    record["choices"] = [row[column] for column in _ANSWERS]
    if row.get("label") not in (None, ""):
        number = whole_number(row["label"])
        record["label"] = row["label"] if number is None else number
    return record


LAYOUT = Layout(
    name="CosmosQA",
    required=("context", "question", *_ANSWERS),
    optional=("id", "label"),
    convert=_convert,
)


def convert_json(rows: Iterable[Row], path: Path) -> Iterator[Row]:
    """Converts the JSON rows that are CosmosQA's, and passes on the others.

    The official download keeps the labels of `train.jsonl` in `train-labels.lst`.
    """
    labels_path = path.with_name(f"{path.stem}-labels.lst")
    labels = "".join(read_lines(labels_path)).split() if labels_path.is_file() else []
    count = 0
    for fields, origin in rows:
        if isinstance(fields, dict) and "answer0" in fields and "passage" not in fields:
            label = {"label": labels[count]} if count < len(labels) else {}
            count += 1
            yield LAYOUT.to_record(Row({**label, **fields}, origin))
        else:
            yield Row(fields, origin)
    if count and labels and count != len(labels):
        raise InputError(f"{labels_path}: there are {len(labels)} labels for {count} records.")
