"""`gdin restore`: adds a scene to each record of a file."""

import json
import sys
from collections import Counter

from tqdm import tqdm

from gdin_allennlp.commands.settings import load_restorer
from gdin_allennlp.formats.record_file import open_records
from gdin_allennlp.storage.outputs import record_writer
from gdin_allennlp.storage.overwriting import inputs_protected


def run(
    source: str,
    output: str,
    config: str | None = None,
    archive: str | None = None,
    file_format: str | None = None,
    replaces: bool = False,
) -> None:
    settings = config or archive
    counts: Counter[str] = Counter()
    with inputs_protected([output], [source, settings]), record_writer(output) as write:
        restorer, detail, columns = load_restorer(settings)
        file = open_records(
            source,
            needs_choices=False,
            columns=columns,
            file_format=file_format,
            keeps_scenes=not replaces,
        )
        records = restorer.add_scenes(file, detail)
        for record in tqdm(records, "restoring", file.check(), unit=" records"):
            assert record.scene is not None
            write(json.dumps(record.to_json()) + "\n")
            counts["records"] += 1
            for event in record.scene.events:
                roles = {"PersonX": event.person_x, "PersonY": event.person_y, **event.knowledge}
                counts.update(["events", *(name for name, found in roles.items() if found)])
    print(
        f"{counts['records']:,} records, {counts['events']:,} events. Events with", file=sys.stderr
    )
    for name in ("PersonX", "PersonY", *restorer.relations):
        share = counts[name] / max(counts["events"], 1)
        print(f"  {name:<8}{counts[name]:>9,}{share:>6.0%}", file=sys.stderr)
