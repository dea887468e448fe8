"""`gdin show`: draws scenes, and predictions if the file has them."""

import sys
from itertools import islice
from pathlib import Path

from gdin_allennlp.errors import InputError, SettingsError
from gdin_allennlp.formats import RecordFile
from gdin_allennlp.formats.columns import ColumnMap
from gdin_allennlp.formats.record_file import open_records
from gdin_allennlp.schema import Record
from gdin_allennlp.schema.prediction import Prediction
from gdin_allennlp.storage.files import write_whole
from gdin_allennlp.storage.outputs import check_output
from gdin_allennlp.storage.overwriting import inputs_protected
from gdin_allennlp.view.page import graph, page

MAX_RECORDS = 10_000


def run(
    source: str,
    output: str,
    ids: list[str] | None = None,
    config: str | None = None,
    file_format: str | None = None,
) -> None:
    with inputs_protected([output], [source, config]):
        _draw(source, output, ids, config, file_format)
    print(f"Wrote {output}.", file=sys.stderr)


def _draw(
    source: str, output: str, ids: list[str] | None, config: str | None, file_format: str | None
) -> None:
    is_picture = check_output(output, (".html", ".htm", ".svg")) == ".svg"
    restorer, columns = None, ColumnMap()
    if config:  # AllenNLP takes ten seconds to import, and a file with scenes does not need it.
        from gdin_allennlp.commands.settings import load_restorer

        restorer, _, columns = load_restorer(config)
    records = _pick(
        open_records(source, needs_choices=False, columns=columns, file_format=file_format),
        source,
        ids,
    )
    if is_picture and len(records) > 1:
        raise SettingsError(f"An SVG holds one graph, not {len(records):,}. Choose one with --id.")
    if unread := {record.origin for record in records if record.scene is None}:
        from gdin_allennlp.scenes.restorer import Detail, SceneRestorer

        drawn = Detail(answers=1)
        records = list((restorer or SceneRestorer()).add_scenes(records, drawn))
    with write_whole(output) as stream:
        if is_picture:
            stream.write(graph(records, [Prediction.of(records[0])]))
        else:
            stream.writelines(page(Path(source).name, records, unread))


def _pick(file: RecordFile, name: str, ids: list[str] | None) -> list[Record]:
    """A record with no `id` goes by its place in the file, from 1."""
    named = ((str(record.fields.get("id", n)), record) for n, record in enumerate(file, start=1))
    found = list(islice(((key, r) for key, r in named if not ids or key in ids), MAX_RECORDS + 1))
    if len(found) > MAX_RECORDS:
        raise InputError(
            f"{name} has over {MAX_RECORDS:,} records, the limit of a page. Split the file, or "
            "choose some with --id."
        )
    if missing := set(ids or ()) - {key for key, _ in found}:
        raise InputError(f"{name} has no record with the id {min(missing)}.")
    return [record for _, record in found]
