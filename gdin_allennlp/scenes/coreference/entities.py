"""The people whom a reader has met so far."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, islice

from spacy.tokens import Doc, Token

from gdin_allennlp.scenes import lexicon
from gdin_allennlp.scenes.coreference.dialogue import Dialogue
from gdin_allennlp.scenes.coreference.kinship import OF_ADULTS, age
from gdin_allennlp.scenes.lexicon import Gender, key
from gdin_allennlp.scenes.mentions.person import Person, subject_of

_MENTIONS_TO_LOOK_BACK = 40
_MENTIONS_TO_LOOK_AHEAD = 3


@dataclass(eq=False)
class Entity:
    plural: bool = False
    gender: Gender = None
    is_gender_certain: bool = False
    mentions: list[Person] = field(default_factory=list)
    names: list[Person] = field(default_factory=list)
    nouns: set[str] = field(default_factory=set)
    modifiers: set[str] = field(default_factory=set)
    """The words of the phrases that described it, such as "old"."""
    ages: set[str | None] = field(default_factory=set)
    owner: "Entity | None" = None
    """Tom, for "Tom's mother"."""
    takes_they: bool = False

    def add(self, person: Person) -> None:
        self.mentions.append(person)
        if person.kind == "name" and all(n.phrase.text != person.phrase.text for n in self.names):
            self.names.append(person)
        if person.noun:
            self.nouns.add(lexicon.plain_noun(person.noun))
            self.modifiers.update(token.lower_ for token in person.phrase)
        self.ages.add(age(person))
        certain = person.kind != "name" or bool(
            lexicon.TITLES.get(person.title) or lexicon.noun_gender(person.noun)
        )
        if person.gender and not self.is_gender_certain:
            self.gender, self.is_gender_certain = person.gender, certain
        collective = person.kind == "indefinite" or person.noun in lexicon.words("nouns_group")
        self.takes_they = self.takes_they or person.plural or collective

    @property
    def is_only_a_pronoun(self) -> bool:
        return not (self.names or self.nouns) and self.mentions[0].kind == "pronoun"

    @property
    def is_single(self) -> bool:
        """A family is one noun, but no "he" or "she"."""
        return not self.plural and not (self.takes_they and self.mentions[0].kind == "noun")

    def allows(self, gender: Gender) -> bool:
        return None in (gender, self.gender) or gender == self.gender


class Memory:
    """The mentions of a text that have been read, and their entities."""

    def __init__(self, doc: Doc, persons: Sequence[Person]) -> None:
        self.dialogue = Dialogue(doc, persons)
        self.entity_of: dict[Person, Entity] = {}
        self.by_head = {person.head.i: person for person in persons}  # Groups come last, and win.
        self._sentence_of = list(accumulate(bool(token.is_sent_start) for token in doc))
        self._persons = persons
        self._place_of = {person: place for place, person in enumerate(persons)}
        self._third_persons: list[Person] = []
        self._by_word: dict[str, dict[Entity, None]] = defaultdict(dict)

    def add(self, person: Person, entity: Entity) -> None:
        self.entity_of[person] = entity
        entity.add(person)
        if person.noun:
            entity.owner = entity.owner or self.owner(person) or self._haver(person)
            if entity.owner and lexicon.plain_noun(person.noun) in OF_ADULTS:
                entity.owner.ages.add("grown")
        if person.grammatical_person == 3:
            self._third_persons.append(person)
            words = [key(t.text) for t in person.words] if person.kind == "name" else []
            for word in filter(None, [*words, lexicon.plain_noun(person.noun)]):
                self._by_word[word].pop(entity, None)
                self._by_word[word][entity] = None

    def recent(self) -> dict[Entity, list[Person]]:
        """The entities of the last mentions in the third person, all from the latest on."""
        mentions = defaultdict(list)
        for person in reversed(self._third_persons[-_MENTIONS_TO_LOOK_BACK:]):
            mentions[self.entity_of[person]].append(person)
        return mentions

    def other_gender_after(self, pronoun: Person) -> Gender:
        """ "male" for the "she" of "she thanked him"."""
        place = self._place_of[pronoun] + 1
        for later in self._persons[place : place + _MENTIONS_TO_LOOK_AHEAD]:
            if later.kind != "pronoun" or self.sentences_between(pronoun, later):
                break
            if later.gender not in (None, pronoun.gender):
                return later.gender
        return None

    def called(self, word: str) -> Iterator[Entity]:
        """Those with `word` in a name or as their noun, from the latest on."""
        return islice(reversed(self._by_word[word]), _MENTIONS_TO_LOOK_BACK)

    def at(self, token: Token | None) -> Entity | None:
        person = None if token is None else self.by_head.get(token.i)
        return self.entity_of.get(person) if person else None

    def owner(self, noun: Person) -> Entity | None:
        owner = noun.owner(self.by_head)
        return self.entity_of.get(owner) if owner else None

    def _haver(self, noun: Person) -> Entity | None:
        """The man of "a man had a son" and of "a man who had a son"."""
        verb = noun.head.head
        if noun.head.dep_ != "dobj" or verb.lemma_ != "have":
            return None
        return self.at(verb.head if verb.dep_ == "relcl" else subject_of(verb))

    def clause_subject(self, token: Token) -> Entity | None:
        verb = next((t for t in token.ancestors if t.pos_ in ("VERB", "AUX")), token)
        subject = subject_of(verb)
        return None if subject is None or subject == token else self.at(subject)

    def sentences_between(self, earlier: Person, later: Person) -> int:
        return self._sentence_of[later.head.i] - self._sentence_of[earlier.head.i]
