"""Patches that keep the libraries below from printing what a user cannot act on."""

import logging
from collections.abc import Iterator
from functools import partial
from types import ModuleType

from gdin_allennlp.compat.patching import patches

_USUAL = {
    "allennlp.training.gradient_descent_trainer": "patience was set to None",
    "allennlp.common.from_params": "Parameter local_rank for class",
    "allennlp.data.vocabulary": "vocabulary serialization directory",
}


def _lacks(text: str, record: logging.LogRecord) -> bool:
    return text not in str(record.msg)


@patches("allennlp.commands")
def quiet_commands(module: ModuleType) -> Iterator[None]:
    """The hub's client reports each request at INFO, and AllenNLP warns of what is usual."""
    logging.getLogger("httpx").setLevel(logging.WARNING)
    for name, usual in _USUAL.items():
        logging.getLogger(name).addFilter(partial(_lacks, usual))
    yield
