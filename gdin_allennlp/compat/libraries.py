"""Patches for what torch and other libraries have removed or changed since 2022."""

import importlib.resources
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

import huggingface_hub
import torch

from gdin_allennlp.compat.patching import lend, patches
from gdin_allennlp.errors import MissingResourceError


@contextmanager
def _lend_modules(modules: dict[str, ModuleType]) -> Iterator[None]:
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name in modules:
            del sys.modules[name]


@patches("allennlp.common.push_to_hf")
def hub_git_client(module: ModuleType) -> Iterator[None]:
    """huggingface_hub dropped its git client, which `allennlp` imports for every command."""
    with lend(huggingface_hub, HfFolder=None, Repository=None):
        yield

    def push_to_hf(*args: Any, **kwargs: Any) -> NoReturn:
        raise MissingResourceError(
            "push-to-hf needs a client that huggingface_hub has removed. Use `hf upload` instead."
        )

    vars(module)["push_to_hf"] = push_to_hf


class _AdamW(torch.optim.AdamW):
    """torch's AdamW with transformers' `correct_bias` switch."""

    def __init__(self, params: Iterable[Any], correct_bias: bool = True, **kwargs: Any) -> None:
        super().__init__(params, **kwargs)
        self.defaults["correct_bias"] = correct_bias

    def _init_group(self, group: dict[str, Any], *lists: Any) -> Any:
        result = super()._init_group(group, *lists)
        if not group.get("correct_bias", self.defaults["correct_bias"]):
            # The correction, 1 - beta ** step, is exactly 1 after this many steps.
            for step in lists[-1]:
                step.fill_(1e9)
        return result


@patches("allennlp.training.optimizers")
def transformers_adamw(module: ModuleType) -> Iterator[None]:
    """transformers dropped `AdamW`, the base class of the `huggingface_adamw` optimizer."""
    # Importing from transformers replaces its entry in `sys.modules`, so look it up afterwards.
    importlib.import_module("transformers.optimization")
    with lend(sys.modules["transformers"], AdamW=_AdamW):
        yield


class _AbsentTorchvision(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise MissingResourceError("AllenNLP's vision modules need torchvision. Install it.")


@patches(
    "allennlp.data.image_loader",
    "allennlp.modules.vision.grid_embedder",
    "allennlp.modules.vision.region_detector",
)
def optional_torchvision(module: ModuleType) -> Iterator[None]:
    """Three modules that `allennlp` always imports need torchvision, and text models do not."""
    stand_ins: dict[str, ModuleType] = {}
    if "torchvision" not in sys.modules and importlib.util.find_spec("torchvision") is None:
        names = ("torchvision", "torchvision.ops", "torchvision.ops.boxes")
        stand_ins = {name: _AbsentTorchvision(name) for name in names}
        vars(stand_ins["torchvision"])["ops"] = stand_ins["torchvision.ops"]
        vars(stand_ins["torchvision.ops"])["boxes"] = stand_ins["torchvision.ops.boxes"]
    with _lend_modules(stand_ins):
        yield


@patches("allennlp.training.learning_rate_schedulers.pytorch_lr_schedulers")
def plateau_verbose(module: ModuleType) -> Iterator[None]:
    """torch's `ReduceLROnPlateau` no longer takes `verbose`."""
    yield
    scheduler = module.ReduceOnPlateauLearningRateScheduler
    initialize, plateau = scheduler.__init__, torch.optim.lr_scheduler.ReduceLROnPlateau

    def without_verbose(verbose: bool, **kwargs: Any) -> Any:
        return plateau(**kwargs)

    tolerant = lend(torch.optim.lr_scheduler, ReduceLROnPlateau=without_verbose)
    scheduler.__init__ = tolerant(initialize)


@patches("allennlp.training.checkpointer")
def trainer_state(module: ModuleType) -> Iterator[None]:
    """`torch.load` now reads only tensors, but a run's own checkpoint holds its schedulers too.

    Archives are loaded elsewhere, and as weights only.
    """
    yield
    trusting = lend(torch, load=partial(torch.load, weights_only=False))
    module.Checkpointer.load_checkpoint = trusting(module.Checkpointer.load_checkpoint)


@patches("allennlp.training.gradient_descent_trainer", "allennlp.training.util")
def sparse_gradient_clipping(module: ModuleType) -> Iterator[None]:
    """torch's `clip_grad_norm_` no longer takes the norm of a sparse gradient."""
    yield

    def clip_grad_norm_(parameters: list[torch.Tensor], max_norm: float) -> torch.Tensor:
        gradients = [p.grad for p in parameters if p.grad is not None]
        values = [g.coalesce().values() if g.is_sparse else g for g in gradients]
        norm = torch.nn.utils.get_total_norm(values)
        torch.nn.utils.clip_grads_with_norm_(parameters, max_norm, norm)
        return norm

    vars(module)["clip_grad_norm_"] = clip_grad_norm_


@patches("allennlp.training.gradient_descent_trainer")
def mixed_precision(module: ModuleType) -> Iterator[None]:
    """torch warns about `torch.cuda.amp` on every batch, even where it is switched off."""
    yield

    def autocast(use_amp: bool) -> AbstractContextManager[Any]:
        return torch.autocast("cuda") if use_amp else nullcontext()

    scaler = partial(torch.amp.GradScaler, "cuda")
    vars(module)["amp"] = SimpleNamespace(autocast=autocast, GradScaler=scaler)


@patches("allennlp.nn.util")
def tiny_bf16(module: ModuleType) -> Iterator[None]:
    """AllenNLP's masked means and softmaxes refuse bf16, which has the range of fp32."""
    yield
    tiny = module.tiny_value_of_dtype

    def tiny_value_of_dtype(dtype: torch.dtype) -> float:
        return tiny(torch.float if dtype == torch.bfloat16 else dtype)

    vars(module)["tiny_value_of_dtype"] = tiny_value_of_dtype


@patches("allennlp_models.rc.tools.narrativeqa")
def rouge_import(module: ModuleType) -> Iterator[None]:
    """Every command imports this module. It downloads NLTK data, and needs `pkg_resources`."""

    def resource_filename(anchor: str, name: str) -> str:
        return str(importlib.resources.files(anchor.partition(".")[0]) / name)

    stand_in = ModuleType("pkg_resources")
    vars(stand_in)["resource_filename"] = resource_filename
    stand_ins = {} if "pkg_resources" in sys.modules else {"pkg_resources": stand_in}
    with (
        _lend_modules(stand_ins),
        lend(importlib.import_module("nltk"), download=lambda *a, **k: True),
    ):
        yield
