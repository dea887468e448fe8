"""Patches that make several processes lose no record when their shards are uneven.

They apply to models that say `counts_every_record`: those whose `forward` never waits for another
process, and whose `validation_totals()` gives the sum of the records' losses and their number.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import wraps
from itertools import chain, islice, repeat
from types import ModuleType
from typing import Any

import torch

from gdin_allennlp.compat.patching import lend, patches
from gdin_allennlp.errors import InputError


class _EvenLoader:
    """As many batches as the largest shard has. A smaller one repeats some, as torch's do."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader
        lengths: list[Any] = [None] * torch.distributed.get_world_size()
        torch.distributed.all_gather_object(lengths, len(loader))
        if not min(lengths):
            raise InputError(f"There are too few training records for {len(lengths)} processes.")
        self._length = max(lengths)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        return islice(chain.from_iterable(repeat(self._loader)), self._length)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)


@patches("allennlp.training.gradient_descent_trainer")
def uneven_shards(module: ModuleType) -> Iterator[None]:
    """AllenNLP ends an epoch, and validation, when the smallest shard does.

    Each process would also plan its learning rate by its own shard, and their weights would part.
    """
    yield
    trainer = module.GradientDescentTrainer
    build, validate = trainer.from_partial_objects.__func__, trainer._validation_loss

    @wraps(build)
    def build_evenly(cls: Any, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("distributed") and getattr(kwargs.get("model"), "counts_every_record", False):
            with suppress(TypeError):  # A lazy loader has no length.
                kwargs["data_loader"] = _EvenLoader(kwargs["data_loader"])
        return build(cls, *args, **kwargs)

    def validate_alone(self: Any, epoch: int) -> Any:
        wrapped = self._ddp_wrapped_model
        if not getattr(self.model, "counts_every_record", False) or (
            wrapped and wrapped.is_sharded
        ):
            return validate(self, epoch)
        with lend(self, _distributed=False, _ddp_wrapped_model=None):
            _, penalty, batches = validate(self, epoch)
        # The mean of the batches' means would depend on how records fell into batches.
        loss, records = self.model.validation_totals()
        return loss, penalty and penalty * records / batches, records

    trainer.from_partial_objects = classmethod(build_evenly)
    trainer._validation_loss = validate_alone


@patches("allennlp.training.checkpointer")
def timed_checkpoints(module: ModuleType) -> Iterator[None]:
    """Processes cannot agree on the time, so AllenNLP refuses to start. Epochs are still saved."""
    yield
    initialize = module.Checkpointer.__init__

    @wraps(initialize)
    def initialize_untimed(self: Any, *args: Any, **kwargs: Any) -> None:
        if module.is_distributed():
            kwargs.pop("save_every_num_seconds", None)
        initialize(self, *args, **kwargs)

    module.Checkpointer.__init__ = initialize_untimed


@patches("allennlp.commands.train")
def whole_test_set(module: ModuleType) -> Iterator[None]:
    """Only the primary process evaluates on test, on its own shard, and waits for the others.

    The processes now part after training, and the primary one reads the whole test set.
    """
    yield
    run, finish = module.TrainModel.run, module.TrainModel.finish

    def tests_alone(self: Any) -> bool:
        wrapped = getattr(self.trainer, "_ddp_wrapped_model", None)
        can_part = wrapped is not None and not wrapped.is_sharded
        return can_part and self.evaluate_on_test and hasattr(self.evaluation_data_loader, "reader")

    @wraps(run)
    def run_and_part(self: Any) -> Any:
        metrics = run(self)
        if tests_alone(self):
            torch.distributed.barrier()
            torch.distributed.destroy_process_group()
        return metrics

    @wraps(finish)
    def finish_on_all_records(self: Any, metrics: Any) -> None:
        if tests_alone(self):
            loader = self.evaluation_data_loader
            loader.reader._set_distributed_info(None)
            loader._instances = None
        finish(self, metrics)

    module.TrainModel.run, module.TrainModel.finish = run_and_part, finish_on_all_records
