"""Vectors of texts that a transformer outside the model encodes once."""

from collections import OrderedDict
from collections.abc import Callable, Iterable

import numpy
from torch import Tensor

_TEXTS_KEPT = 2**14


class KnowledgeVectors:
    """Remembers the latest texts, so that instances share them and memory stays flat."""

    def __init__(self, encode: Callable[[list[str]], Tensor]) -> None:
        self._encode = encode
        self._recent: OrderedDict[str, numpy.ndarray] = OrderedDict()

    def of(self, texts: Iterable[str]) -> dict[str, numpy.ndarray]:
        texts = dict.fromkeys(texts)
        if new := [text for text in texts if text not in self._recent]:
            rows = self._encode(new).numpy()
            self._recent.update((text, row.copy()) for text, row in zip(new, rows, strict=True))
        found = {text: self._recent[text] for text in texts}
        for text in texts:
            self._recent.move_to_end(text)
        while len(self._recent) > _TEXTS_KEPT:
            self._recent.popitem(last=False)
        return found
