"""Patches that keep the libraries below from printing what a user cannot act on."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType

from transformers.utils import logging as transformers_logging

from gdin_allennlp.compat.patching import lend, patches

# A checkpoint's own head is always left over, and the pooler is never used.
_A_WEIGHT_IS_LOST = re.compile(r"(?m)^(?!pooler\.)\S+ *\|[^|\n]*(MISSING|MISMATCH)")
_USUAL = {
    "allennlp.training.gradient_descent_trainer": "patience was set to None",
    "allennlp.common.from_params": "Parameter local_rank for class",
    "allennlp.data.vocabulary": "vocabulary serialization directory",
}


def _lacks(text: str, record: logging.LogRecord) -> bool:
    return text not in str(record.msg)


def _is_news(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    if "LOAD REPORT" in message:
        return bool(_A_WEIGHT_IS_LOST.search(message))
    return "so we will NOT tie them" not in message


@contextmanager
def quiet_loading() -> Iterator[None]:
    """No bar for reading weights, and a report only if some are missing. Downloads keep theirs."""
    logger = logging.getLogger("transformers.modeling_utils")
    logger.addFilter(_is_news)
    try:
        with lend(transformers_logging, _tqdm_active=False):
            yield
    finally:
        logger.removeFilter(_is_news)


@patches("allennlp.common.cached_transformers")
def quiet_transformers(module: ModuleType) -> Iterator[None]:
    yield
    vars(module)["get"] = quiet_loading()(module.get)


@patches("allennlp.commands")
def quiet_commands(module: ModuleType) -> Iterator[None]:
    """The hub's client reports each request at INFO, and AllenNLP warns of what is usual."""
    logging.getLogger("httpx").setLevel(logging.WARNING)
    for name, usual in _USUAL.items():
        logging.getLogger(name).addFilter(partial(_lacks, usual))
    yield
