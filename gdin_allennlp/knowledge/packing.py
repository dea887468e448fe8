"""Weights and text as arrays that compress well, and that load without pickle."""

from collections.abc import Mapping, Sequence

import numpy
import torch
from torch import Tensor


def pack(name: str, values: Tensor, levels: int) -> dict[str, numpy.ndarray]:
    """A matrix becomes whole numbers up to ±`levels`, with a scale for each row."""
    values = values.detach()
    if values.dim() == 1:
        return {name: values.numpy()}
    scales = values.abs().amax(1, keepdim=True).clamp(min=1e-12) / levels
    return {name: (values / scales).round().to(torch.int8).numpy(), f"scale/{name}": scales.numpy()}


def unpack(arrays: Mapping[str, numpy.ndarray], name: str) -> Tensor:
    values = torch.from_numpy(arrays[name])
    return values if values.dim() == 1 else values * torch.from_numpy(arrays[f"scale/{name}"])


def pack_lines(lines: Sequence[str]) -> numpy.ndarray:
    return numpy.frombuffer("\n".join(lines).encode(), numpy.uint8)


def unpack_lines(array: numpy.ndarray) -> list[str]:
    return array.tobytes().decode().split("\n")
