"""Hugging Face checkpoints that knowledge sources run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers.utils import cached_file

from gdin_allennlp.cache import digest_files
from gdin_allennlp.errors import MissingResourceError


@contextmanager
def loading(name: str) -> Iterator[None]:
    try:
        # A run's random numbers must not depend on whether the cache spared it this load.
        with torch.random.fork_rng(devices=[]):
            yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise MissingResourceError(
            f"The model {name} cannot be loaded. Check the name, or fetch it with "
            f"`hf download NAME --local-dir FOLDER` and give that folder. ({cause})"
        ) from error


def revision(name: str) -> str:
    """A hub model's commit, or a digest of a folder. The weights are not loaded."""
    if Path(name).is_dir():
        return digest_files(path for path in Path(name).iterdir() if path.is_file())
    with loading(name):
        return Path(cached_file(name, "config.json")).parent.name


def for_inference(model: Any) -> Any:
    """On the GPU if there is one."""
    # A forked loader worker cannot use CUDA once its parent has.
    if torch.cuda.is_available() and not torch.cuda._is_in_bad_fork():
        return model.cuda().eval()
    if torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.backends.mkldnn.is_available():
        for module in model.modules():
            if type(module) is torch.nn.Linear:
                module.__class__ = _OneDnnLinear
    return model.eval()


class _OneDnnLinear(torch.nn.Linear):
    """The same fp32 product. torch's default, MKL, leaves AVX-512 unused on AMD processors."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")
