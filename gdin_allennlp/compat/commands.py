"""Patches to the `allennlp` command: finding the plugin, and short errors."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from functools import wraps
from types import ModuleType
from typing import Any

from gdin_allennlp.compat.patching import patches
from gdin_allennlp.errors import GdinError

# Loader workers and distributed processes report an error as the text of its traceback.
_OURS_IN_A_TRACEBACK = re.compile(r"^ *gdin_allennlp\.errors\.\w+: (.*)", re.MULTILINE | re.DOTALL)


@patches("allennlp.common.plugins")
def plugin_discovery(module: ModuleType) -> Iterator[None]:
    """AllenNLP finds plugins only through a file in the current or the home folder."""
    yield
    vars(module)["DEFAULT_PLUGINS"] = (*module.DEFAULT_PLUGINS, "gdin_allennlp.plugin")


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
