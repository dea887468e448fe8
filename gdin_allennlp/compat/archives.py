"""Patches that make archives complete, and safe to load."""

import hashlib
import json
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any
from unittest import mock

from transformers import AutoConfig, AutoTokenizer

from gdin_allennlp.compat.checkpoints import literal_folder
from gdin_allennlp.compat.patching import patches
from gdin_allennlp.errors import InputError, SettingsError
from gdin_allennlp.storage.files import replaced_when_whole

ARCHIVE_FOLDER = "gdin"
"""The folder of a training run that goes into its archive."""


@patches("allennlp.models.archival")
def carry_our_folder(module: ModuleType) -> Iterator[None]:
    """A config that forgot `include_in_archive` would make an archive without its knowledge.

    A run that dies while archiving would also leave half an archive under the whole one's name.
    """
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
        target = Path(archive_path or serialization_dir)
        target = target / "model.tar.gz" if target.is_dir() else target
        # Weights hardly compress, and gzip's default takes many times as long to find that out.
        quickly = SimpleNamespace(open=partial(tarfile.open, compresslevel=1))
        with (
            literal_folder(module, serialization_dir),
            mock.patch.object(module, "tarfile", quickly),
            replaced_when_whole(target) as path,
        ):
            names = [*(include_in_archive or ()), ARCHIVE_FOLDER]
            archive_model(serialization_dir, weights, path, names)
        module.logger.info("The archive is %s", target)
        return str(target)

    vars(module)["archive_model"] = with_our_folder


def sections(config: Any) -> Iterator[dict[str, Any]]:
    if isinstance(config, dict):
        yield config
    if isinstance(config, dict | list):
        for value in config.values() if isinstance(config, dict) else config:
            yield from sections(value)


def refuse_remote_code(config: Any) -> None:
    if any(section.get("trust_remote_code") for section in sections(config)):
        raise SettingsError(
            'The archive sets "trust_remote_code", which would run code that it names.'
        )


def transformer_copies(config: Any, folder: Path) -> Iterator[tuple[dict[str, Any], Path]]:
    """Each section that names an encoder, and where a run keeps that if it is a local one."""
    for section in sections(config):
        name = section.get("model_name")
        if isinstance(name, str) and section.get("type") not in ("comet", "atomic"):
            key = hashlib.sha256(name.encode()).hexdigest()[:8]
            yield section, folder / ARCHIVE_FOLDER / f"transformer-{key}"


def _copy_local_transformers(run: Path) -> None:
    """Their config and tokenizer. The archive has the weights already."""
    if not (run / ARCHIVE_FOLDER).is_dir():  # Not one of our models.
        return
    for section, copy in transformer_copies(json.loads((run / "config.json").read_text()), run):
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
            refuse_remote_code(config.params)
            for section, copy in transformer_copies(config.params, Path(folder)):
                if copy.is_dir():
                    section["model_name"] = str(copy)
                    if in_model and section.get("type", "").startswith("pretrained_transformer"):
                        section["load_weights"] = False
            return load(config, *args)

        return load_adapted

    vars(module)["_load_dataset_readers"] = adapted(module._load_dataset_readers, in_model=False)
    vars(module)["_load_model"] = adapted(module._load_model, in_model=True)


@patches("allennlp.models.archival")
def contained_extraction(module: ModuleType) -> Iterator[None]:
    """AllenNLP lets a member such as "../x" out of the folder that it extracts to.

    It also runs the archive's config as jsonnet, whose `importstr` reads any file.
    """
    yield

    @contextmanager
    def extracted_archive(resolved_archive_file: str | Path, cleanup: bool = True) -> Iterator[str]:
        folder = tempfile.mkdtemp()
        try:
            try:
                with tarfile.open(resolved_archive_file, "r:gz") as archive:
                    archive.extractall(folder, filter="data")
                if (config := Path(folder) / module.CONFIG_NAME).exists():
                    json.loads(config.read_bytes())
            except (tarfile.TarError, EOFError, zlib.error, ValueError) as error:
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
