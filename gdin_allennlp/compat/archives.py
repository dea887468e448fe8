"""Patches that make archives complete, and safe to load."""

import glob
import hashlib
import json
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any
from unittest import mock

from transformers import AutoConfig, AutoTokenizer

from gdin_allennlp.compat.patching import patches
from gdin_allennlp.errors import InputError, SettingsError

ARCHIVE_FOLDER = "gdin"
"""The folder of a training run that goes into its archive."""


@patches("allennlp.models.archival")
def carry_our_folder(module: ModuleType) -> Iterator[None]:
    """A config that forgot `include_in_archive` would make an archive without its knowledge."""
    yield
    archive_model = module.archive_model

    @wraps(archive_model)
    def with_our_folder(
        serialization_dir: str,
        weights: str = module._DEFAULT_WEIGHTS,
        archive_path: str | None = None,
        include_in_archive: list[str] | None = None,
    ) -> str:
        _copy_local_transformers(Path(serialization_dir))
        with _literal_folder(module, serialization_dir):
            names = [*(include_in_archive or ()), ARCHIVE_FOLDER]
            return archive_model(serialization_dir, weights, archive_path, names)

    vars(module)["archive_model"] = with_our_folder


def _sections(config: Any) -> Iterator[dict[str, Any]]:
    if isinstance(config, dict):
        yield config
    if isinstance(config, dict | list):
        for value in config.values() if isinstance(config, dict) else config:
            yield from _sections(value)


def _transformer_copies(config: Any, folder: Path) -> Iterator[tuple[dict[str, Any], Path]]:
    """Each section that names an encoder, and where a run keeps that if it is a local one."""
    for section in _sections(config):
        name = section.get("model_name")
        if isinstance(name, str) and section.get("type") not in ("comet", "atomic"):
            key = hashlib.sha256(name.encode()).hexdigest()[:8]
            yield section, folder / ARCHIVE_FOLDER / f"transformer-{key}"


def _copy_local_transformers(run: Path) -> None:
    """Their config and tokenizer. The archive has the weights already."""
    if not (run / ARCHIVE_FOLDER).is_dir():  # Not one of our models.
        return
    for section, copy in _transformer_copies(json.loads((run / "config.json").read_text()), run):
        if Path(section["model_name"]).is_dir() and not copy.exists():
            for auto in (AutoConfig, AutoTokenizer):
                auto.from_pretrained(section["model_name"]).save_pretrained(copy)


@patches("allennlp.models.archival")
def archived_config(module: ModuleType) -> Iterator[None]:
    """An archive's config may name folders that are gone, or ask to run code from the hub."""
    yield

    def adapted(load: Callable[..., Any], in_model: bool) -> Callable[..., Any]:
        def load_adapted(config: Any, *args: Any) -> Any:
            folder = args[1] if in_model else args[0]
            if any(section.get("trust_remote_code") for section in _sections(config.params)):
                raise SettingsError(
                    'The archive sets "trust_remote_code", which would run code that it names.'
                )
            for section, copy in _transformer_copies(config.params, Path(folder)):
                if copy.is_dir():
                    section["model_name"] = str(copy)
                    if in_model and section.get("type", "").startswith("pretrained_transformer"):
                        section["load_weights"] = False
            return load(config, *args)

        return load_adapted

    vars(module)["_load_dataset_readers"] = adapted(module._load_dataset_readers, in_model=False)
    vars(module)["_load_model"] = adapted(module._load_model, in_model=True)


@patches("allennlp.training.checkpointer")
def checkpoints_in_any_folder(module: ModuleType) -> Iterator[None]:
    """Training into a folder like "run[1]" would fail after its first epoch."""
    yield
    find_all = module.Checkpointer._find_all_checkpoints

    def find_in_literal_folder(self: Any) -> Any:
        with _literal_folder(module, self._serialization_dir):
            return find_all(self)

    module.Checkpointer._find_all_checkpoints = find_in_literal_folder


@contextmanager
def _literal_folder(module: ModuleType, folder: str) -> Iterator[None]:
    """AllenNLP takes the run's folder for part of a glob pattern."""

    def find(pattern: str) -> list[str]:
        return glob.glob(glob.escape(str(folder)) + pattern.removeprefix(str(folder)))

    with mock.patch.object(module, "glob", SimpleNamespace(glob=find, iglob=find)):
        yield


@patches("allennlp.models.archival")
def contained_extraction(module: ModuleType) -> Iterator[None]:
    """AllenNLP lets a member such as "../x" out of the folder that it extracts to."""
    yield

    @contextmanager
    def extracted_archive(resolved_archive_file: str | Path, cleanup: bool = True) -> Iterator[str]:
        folder = tempfile.mkdtemp()
        try:
            try:
                with tarfile.open(resolved_archive_file, "r:gz") as archive:
                    archive.extractall(folder, filter="data")
            except (tarfile.TarError, EOFError, zlib.error) as error:
                cleanup = True
                message = f"{resolved_archive_file}: not a usable model archive ({error})."
                raise InputError(message) from error
            yield folder
        finally:
            if cleanup:
                shutil.rmtree(folder, ignore_errors=True)

    vars(module)["extracted_archive"] = extracted_archive


@patches("allennlp.common.registrable")
def dotted_types(module: ModuleType) -> Iterator[None]:
    """AllenNLP calls whatever a config's dotted `type` names, even `os.mkdir`."""
    yield
    resolve = module.Registrable.resolve_class_name.__func__

    @wraps(resolve)
    def resolve_subclass(cls: Any, name: str) -> Any:
        found, constructor = resolve(cls, name)
        if name not in cls._registry[cls] and not (
            isinstance(found, type) and issubclass(found, cls)
        ):
            raise module.ConfigurationError(f"{name} is not a subclass of {cls.__name__}.")
        return found, constructor

    module.Registrable.resolve_class_name = classmethod(resolve_subclass)
