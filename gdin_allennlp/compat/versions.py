"""Whether this is today's stack, or AllenNLP's own pins (torch 1.12, transformers 4.20)."""

from importlib.metadata import version
from typing import Any

PINNED = version("transformers").startswith("4.")

MARKERS_AS_TEXT: dict[str, Any] = {} if PINNED else {"split_special_tokens": True}
"""Tokenizer options under which a user's "[SEP]" is text like any other."""
FULL_PRECISION: dict[str, Any] = {} if PINNED else {"dtype": "float32"}
"""Options for `from_pretrained`, which now keeps the precision that a model was saved in."""
