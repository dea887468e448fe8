"""Hugging Face checkpoints that knowledge sources run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download

from gdin_allennlp.compat.quiet import quiet_loading
from gdin_allennlp.errors import MissingResourceError
from gdin_allennlp.modules.fast_linear import speed_up_linears
from gdin_allennlp.storage.cache import digest_files


@contextmanager
def loading(name: str) -> Iterator[None]:
    try:
        # A run's random numbers must not depend on whether the cache spared it this load.
        with torch.random.fork_rng(devices=[]), quiet_loading():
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
        return Path(hf_hub_download(name, "config.json")).parent.name


def for_inference(model: Any) -> Any:
    """On the GPU if there is one."""
    # A forked loader worker cannot use CUDA once its parent has.
    if torch.cuda.is_available() and not torch.cuda._is_in_bad_fork():
        return model.cuda().eval()
    speed_up_linears(model)
    return model.eval()
