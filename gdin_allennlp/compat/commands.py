"""Patches to the `allennlp` command: finding the plugin, short errors, and `predict`'s files."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import wraps
from types import ModuleType
from typing import Any

from gdin_allennlp.compat.patching import patches
from gdin_allennlp.errors import GdinError
from gdin_allennlp.files import write_whole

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


@patches("allennlp.commands.predict")
def predictor_reads_its_input(module: ModuleType) -> Iterator[None]:
    """`predict` hides the file and line from a predictor, and empties its output first.

    A predictor with a `read_inputs(path)` method now reads the file itself, with or without
    `--use-dataset-reader`, and its output is replaced only when complete. Its `report()`, if it
    has one, is called at the end.
    """
    yield

    class PredictManager(module._PredictManager):  # type: ignore[name-defined]
        def __init__(
            self, predictor: Any, input_file: str, output_file: str | None, *options: Any
        ) -> None:
            self._reads_inputs = hasattr(predictor, "read_inputs")
            self._output_path = output_file if self._reads_inputs else None
            stock_output = None if self._reads_inputs else output_file
            super().__init__(predictor, input_file, stock_output, *options)

        def _get_json_data(self) -> Iterator[dict[str, Any]]:
            if self._reads_inputs:
                return self._predictor.read_inputs(self._input_file)
            return super()._get_json_data()

        def run(self) -> None:
            if not self._reads_inputs:
                return super().run()
            self._dataset_reader = None
            path = self._output_path
            with write_whole(path) if path else nullcontext() as self._output_file:
                super().run()
            getattr(self._predictor, "report", lambda: None)()

    vars(module)["_PredictManager"] = PredictManager
