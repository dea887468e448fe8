"""Who "I" and "you" are inside quotation marks."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence

from spacy.tokens import Doc
from spacy.tokens import Span as Words

from gdin_allennlp.scenes.lexicon import is_verb_of
from gdin_allennlp.scenes.parsing import quotations
from gdin_allennlp.scenes.person import Person

_TOKENS_TO_A_TAG = 8
_TOKENS_IN_A_SCENE = 120


class Dialogue:
    def __init__(self, doc: Doc, persons: Sequence[Person]) -> None:
        self._doc = doc
        self._persons = persons
        self._ends = [person.words.end for person in persons]
        self._quotes = quotations(doc)
        self._quoted = {token.i for quote in self._quotes for token in quote}

    def is_quoted(self, person: Person) -> bool:
        return person.head.i in self._quoted

    def turns(
        self, entity: Callable[[Person], Hashable]
    ) -> Iterator[tuple[list[Person], Hashable, Hashable]]:
        """Each quotation's persons, its speaker and its hearer. `entity` knows everyone else."""
        speaker: Hashable = None
        hearer: Hashable = None
        previous: Words | None = None
        for quote in self._quotes:
            inside = self._between(quote.start, quote.end)
            tag = self._tag(quote)
            goes_on = previous is not None and self._continues(previous, quote)
            narrated = [
                person
                for person in reversed(self._between(quote.start - _TOKENS_IN_A_SCENE, quote.start))
                if not self.is_quoted(person)
            ]
            acting = [p for p in narrated if p.is_subject and (not previous or p.head > previous[0])]
            if tag is not None:
                turn = entity(tag)
            elif goes_on:
                turn = speaker
            elif acting:
                turn = entity(acting[0])
            else:
                turn = ("speaker", quote.start) if hearer is None else hearer
            addressed = [p for p in inside if _is_addressed(p)]
            if tag is not None:
                addressed += [p for p in self._near(quote) if _is_spoken_to(p, tag)]
            others = [entity(person) for person in addressed]
            others += [speaker, hearer, *(entity(p) for p in narrated if not p.is_possessor)]
            hearer = next((e for e in others if e not in (None, turn)), ("hearer", quote.start))
            speaker, previous = turn, quote
            yield inside, speaker, hearer

    def _between(self, start: int, end: int) -> list[Person]:
        first, last = bisect_left(self._ends, start + 1), bisect_left(self._ends, end + 1)
        return list(self._persons[first:last])

    def _near(self, quote: Words) -> list[Person]:
        """The narrator's persons in the quotation's sentences, those after it first."""
        start = max(quote[0].sent.start, quote.start - 4 * _TOKENS_TO_A_TAG)
        after = self._between(quote.end, quote.end + _TOKENS_TO_A_TAG)
        if quote[-2].text == "." or quote.end == len(self._doc):
            after = [p for p in after if p.kind == "pronoun" and p.head.is_lower]
        before = self._between(start, quote.start)[::-1]
        return [person for person in after + before if not self.is_quoted(person)]

    def _tag(self, quote: Words) -> Person | None:
        """The "she" of "she said"."""
        near = self._near(quote)
        members = {member for person in near for member in person.members}
        for person in near:
            verb, start = person.anchor.head, person.phrase.start
            inverted = start == quote.end + 1 and is_verb_of(self._doc[quote.end], "speech")
            if person in members or person.is_possessor:
                continue
            if inverted or (person.is_subject and is_verb_of(verb, "speech", "mind")):
                return person
        return next((p for p in near if p.is_subject and p.head.i < quote.start), None)

    def _continues(self, previous: Words, quote: Words) -> bool:
        """As in `"Yes," she said. "I will."`"""
        between = self._doc[previous.end : quote.start]
        return bool(len(between)) and sum(t.text in ".!?" for t in between) <= 1


def _is_addressed(person: Person) -> bool:
    """As in "Come here, Tom"."""
    doc, phrase = person.words.doc, person.phrase
    if person.kind != "name" or phrase.start == 0 or phrase.end == len(doc):
        return False
    before = doc[phrase.start - 1]
    return (before.is_punct or before.lower_ in ("dear", "oh")) and doc[phrase.end].text in ",.!?;"


def _is_spoken_to(person: Person, tag: Person) -> bool:
    head = person.head.head if person.head.dep_ == "pobj" else person.head
    is_object = person.head.dep_ in ("dobj", "dative") or head.lower_ in ("to", "at")
    return is_object and person is not tag and head.head == tag.anchor.head
