"""Patches to the `allennlp` command: starting in any folder and home, and short errors."""

import atexit
import os
import pkgutil
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import wraps
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from gdin_allennlp.compat.patching import lend, patches
from gdin_allennlp.errors import GdinError

# Loader workers and distributed processes report an error as the text of its traceback.
_OURS_IN_A_TRACEBACK = re.compile(r"^ *gdin_allennlp\.errors\.\w+: (.*)", re.MULTILINE | re.DOTALL)


@patches("allennlp.common.plugins")
def plugin_discovery(module: ModuleType) -> Iterator[None]:
    """AllenNLP finds plugins only through a file in the current or the home folder.

    It imports itself and its default plugins with the current folder first on the path, where a
    user's `datasets.py` would be taken for the library.
    """
    yield
    vars(module)["DEFAULT_PLUGINS"] = (*module.DEFAULT_PLUGINS, "gdin_allennlp.plugin")
    util = sys.modules["allennlp.common.util"]

    def import_installed(name: str, **options: Any) -> None:
        path = [folder for folder in sys.path if Path(folder).absolute() != Path.cwd()]
        # The libraries may be installed right here, as `pip install --target` does.
        path = sys.path if Path("allennlp").is_dir() else path
        with lend(sys, path=path), lend(util, push_python_path=nullcontext):
            util.import_module_and_submodules(name, **options)

    vars(module)["import_module_and_submodules"] = import_installed


@patches("allennlp.common.util")
def submodule_walk(module: ModuleType) -> Iterator[None]:
    """To look inside `allennlp.data`, AllenNLP imports plain `data`, which may be a user's file."""
    yield
    vars(module)["pkgutil"] = SimpleNamespace(walk_packages=pkgutil.iter_modules)


@patches("allennlp.common.file_utils")
def download_folder(module: ModuleType) -> Iterator[None]:
    """Even a local file is not opened unless a folder for downloads can be made in the home."""
    yield
    try:
        os.makedirs(os.path.expanduser(module.CACHE_DIRECTORY), exist_ok=True)
    except OSError:
        vars(module)["CACHE_DIRECTORY"] = tempfile.mkdtemp()
        atexit.register(shutil.rmtree, module.CACHE_DIRECTORY, ignore_errors=True)


def _with_short_errors(command: Callable[..., None], *kinds: type) -> Callable[..., None]:
    @wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        try:
            command(*args, **kwargs)
        except Exception as error:
            from_worker = _OURS_IN_A_TRACEBACK.search(str(error))
            if os.environ.get("ALLENNLP_DEBUG") or not (from_worker or isinstance(error, kinds)):
                raise
            sys.exit(f"error: {from_worker[1].strip() if from_worker else error}")

    return run


@patches("allennlp.commands")
def short_input_errors(module: ModuleType) -> Iterator[None]:
    """A mistake in a user's file needs its message, not a traceback."""
    yield
    # `python -m allennlp` never imports its `__main__`, so the next patch does not see it.
    script = getattr(getattr(sys.modules["__main__"], "__spec__", None), "name", None)
    usage = _usage_errors() if script == "allennlp.__main__" else ()
    vars(module)["main"] = _with_short_errors(module.main, GdinError, *usage)


@patches("allennlp.__main__")
def short_usage_errors(module: ModuleType) -> Iterator[None]:
    """So does a mistyped setting or path. Programs that call `main` still get the exception."""
    yield
    vars(module)["run"] = _with_short_errors(module.run, *_usage_errors())


def _usage_errors() -> tuple[type, ...]:
    from allennlp.common.checks import ConfigurationError

    return ConfigurationError, OSError
