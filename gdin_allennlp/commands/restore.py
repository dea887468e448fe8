"""`gdin restore`: adds a scene to each record of a file."""

import json
import sys
from collections import Counter
from contextlib import ExitStack, nullcontext
from pathlib import Path

from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.common.file_utils import cached_path
from allennlp.common.plugins import discover_plugins
from allennlp.common.util import import_module_and_submodules, push_python_path
from allennlp.models import archival
from tqdm import tqdm

from gdin_allennlp.archive import mark_or_check_version
from gdin_allennlp.data.record_reader import open_records
from gdin_allennlp.errors import SettingsError
from gdin_allennlp.files import suffix, write_whole
from gdin_allennlp.scenes import SceneRestorer


def run(source: str, output: str, config: str | None = None, archive: str | None = None) -> None:
    file = open_records(source, needs_choices=False)
    total = file.check()
    in_place = Path(output).exists() and Path(source).exists() and Path(output).samefile(source)
    if in_place and not source.lower().endswith(".jsonl"):
        raise SettingsError(f"{output} is the input file. Write the scenes to another.")
    settings = config or archive
    restorer = load_restorer(settings) if settings else SceneRestorer()
    counts: Counter[str] = Counter()
    with nullcontext(sys.stdout) if output == "-" else write_whole(output) as stream:
        for record in tqdm(restorer.add_scenes(file), "restoring", total, unit=" records"):
            assert record.scene is not None
            stream.write(json.dumps(record.fields) + "\n")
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


def load_restorer(path: str) -> SceneRestorer:
    """From an archive, a run's folder, a training config, or a file of the restorer's settings."""
    with push_python_path("."):  # A user's own knowledge source, as `allennlp` would find it.
        for plugin in discover_plugins():
            if not plugin.startswith("gdin_allennlp"):
                import_module_and_submodules(plugin)
    local = Path(cached_path(path))
    with ExitStack() as stack:
        folder = str(local) if local.is_dir() else None
        if folder is None and suffix(path) not in (".jsonnet", ".json", ".libsonnet"):
            folder = stack.enter_context(archival.extracted_archive(local))
        if folder and not (Path(folder) / archival.CONFIG_NAME).exists():
            raise SettingsError(f"{path} holds no {archival.CONFIG_NAME}.")
        try:
            params = Params.from_file(Path(folder) / archival.CONFIG_NAME if folder else local)
        except RuntimeError as error:  # jsonnet's
            raise SettingsError(str(error).strip()) from error
        if folder:
            mark_or_check_version(folder)
        if "dataset_reader" in params:
            builder = params["dataset_reader"].get("instance_builder", {})
            if "restorer" not in builder and builder.get("type") not in ("scene_graph", "flat"):
                raise SettingsError(f"{path} uses no scenes. Leave it out to use the defaults.")
            params = builder.get("restorer", Params({}))
        try:
            return SceneRestorer.from_params(params, serialization_dir=folder)
        except (ConfigurationError, TypeError) as error:
            raise SettingsError(f"{path}: {error}") from error
