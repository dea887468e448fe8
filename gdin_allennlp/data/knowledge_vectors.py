"""Knowledge sentences encoded once, by a transformer that is not trained."""

from collections import OrderedDict
from collections.abc import Iterable

import numpy

from gdin_allennlp.knowledge.embedder import SentenceEmbedder
from gdin_allennlp.schema import Scene

_SENTENCES_KEPT = 2**14


class KnowledgeVectors:
    """Remembers the latest sentences, so that instances share them and memory stays flat."""

    def __init__(self, model_name: str) -> None:
        self._embedder = SentenceEmbedder(model_name)
        self._recent: OrderedDict[str, numpy.ndarray] = OrderedDict()

    def of(self, scenes: Iterable[Scene]) -> dict[str, numpy.ndarray]:
        """The vector of each sentence, and of "" for a batch with none."""
        events = (event for scene in scenes for event in scene.events)
        texts = dict.fromkeys(["", *(text for e in events for text in e.knowledge.values())])
        if new := [text for text in texts if text not in self._recent]:
            means = self._embedder.means(new).numpy()
            self._recent.update((text, row.copy()) for text, row in zip(new, means, strict=True))
        found = {text: self._recent[text] for text in texts}
        for text in texts:
            self._recent.move_to_end(text)
        while len(self._recent) > _SENTENCES_KEPT:
            self._recent.popitem(last=False)
        return found
