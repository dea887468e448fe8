"""Patches that let `--recover` go on after a kill or a full disk, whenever it came."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

from gdin_allennlp.compat.patching import lend, patches
from gdin_allennlp.storage.files import replaced_when_whole

_save = torch.save


def _save_whole(state: Any, path: str) -> None:
    with replaced_when_whole(path) as partial, partial.open("wb") as stream:
        try:
            _save(state, stream)
        except RuntimeError as error:  # torch hides the disk's error behind one of its own.
            raise (error.__context__ or error) from None


@contextmanager
def literal_folder(module: ModuleType, folder: str) -> Iterator[None]:
    """AllenNLP takes a run's folder, such as "run[1]", for part of a glob pattern."""

    def find(pattern: str) -> list[str]:
        return glob.glob(glob.escape(str(folder)) + pattern.removeprefix(str(folder)))

    with lend(module, glob=SimpleNamespace(glob=find, iglob=find)):
        yield


@patches("allennlp.training.checkpointer")
def whole_checkpoints(module: ModuleType) -> Iterator[None]:
    """AllenNLP would resume from a file that is half written, or from one of a pair."""
    yield
    checkpointer = module.Checkpointer
    find_all, remove = checkpointer._find_all_checkpoints, checkpointer._remove_checkpoint
    load = checkpointer.load_checkpoint

    def find_in_any_folder(self: Any) -> Any:
        with literal_folder(module, self._serialization_dir):
            return find_all(self)

    def remove_in_any_folder(self: Any, *point: int) -> None:
        with literal_folder(module, self._serialization_dir):
            remove(self, *point)

    @wraps(load)
    def load_a_whole_pair(self: Any) -> Any:
        for point in self._find_all_checkpoints():
            if not os.path.exists(self._training_state_path(*point)):
                Path(self._model_state_path(*point)).unlink(missing_ok=True)
        for partial in Path(self._serialization_dir).glob("*.partial"):
            if partial.is_file() and self._is_primary:  # The others must not take what it writes.
                partial.unlink(missing_ok=True)
        return load(self)

    checkpointer._find_all_checkpoints = find_in_any_folder
    checkpointer._remove_checkpoint = remove_in_any_folder
    checkpointer.load_checkpoint = load_a_whole_pair
    checkpointer.save_checkpoint = lend(torch, save=_save_whole)(checkpointer.save_checkpoint)


@patches("allennlp.training.gradient_descent_trainer")
def best_weights(module: ModuleType) -> Iterator[None]:
    """An epoch's checkpoint is saved before best.th, so a kill between them lost the best epoch."""
    yield
    trainer = module.GradientDescentTrainer
    restore = trainer._maybe_restore_checkpoint

    def restore_with_best(self: Any) -> None:
        restore(self)
        ends_an_epoch = not self._start_after_batches_in_epoch_completed
        is_plain = not (self._moving_average or getattr(self._ddp_wrapped_model, "is_sharded", 0))
        if self._start_after_epochs_completed and self._serialization_dir and is_plain:
            best = os.path.join(self._serialization_dir, "best.th")
            if ends_an_epoch and self._metric_tracker.is_best_so_far() and self._primary:
                self._save_model_state(best)

    trainer._maybe_restore_checkpoint = restore_with_best
    trainer._save_model_state = lend(torch, save=_save_whole)(trainer._save_model_state)
