"""The settings in a config, an archive or a run's folder."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.common.file_utils import cached_path
from allennlp.common.plugins import discover_plugins
from allennlp.common.util import import_module_and_submodules, push_python_path
from allennlp.models import archival

from gdin_allennlp.compat.archives import refuse_remote_code, sections
from gdin_allennlp.errors import SettingsError
from gdin_allennlp.formats.columns import ColumnMap
from gdin_allennlp.scenes import SceneRestorer
from gdin_allennlp.schema import Json
from gdin_allennlp.storage import pins
from gdin_allennlp.storage.archive import mark_or_check_version
from gdin_allennlp.storage.files import suffix


@contextmanager
def open_settings(path: str) -> Iterator[tuple[Json, str | None]]:
    """The config, and for a trained model the folder of the files that it carries."""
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
            if folder:
                config = archival.Params.from_file(Path(folder) / archival.CONFIG_NAME).params
            else:
                config = Params.from_file(local).params
        except ConfigurationError as error:
            raise SettingsError(str(error)) from error
        if folder:
            refuse_remote_code(config)
            mark_or_check_version(folder)
        try:
            with pins.kept_in(folder):
                yield config, folder
        except ConfigurationError as error:
            raise SettingsError(f"{path}: {error}") from error


def restorers(config: Json, folder: str | None) -> Iterator[SceneRestorer]:
    """Those of a training config, or the one that a file of a restorer's settings describes."""
    owners: list[Any] = [{"restorer": config}]
    if "dataset_reader" in config:
        readers = [config["dataset_reader"], config.get("validation_dataset_reader")]
        parts = [s.get(key) for s in sections(readers) for key in ("instance_builder", "tokenizer")]
        owners = [
            part
            for part in parts
            if isinstance(part, dict)
            and ("restorer" in part or part.get("type") in ("scene_graph", "flat", "scene"))
        ]
    for owner in owners:
        params = Params(owner.get("restorer") or {}).duplicate()
        try:
            yield SceneRestorer.from_params(params, serialization_dir=folder)
        except TypeError as error:  # A setting of the wrong type.
            raise ConfigurationError(str(error)) from error


def load_restorer(path: str) -> tuple[SceneRestorer, ColumnMap]:
    """How that config or model restores scenes, and the columns that it reads."""
    with open_settings(path) as (config, folder):
        restorer = next(restorers(config, folder), None)
    if restorer is None:
        raise SettingsError(f"{path} uses no scenes. Leave it out to use the defaults.")
    reader = config.get("dataset_reader", {})
    return restorer, ColumnMap(reader.get("columns"), reader.get("labels"), folder is None)
