"""Patches for what torch, transformers and others have removed or changed since 2022.

With AllenNLP's own pins, only the last is applied.
"""

import importlib.resources
import importlib.util
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial, wraps
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn
from unittest import mock

import huggingface_hub
import torch

from gdin_allennlp.compat.patching import patches
from gdin_allennlp.compat.versions import FULL_PRECISION, PINNED
from gdin_allennlp.errors import MissingResourceError

_todays = partial(patches, when=not PINNED)


@contextmanager
def _lend_modules(modules: dict[str, ModuleType]) -> Iterator[None]:
    # `mock.patch.dict` would also forget every real module that is imported meanwhile.
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name in modules:
            del sys.modules[name]


@_todays("allennlp.common.push_to_hf")
def hub_git_client(module: ModuleType) -> Iterator[None]:
    """huggingface_hub dropped its git client, which `allennlp` imports for every command."""
    with mock.patch.dict(vars(huggingface_hub), HfFolder=None, Repository=None):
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


@_todays("allennlp.training.optimizers")
def transformers_adamw(module: ModuleType) -> Iterator[None]:
    """transformers dropped `AdamW`, the base class of the `huggingface_adamw` optimizer."""
    # Importing from transformers replaces its entry in `sys.modules`, so look it up afterwards.
    importlib.import_module("transformers.optimization")
    with mock.patch.dict(vars(sys.modules["transformers"]), AdamW=_AdamW):
        yield


class _AbsentTorchvision(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise MissingResourceError("AllenNLP's vision modules need torchvision. Install it.")


@_todays(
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


@_todays("allennlp.common.cached_transformers")
def tokenizer_interface(module: ModuleType) -> Iterator[None]:
    """Tokenizers lost two methods that AllenNLP calls, and refuse `add_special_tokens`."""
    yield
    get_tokenizer = module.get_tokenizer

    @wraps(get_tokenizer)
    def get_with_old_methods(model_name: str, **kwargs: Any) -> Any:
        kwargs.pop("add_special_tokens", None)
        tokenizer = get_tokenizer(model_name, **kwargs)
        # On the class, not the instance, so that the tokenizer can still be pickled.
        for method in (encode_plus, build_inputs_with_special_tokens):
            if not hasattr(type(tokenizer), method.__name__):
                setattr(type(tokenizer), method.__name__, method)
        return tokenizer

    vars(module)["get_tokenizer"] = get_with_old_methods


@_todays("allennlp.common.cached_transformers")
def full_precision_weights(module: ModuleType) -> Iterator[None]:
    """transformers now loads a checkpoint at the precision that it was saved in.

    In half precision, most of fine-tuning's updates round to nothing.
    """
    yield
    vars(module)["get"] = wraps(module.get)(partial(module.get, **FULL_PRECISION))


@_todays("allennlp.modules.token_embedders.pretrained_transformer_embedder")
def gradient_checkpointing(module: ModuleType) -> Iterator[None]:
    """The option sets a flag in the model's config, which transformers no longer reads."""
    yield
    initialize = module.PretrainedTransformerEmbedder.__init__

    @wraps(initialize)
    def with_checkpointing(self: Any, *args: Any, **kwargs: Any) -> None:
        initialize(self, *args, **kwargs)
        if kwargs.get("gradient_checkpointing"):
            model = self.transformer_model  # The method has a new name in later releases.
            enable = getattr(model, "activation_checkpointing_enable", None)
            (enable or model.gradient_checkpointing_enable)({"use_reentrant": False})

    module.PretrainedTransformerEmbedder.__init__ = with_checkpointing


def encode_plus(tokenizer: Any, *args: Any, **kwargs: Any) -> Any:
    return tokenizer(*args, **kwargs)


def build_inputs_with_special_tokens(tokenizer: Any, token_ids: list[int]) -> list[int]:
    sample = tokenizer("a", return_special_tokens_mask=True)
    special = sample["special_tokens_mask"]
    start, end = special.index(0), len(special) - special[::-1].index(0)
    return sample["input_ids"][:start] + token_ids + sample["input_ids"][end:]


@_todays("allennlp.training.learning_rate_schedulers.pytorch_lr_schedulers")
def plateau_verbose(module: ModuleType) -> Iterator[None]:
    """torch's `ReduceLROnPlateau` no longer takes `verbose`."""
    yield
    scheduler = module.ReduceOnPlateauLearningRateScheduler
    initialize, plateau = scheduler.__init__, torch.optim.lr_scheduler.ReduceLROnPlateau

    def without_verbose(verbose: bool, **kwargs: Any) -> Any:
        return plateau(**kwargs)

    lend = mock.patch.object(torch.optim.lr_scheduler, "ReduceLROnPlateau", without_verbose)
    scheduler.__init__ = lend(initialize)


@_todays("allennlp.training.checkpointer")
def trainer_state(module: ModuleType) -> Iterator[None]:
    """`torch.load` now reads only tensors, but a run's own checkpoint holds its schedulers too.

    Archives are loaded elsewhere, and keep the safe default.
    """
    yield
    lend = mock.patch.object(torch, "load", partial(torch.load, weights_only=False))
    module.Checkpointer.load_checkpoint = lend(module.Checkpointer.load_checkpoint)


@_todays("allennlp.training.gradient_descent_trainer", "allennlp.training.util")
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


@_todays("allennlp.training.gradient_descent_trainer")
def bfloat16(module: ModuleType) -> Iterator[None]:
    """`use_amp` means fp16 on a GPU, by a call that torch warns about on every batch.

    It now means bf16 on any GPU or CPU that has it, fp16 on other GPUs and nothing on other CPUs.
    """
    yield
    initialize = module.GradientDescentTrainer.__init__

    @wraps(initialize)
    def choose_precision(self: Any, *args: Any, use_amp: bool = False, **kwargs: Any) -> None:
        fp16 = use_amp and torch.cuda.is_available() and not torch.cuda.is_bf16_supported(False)
        initialize(self, *args, use_amp=fp16, **kwargs)
        device = self.cuda_device.type
        if use_amp and not fp16 and (device == "cuda" or torch.cpu._is_avx512_bf16_supported()):
            self._use_amp = device

    def autocast(use_amp: bool | str) -> AbstractContextManager[Any]:
        if isinstance(use_amp, str):
            return torch.autocast(use_amp, torch.bfloat16)
        return torch.autocast("cuda") if use_amp else nullcontext()

    module.GradientDescentTrainer.__init__ = choose_precision
    scaler = partial(torch.amp.GradScaler, "cuda")
    vars(module)["amp"] = SimpleNamespace(autocast=autocast, GradScaler=scaler)


@_todays("allennlp.data.data_loaders.multiprocess_data_loader")
def spawned_workers(module: ModuleType) -> Iterator[None]:
    """Python refuses to hand a lock made for forking to a spawned worker."""
    yield
    loader = module.MultiProcessDataLoader

    def with_own_lock(start_workers: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(start_workers)
        def start(self: Any, queue: Any, context: Any) -> Any:
            with mock.patch.object(module.mp, "RLock", context.RLock):
                return start_workers(self, queue, context)

        return start

    loader._start_instance_workers = with_own_lock(loader._start_instance_workers)
    loader._start_batch_workers = with_own_lock(loader._start_batch_workers)


@patches("allennlp_models.rc.tools.narrativeqa")
def rouge_import(module: ModuleType) -> Iterator[None]:
    """Every command imports this module. It downloads NLTK data, and needs `pkg_resources`."""

    def resource_filename(anchor: str, name: str) -> str:
        return str(importlib.resources.files(anchor.partition(".")[0]) / name)

    stand_in = ModuleType("pkg_resources")
    vars(stand_in)["resource_filename"] = resource_filename
    stand_ins = {} if "pkg_resources" in sys.modules else {"pkg_resources": stand_in}
    with _lend_modules(stand_ins), mock.patch("nltk.download"):
        yield
