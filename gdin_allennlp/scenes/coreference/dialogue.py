"""Who "I" and "you" are inside quotation marks."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator, Mapping, Sequence

from spacy.tokens import Doc
from spacy.tokens import Span as Words

from gdin_allennlp.scenes.lexicon import is_verb_of
from gdin_allennlp.scenes.mentions.person import Person
from gdin_allennlp.scenes.quotations import quotations

_TOKENS_TO_A_TAG = 8
_TOKENS_IN_A_SCENE = 120
_TURNS_IN_A_SCENE = 4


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
        self, entities: Mapping[Person, Hashable]
    ) -> Iterator[tuple[list[Person], Hashable, Hashable]]:
        """Each quotation's persons, its speaker and its hearer."""
        tags = [self._tag(number) for number in range(len(self._quotes))]
        speakers = self._speakers(tags, entities)
        narrated = {entities[p] for p in self._persons if p.kind == "name" or not self.is_quoted(p)}
        for number, (quote, tag) in enumerate(zip(self._quotes, tags, strict=True)):
            inside = self._between(quote.start, quote.end)
            before = self._narrated(quote.start - _TOKENS_IN_A_SCENE, quote.start)[::-1]
            after = self._narrated(quote.end, quote.end + _TOKENS_IN_A_SCENE)
            addressed = [p for p in inside if p.is_addressed and entities[p] in narrated]
            addressed += [p for p in before[:3] + after[:3] if tag and _is_spoken_to(p, tag)]
            present = sorted(before + after, key=lambda p: p.kind == "indefinite" or p.plural)
            candidates = [
                *(entities[person] for person in addressed),
                *speakers[max(number - _TURNS_IN_A_SCENE, 0) : number][::-1],
                *speakers[number : number + _TURNS_IN_A_SCENE],
                *(entities[person] for person in present),
                "hearer",
            ]
            yield inside, speakers[number], next(e for e in candidates if e != speakers[number])

    def _speakers(
        self, tags: Sequence[Person | None], entities: Mapping[Person, Hashable]
    ) -> list[Hashable]:
        speakers: list[Hashable] = []
        for number, (quote, tag) in enumerate(zip(self._quotes, tags, strict=True)):
            start = self._quotes[number - 1].end if number else 0
            acting = self._last_actor(max(start, quote.start - _TOKENS_IN_A_SCENE), quote.start)
            if named := tag or acting:
                speakers.append(entities[named])
            elif speakers and start < quote.start and tags[number - 1]:
                speakers.append(speakers[-1])  # "Yes," said Al. "I will."
            elif speakers:  # People take turns.
                earlier = reversed(speakers[-_TURNS_IN_A_SCENE:])
                speakers.append(next((s for s in earlier if s != speakers[-1]), ("voice", number)))
            else:
                after = self._narrated(quote.end, self._next_start(number))
                speakers.append(next((entities[p] for p in after if p.is_subject), ("voice", 0)))
        return speakers

    def _between(self, start: int, end: int) -> list[Person]:
        first, last = bisect_left(self._ends, start + 1), bisect_left(self._ends, end + 1)
        return list(self._persons[first:last])

    def _narrated(self, start: int, end: int) -> list[Person]:
        persons = self._between(start, end)
        members = {member for person in persons for member in person.members}
        return [p for p in persons if not self.is_quoted(p) and p not in members]

    def _next_start(self, number: int) -> int:
        later = self._quotes[number + 1 : number + 2]
        return later[0].start if later else len(self._doc)

    def _last_actor(self, start: int, end: int) -> Person | None:
        subjects = [person for person in self._narrated(start, end) if person.is_subject]
        main = [p for p in subjects if p.anchor.head.dep_ in ("ROOT", "conj")]
        return next(reversed(main or subjects), None)

    def _tag(self, number: int) -> Person | None:
        """The "she" of "she said", after the quotation or just before it."""
        quote: Words = self._quotes[number]
        end = min(quote.end + _TOKENS_TO_A_TAG, self._next_start(number))
        goes_on = any(token.is_lower for token in self._doc[quote.end : quote.end + 1])
        if goes_on or (len(quote) > 1 and quote[-2].text != "."):
            for person in self._narrated(quote.end, end):
                if person.is_possessor:
                    continue
                gap = self._doc[quote.end : person.phrase.start]
                if any(is_verb_of(token, "speech") or token.is_lower for token in gap[:1]):
                    return person if person.is_subject or len(gap) == 1 else None
                speaks = is_verb_of(person.anchor.head, "speech", "mind") or quote[-2].text == ","
                if speaks and not len(gap):
                    return person
        if quote.start and self._doc[quote.start - 1].text not in (".", "!", "?"):
            start = self._quotes[number - 1].end if number else 0
            before = self._narrated(max(start, quote.start - 3 * _TOKENS_TO_A_TAG), quote.start)
            subjects = [person for person in reversed(before) if person.is_subject]
            return next((p for p in subjects if is_verb_of(p.anchor.head, "speech")), None)
        return None


def _is_spoken_to(person: Person, tag: Person) -> bool:
    head = person.head.head if person.head.dep_ == "pobj" else person.head
    is_object = person.head.dep_ in ("dobj", "dative") or head.lower_ in ("to", "at")
    return is_object and person is not tag and head.head == tag.anchor.head
