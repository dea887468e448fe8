"""A parse becomes events that have their people and their prompt, and wait for their knowledge."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from more_itertools import map_reduce
from spacy.tokens import Span as Words

from gdin_allennlp.scenes.characters import Character, name_characters
from gdin_allennlp.scenes.coreference.linking import Member, link
from gdin_allennlp.scenes.coreference.resolver import CoreferenceResolver
from gdin_allennlp.scenes.mentions.gathering import find_persons
from gdin_allennlp.scenes.mentions.person import Person
from gdin_allennlp.scenes.parsing import Parse
from gdin_allennlp.scenes.prompts import write_event
from gdin_allennlp.scenes.roles import assign_roles
from gdin_allennlp.schema import Event, Mention, Span

_Roles = tuple[Person | None, Person | None]


@dataclass(frozen=True)
class Draft:
    event: Event
    characters: tuple[Character | None, ...]
    """PersonX and PersonY."""


class Drafter:
    """The people of one text."""

    def __init__(self, parse: Parse, nouns: frozenset[str], resolver: CoreferenceResolver) -> None:
        self._parse = parse
        persons = find_persons(parse.doc, nouns)
        numbers: dict[object, int] = {}
        clusters = zip(persons, resolver.resolve(parse.doc, persons), strict=True)
        self._entities = {person: numbers.setdefault(key, len(numbers)) for person, key in clusters}
        self._characters = name_characters(persons, self._entities)
        self._starting_at = map_reduce(persons, lambda person: person.words.start)

    def events(self) -> Iterator[Draft]:
        numbers: dict[int, int] = {}  # Entities count from 0 in the order that they take a role.
        for span, sentence in self._parse.events:
            roles = self._roles(sentence)
            for person in filter(None, roles):
                numbers.setdefault(self._entities[person], len(numbers))
            yield self._draft(span, sentence, roles, numbers)

    def choice(self, cast: Sequence[Member]) -> Draft:
        """The text is a choice, perhaps after a question. One such as "Relieved." has no PersonX
        of its own, and is one event with the question.
        """
        self._entities, self._characters = link(cast, self._entities, self._characters)
        *question, (_, words) = self._parse.events
        x, y = self._roles(words)
        if question and x is None:
            x, asked_y = self._roles(question[0][1])
            others = (p for p in (y, asked_y) if p and not (x and self._are_one(p, x)))
            y, words = next(others, None), self._parse.doc[:]
        numbers = {number: number for number in self._characters}
        return self._draft((0, len(self._parse.text)), words, (x, y), numbers)

    def _are_one(self, person: Person, other: Person) -> bool:
        return self._entities[person] == self._entities[other]

    def _present(self, words: Words) -> list[Person]:
        return [person for token in words for person in self._starting_at.get(token.i, ())]

    def _roles(self, words: Words) -> _Roles:
        return assign_roles(words, self._present(words), self._entities)

    def _draft(self, span: Span, words: Words, roles: _Roles, numbers: Mapping[int, int]) -> Draft:
        def mention(person: Person) -> Mention:
            (start, end), entity = self._parse.span(person.words), self._entities[person]
            name = self._characters[entity].name
            return Mention(self._parse.text[start:end], (start, end), name, numbers[entity])

        x, y = (mention(person) if person else None for person in roles)
        prompt = write_event(words, self._present(words), self._entities, *roles)
        event = Event(self._parse.text[span[0] : span[1]], span, x, y, {}, prompt)
        characters = (self._characters[self._entities[p]] if p else None for p in roles)
        return Draft(event, tuple(characters))
