"""A user's own triples, laid over another source."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Optional

import lemminflect
from more_itertools import map_reduce

from gdin_allennlp.errors import SettingsError
from gdin_allennlp.knowledge.answers import Answers
from gdin_allennlp.knowledge.grammar import POSSESSIVES
from gdin_allennlp.knowledge.learnt import LearntKnowledge
from gdin_allennlp.knowledge.source import KnowledgeSource, Query, RankingSource
from gdin_allennlp.schema import Answer
from gdin_allennlp.storage.cache import digest

_WORD = re.compile(r"\w+(?:'s)?")
_FILLERS = POSSESSIVES | {"a", "an", "the", "some", "its", "personx's", "___"}
_NOT_YET = ("not", "never", "to")


@KnowledgeSource.register("overlay")
class Overlay(RankingSource):
    """An event that is in the triples at `path` gets their answers, and the rest is `source`'s.

    It is in them if it has all the words of one of their events in order, in any tense or number.
    """

    def __init__(
        self,
        path: str,
        source: Optional[KnowledgeSource] = None,
        serialization_dir: Optional[str] = None,
    ) -> None:
        self._own = Answers(path, serialization_dir)
        if not self._own.by_relation:
            raise SettingsError(f"{path} has no triples to lay over the knowledge.")
        self.source = source or LearntKnowledge(serialization_dir=serialization_dir)

    def fingerprint(self) -> str | None:
        below = self.source.fingerprint()
        return below and digest(self._own.digest, type(self.source).__qualname__, below)

    def complete(self, prompt: str, sentence: str) -> str:
        """A prompt loses phrases such as "at night", which an event of the user's may have."""
        asked = _words(prompt)
        for event in self._matches(f"{prompt} {sentence}"):
            words = _words(event)
            # The subject and the verb must be the prompt's own.
            for count in range(len(words), 1, -1):
                if _is_within(words[:count], asked):
                    return " ".join([prompt, *_content(event)[count:]])
        return prompt

    def weighted_answers(self, queries: Sequence[Query], count: int) -> list[list[Answer]]:
        matches = {event: self._matches(event) for event in {query.event for query in queries}}
        found: dict[Query, list[Answer]] = {}
        for query in queries:
            by_event = self._own.by_relation.get(query.relation, {})
            if event := next((e for e in matches[query.event] if e in by_event), None):
                found[query] = [Answer(text, 1.0, 1.0) for text in by_event[event][:count]]
        if others := [query for query in queries if query not in found]:
            found.update(zip(others, self.source.weighted_answers(others, count), strict=True))
        return [[Answer(*answer) for answer in found[query]] for query in queries]

    def _matches(self, event: str) -> list[str]:
        """The one with the most words comes first."""
        words = _words(event)
        forms = set().union(*words)
        near = {own for form in forms for own in self._by_last_word.get(form, ())}
        found = [own for own in near if _is_within(_words(own), words)]
        return sorted(found, key=lambda own: (-len(_words(own)), own))

    @cached_property
    def _by_last_word(self) -> dict[str, list[str]]:
        events = [(event, words[-1]) for event in self._own.events if (words := _words(event))]
        pairs = ((form, event) for event, forms in events for form in forms)
        return map_reduce(pairs, lambda pair: pair[0], lambda pair: pair[1])


def _content(event: str) -> list[str]:
    return [word for word in _WORD.findall(event.lower()) if word not in _FILLERS]


def _words(event: str) -> list[frozenset[str]]:
    return [_forms(word) for word in _content(event)]


@lru_cache(maxsize=2**16)
def _forms(word: str) -> frozenset[str]:
    """The word, and all that it may be a form of. The lexicon lacks much of a trade's jargon."""
    lemmas = {lemma for some in lemminflect.getAllLemmas(word).values() for lemma in some}
    if not lemmas:
        stem = re.sub(r"(ed|ing|es|s)$", "", word)
        lemmas = {stem, f"{stem}e", re.sub(r"(\w)\1$", r"\1", stem)}
    return frozenset({word, *lemmas})


def _is_within(own: list[frozenset[str]], words: list[frozenset[str]]) -> bool:
    """Other words may come between, unless they make the verb a wish or deny it."""
    matched = 0
    for forms in words:
        if matched < len(own) and forms & own[matched]:
            matched += 1
        elif matched == 1 and len(own) > 1 and not forms.isdisjoint(_NOT_YET):
            return False
    return matched == len(own)
