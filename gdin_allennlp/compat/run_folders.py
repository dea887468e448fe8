"""Patches for the folder that `allennlp train` and `find-lr` empty and fill."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from functools import partial, wraps
from pathlib import Path
from types import ModuleType
from typing import Any

from filelock import BaseFileLock, FileLock

from gdin_allennlp.compat.patching import lend, patches
from gdin_allennlp.storage.overwriting import check_emptying

_LOCK = "run.lock"
_BEFORE_THE_FIRST_STEP = (
    *(_LOCK, "config.json", "meta.json", "out.log", "out_worker*.log", "log", "vocabulary"),
    *("gdin", "regression.lock", "*.partial"),
)
_locks: dict[Path, BaseFileLock] = {}
"""This process holds the folders of its runs until it ends, so another can tell that they live."""


@patches("allennlp.common.params")
def config_files(module: ModuleType) -> Iterator[None]:
    """jsonnet opens a config and its imports unseen, and reports a slip with a traceback.

    Python now reads them, and `Params.source_files` lists them.
    """
    yield
    from_file = module.Params.from_file.__func__

    def evaluate(files: list[str], name: str, **options: Any) -> str:
        def read(folder: str, relative: str) -> tuple[str, bytes]:
            path = Path(folder, relative)
            files.append(str(path))
            return str(path), path.read_bytes()

        text = read("", name)[1].decode("utf-8-sig", errors="replace")
        try:
            return module.evaluate_snippet(name, text, import_callback=read, **options)
        except RuntimeError as error:
            raise module.ConfigurationError(str(error).strip()) from error

    @wraps(from_file)
    def from_listed_files(cls: Any, *args: Any, **kwargs: Any) -> Any:
        files: list[str] = []
        with lend(module, evaluate_file=partial(evaluate, files)):
            params = from_file(cls, *args, **kwargs)
        params.source_files = files
        return params

    module.Params.source_files = ()
    module.Params.from_file = classmethod(from_listed_files)


@patches("allennlp.training.util")
def emptied_folder(module: ModuleType) -> Iterator[None]:
    """`--force` deletes a run's own inputs if they lie in its folder.

    Without it, a run that failed before it had anything to save would block the corrected one.
    """
    yield
    create = module.create_serialization_dir

    @wraps(create)
    def create_safely(params: Any, serialization_dir: Any, recover: bool, force: bool) -> None:
        folder = Path(serialization_dir).resolve()
        if folder in _locks:
            _locks.pop(folder).release()
        if not recover and folder.is_dir() and (force or _is_false_start(folder)):
            check_emptying(serialization_dir, [*params.source_files, *_texts(params.params)])
            shutil.rmtree(folder)
            folder.mkdir()  # A link to it stays valid.
        create(params, serialization_dir, recover, force and recover)
        _locks[folder] = FileLock(folder / _LOCK, timeout=0)
        with suppress(OSError):  # Another node of this run has it, or the disk has no locks.
            _locks[folder].acquire()

    vars(module)["create_serialization_dir"] = create_safely


def _is_false_start(folder: Path) -> bool:
    """Whether a run of ours ended here with no checkpoint, and nothing else was put beside it."""
    names = {path.name for path in folder.iterdir()}
    is_bare = all(any(fnmatch(name, known) for known in _BEFORE_THE_FIRST_STEP) for name in names)
    if is_bare and names >= {"config.json", "meta.json"}:
        with suppress(OSError), FileLock(folder / _LOCK, timeout=0):
            return True
    return False


def _texts(setting: Any) -> Iterator[str]:
    """Any text in a config may be a path, but for a registered name."""
    if isinstance(setting, str):
        yield setting
    elif isinstance(setting, dict):
        yield from _texts([value for key, value in setting.items() if key != "type"])
    elif isinstance(setting, list):
        for value in setting:
            yield from _texts(value)
