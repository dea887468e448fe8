"""Patches that keep a data loader from waiting for ever on its workers."""

import queue as queues
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial, wraps
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

from gdin_allennlp.compat.patching import lend, patches
from gdin_allennlp.errors import GdinError

_LOADER = "allennlp.data.data_loaders.multiprocess_data_loader"
_SECONDS_BETWEEN_CHECKS = 2


@patches(_LOADER)
def one_thread_in_a_worker(module: ModuleType) -> Iterator[None]:
    """A forked worker waits for torch's threads, which the fork left behind in its parent."""
    yield
    loader = module.MultiProcessDataLoader

    def with_one_thread(work: Callable[..., None]) -> Callable[..., None]:
        @wraps(work)
        def work_alone(*args: Any) -> None:
            torch.set_num_threads(1)
            work(*args)

        return work_alone

    loader._instance_worker = with_one_thread(loader._instance_worker)
    loader._batch_worker = with_one_thread(loader._batch_worker)


@patches(_LOADER)
def watched_workers(module: ModuleType) -> Iterator[None]:
    """The loader does not notice a worker that was killed, as for lack of memory.

    Python also refuses to hand a lock made for forking to a spawned worker.
    """
    yield
    loader = module.MultiProcessDataLoader

    def watched(start_workers: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(start_workers)
        def start(self: Any, queue: Any, context: Any) -> Any:
            with lend(module.mp, RLock=context.RLock):
                workers, pipes = start_workers(self, queue, context)
            queue.get = partial(_get_from_living, queue.get, workers)
            return workers, [SimpleNamespace(send=partial(_send_to_living, p)) for p in pipes]

        return start

    loader._start_instance_workers = watched(loader._start_instance_workers)
    loader._start_batch_workers = watched(loader._start_batch_workers)


def _get_from_living(get: Callable[..., Any], workers: list[Any]) -> Any:
    while True:
        with suppress(queues.Empty):
            return get(timeout=_SECONDS_BETWEEN_CHECKS)
        for worker in workers:
            if worker.exitcode:
                raise GdinError(
                    f"A loader worker died with the exit code {worker.exitcode}. If it ran out of "
                    'memory, lower "num_workers".'
                )


def _send_to_living(pipe: Any, message: str) -> None:
    with suppress(BrokenPipeError):
        pipe.send(message)
