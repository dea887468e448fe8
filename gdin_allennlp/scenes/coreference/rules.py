"""Coreference by rules: agreement rules people out, then recency and syntax choose."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, islice

from spacy.tokens import Doc, Token

from gdin_allennlp.scenes import lexicon
from gdin_allennlp.scenes.coreference.dialogue import Dialogue
from gdin_allennlp.scenes.coreference.resolver import CoreferenceResolver
from gdin_allennlp.scenes.lexicon import Gender, key
from gdin_allennlp.scenes.mentions.person import SUBJECTS, Person, subject_of

SAME_NOUN = {
    **dict.fromkeys("mom mum mommy mama mamma momma".split(), "mother"),
    **dict.fromkeys(["dad", "daddy", "papa"], "father"),
    **dict.fromkeys(["grandma", "granny"], "grandmother"),
    "grandpa": "grandfather",
    "kid": "child",
    "cop": "police",
    "policeman": "officer",
    "hubby": "husband",
}
_ANYONE = ("boy", "girl", "man", "woman", "lady", "guy", "fellow", "gentleman", "lad")
_SEVERAL = ("couple", "pair", "friend", "boy", "girl", "child", "group", "sibling", "duo")
_CONTRASTS = frozenset("other another second third next new different older younger first".split())
_MENTIONS_TO_LOOK_BACK = 40
_MENTIONS_TO_ANNOUNCE = 6
DECAY_PER_SENTENCE = 0.5
_DECAY_PER_TOKEN = 0.98


@dataclass(eq=False)
class _Entity:
    plural: bool = False
    gender: Gender = None
    is_gender_certain: bool = False
    mentions: list[Person] = field(default_factory=list)
    names: list[Person] = field(default_factory=list)
    owner: "_Entity | None" = None
    takes_they: bool = False

    def add(self, person: Person) -> None:
        self.mentions.append(person)
        if person.kind == "name" and all(n.phrase.text != person.phrase.text for n in self.names):
            self.names.append(person)
        certain = person.kind != "name" or bool(
            lexicon.TITLES.get(person.title) or lexicon.noun_gender(person.noun)
        )
        if person.gender and not self.is_gender_certain:
            self.gender, self.is_gender_certain = person.gender, certain
        collective = person.kind == "indefinite" or person.noun in lexicon.words("nouns_group")
        self.takes_they = self.takes_they or person.plural or collective

    def allows(self, gender: Gender) -> bool:
        return None in (gender, self.gender) or gender == self.gender


@CoreferenceResolver.register("rules")
class RuleResolver(CoreferenceResolver):
    """Needs no download. It reads the passage once, from left to right."""

    def fingerprint(self) -> str:
        return "rules"  # The restorer's own fingerprint covers this code.

    def resolve(self, doc: Doc, persons: Sequence[Person]) -> Sequence[Hashable]:
        reading = _Reading(doc, persons)
        entities: dict[Person, Hashable] = {person: reading.read(person) for person in persons}
        for inside, speaker, hearer in reading.dialogue.turns(entities):
            for person in inside:
                called = person.is_addressed and len(reading.mentions_of(person)) == 1
                called = called and person.kind == "noun" and not person.plural
                if called or (person.grammatical_person == 2 and not person.members):
                    entities[person] = hearer
                elif person.grammatical_person == 1 and not person.plural:
                    entities[person] = speaker
        return [entities[person] for person in persons]


class _Reading:
    """The people met so far."""

    def __init__(self, doc: Doc, persons: Sequence[Person]) -> None:
        self.dialogue = Dialogue(doc, persons)
        self._sentence_of = list(accumulate(bool(token.is_sent_start) for token in doc))
        self._by_head = {person.head.i: person for person in persons}  # Groups come last, and win.
        self._entity_of: dict[Person, _Entity] = {}
        self._third_persons: list[Person] = []
        self._fixed: dict[Hashable, _Entity] = defaultdict(_Entity)
        self._by_word: dict[str, dict[_Entity, None]] = defaultdict(dict)

    def read(self, person: Person) -> _Entity:
        entity = self._entity_of[person] = self._find(person) or _Entity(person.plural)
        entity.add(person)
        if person.kind == "noun":
            entity.owner = entity.owner or self._owner(person)
        if person.grammatical_person == 3:
            if not (person.is_addressed and self.dialogue.is_quoted(person)):
                self._third_persons.append(person)
            words = [key(t.text) for t in person.words] if person.kind == "name" else []
            for word in filter(None, [*words, SAME_NOUN.get(person.noun, person.noun)]):
                self._by_word[word].pop(entity, None)
                self._by_word[word][entity] = None
        return entity

    def mentions_of(self, person: Person) -> list[Person]:
        return self._entity_of[person].mentions

    def _find(self, person: Person) -> _Entity | None:
        if person.grammatical_person < 3:
            return self._fixed[person.grammatical_person, person.plural]
        if person.kind == "group":
            entity = self._fixed[frozenset(self._entity_of[member] for member in person.members)]
            entity.plural = True
            return entity
        if person.kind == "name":
            known = self._same_name(person) or self._introduced(person)
            return known or self._same_title(person) or self._announced(person)
        if person.kind == "noun":
            return self._same_noun(person) or self._announced(person)
        if person.kind == "indefinite":
            return self._fixed["everyone"] if person.noun == "everyone" else None
        return self._antecedent(person)

    def _latest(self, word: str) -> Iterator[_Entity]:
        return islice(reversed(self._by_word[word]), _MENTIONS_TO_LOOK_BACK)

    def _same_name(self, name: Person) -> _Entity | None:
        for word in (name.words[0], name.words[-1]):
            for entity in self._latest(key(word.text)):
                if entity.names and all(_may_be_one(name, other) for other in entity.names):
                    return entity
        return None

    def _introduced(self, name: Person) -> _Entity | None:
        """As in "Her name was Sue" and "My teacher was Sue"."""
        subject = subject_of(name.head.head) if name.head.dep_ == "attr" else None
        if subject is None:
            return None
        words = subject.children if subject.lower_ == "name" else [subject]
        entities = (self._entity_of.get(self._by_head[w.i]) for w in words if w.i in self._by_head)
        return next((e for e in entities if e and not e.names and not e.plural), None)

    def _same_title(self, name: Person) -> _Entity | None:
        """ "The doctor" turns out to be "Dr. Rao", and "a puppy" to be "the puppy Rex"."""
        unnamed = (e for e in self._latest(name.noun) if not e.names and not e.plural)
        return next(unnamed, None) if name.title or name.phrase[0].lower_ == "the" else None

    def _announced(self, person: Person) -> _Entity | None:
        """Someone who has only been "she" so far, as in "When she woke, Ann sang"."""
        is_topic = person.is_subject or (person.kind == "name" and person.is_possessor)
        if not is_topic or person.phrase[0].lower_ in ("a", "an", "another", "some"):
            return None
        owner = self._owner(person)
        for earlier in reversed(self._third_persons[-_MENTIONS_TO_ANNOUNCE:]):
            entity = self._entity_of[earlier]
            same_sentence = self._distance(earlier, person) == 0
            if (
                all(
                    mention.kind == "pronoun" for mention in entity.mentions[:_MENTIONS_TO_ANNOUNCE]
                )
                and entity.mentions[-1].kind == "pronoun"
                and (person.head.head.dep_ == "ROOT" or not same_sentence)
                and not self.dialogue.is_quoted(earlier)
                and entity is not owner
                and entity.plural == person.plural
                and entity.allows(person.gender)
                and (same_sentence or person.kind == "name")
            ):
                return entity
        return None

    def _owner(self, noun: Person) -> _Entity | None:
        owner = noun.owner(self._by_head)
        return self._entity_of.get(owner) if owner else None

    def _same_noun(self, noun: Person) -> _Entity | None:
        modifiers = {token.lower_ for token in noun.phrase}
        owner, word = self._owner(noun), SAME_NOUN.get(noun.noun, noun.noun)
        definite = bool(modifiers & {"the", "this", "that", "these", "those"})
        bare = len(noun.phrase) == 1 and (not noun.plural or noun.noun == "police")
        if not (definite or owner or bare):
            return None
        for entity in self._latest(word):
            same = [m for m in entity.mentions[-_MENTIONS_TO_LOOK_BACK:] if m.noun == noun.noun]
            contrasts = {token.lower_ for mention in same for token in mention.phrase}
            if (
                entity.plural == noun.plural
                and entity is not owner
                and (None in (owner, entity.owner) or owner is entity.owner)
                and modifiers & _CONTRASTS <= contrasts
            ):
                return entity
        if owner or not definite or modifiers & _CONTRASTS:
            return None
        if word in _ANYONE and not noun.plural and modifiers & {"this", "that"}:
            subject = self._clause_subject(noun.head)
            return self._most_salient(
                noun, lambda e: e is not subject and not e.plural and e.gender == noun.gender
            )
        if word in _SEVERAL and (noun.plural or word in ("couple", "pair", "group", "duo")):
            return self._most_salient(noun, lambda entity: entity.mentions[0].kind == "group")
        return None

    def _antecedent(self, pronoun: Person) -> _Entity | None:
        subject = self._clause_subject(pronoun.head)
        if pronoun.is_reflexive and subject and subject.plural == pronoun.plural:
            return subject
        excluded = self._ruled_out(pronoun)
        favourite = subject if pronoun.is_possessor else None

        def agrees(entity: _Entity) -> bool:
            if pronoun.plural:
                return entity is not excluded and entity.takes_they
            single = not entity.plural and not (
                entity.takes_they and entity.mentions[0].kind == "noun"
            )
            return entity is not excluded and single and entity.allows(pronoun.gender)

        def might_agree(entity: _Entity) -> bool:
            """Sam may be a woman."""
            unsure = not entity.is_gender_certain and not entity.plural and bool(entity.names)
            return unsure and entity is not excluded and not pronoun.plural

        owned = pronoun.head.head
        if owned.lower_ == "name" and owned.dep_ == "nsubj" and owned.head.lemma_ == "be":
            return self._most_salient(pronoun, lambda entity: agrees(entity) and not entity.names)
        found = self._most_salient(pronoun, agrees, favourite)
        if found is None and not _follows_an_animal(pronoun.head):
            return self._most_salient(pronoun, might_agree)
        return found

    def _ruled_out(self, pronoun: Person) -> _Entity | None:
        """ "Tom hit him" and "He hit Tom" are each about two people."""
        token, verb = pronoun.head, pronoun.head.head
        if pronoun.is_possessor or pronoun.is_reflexive:
            return None
        if pronoun.is_subject:
            objects = (self._by_head.get(child.i) for child in verb.rights if verb.lemma_ != "be")
            return next((self._same_name(p) for p in objects if p and p.kind == "name"), None)
        if token.dep_ in SUBJECTS:  # "Tom made him go."
            return self._clause_subject(verb)
        if verb.dep_ in ("advcl", "acl", "relcl") and verb.tag_ == "VB":  # "a class to teach her"
            return None
        is_aimed_at = token.dep_ == "pobj" and verb.lower_ in ("to", "at", "for", "from")
        is_object = is_aimed_at or token.dep_ in ("dobj", "dative")
        return self._clause_subject(token) if is_object else None

    def _clause_subject(self, token: Token) -> _Entity | None:
        verb = next((t for t in token.ancestors if t.pos_ in ("VERB", "AUX")), token)
        subject = subject_of(verb)
        person = None if subject is None or subject == token else self._by_head.get(subject.i)
        return self._entity_of.get(person) if person else None

    def _distance(self, earlier: Person, later: Person) -> int:
        return self._sentence_of[later.head.i] - self._sentence_of[earlier.head.i]

    def _most_salient(
        self, person: Person, fits: Callable[[_Entity], bool], favourite: _Entity | None = None
    ) -> _Entity | None:
        salience: dict[_Entity, float] = defaultdict(float)
        quoted = self.dialogue.is_quoted(person)
        # In `"I saw my sister," she said`, she is not the sister.
        speaks = not quoted and person.is_subject and lexicon.is_verb_of(person.head.head, "speech")
        for earlier in reversed(self._third_persons[-_MENTIONS_TO_LOOK_BACK:]):
            entity = self._entity_of[earlier]
            if fits(entity) and not (speaks and self.dialogue.is_quoted(earlier)):
                weight = _weight(earlier) * DECAY_PER_SENTENCE ** self._distance(earlier, person)
                weight *= _DECAY_PER_TOKEN ** (person.head.i - earlier.head.i)
                # Speakers do not call themselves "she", and narrators speak of who is present.
                salience[entity] += weight * (
                    1 if quoted == self.dialogue.is_quoted(earlier) else 0.2
                )
        for entity in salience:
            if person.gender and entity.gender is None:
                salience[entity] *= 0.45 if entity.names else 0.3
            if entity.mentions[0].kind == "indefinite":
                salience[entity] *= 0.4
            if entity is favourite:
                salience[entity] *= 3
        return max(salience, key=salience.__getitem__, default=None)


def _weight(mention: Person) -> float:
    if mention.is_subject:
        return 1.0
    if mention.is_possessor:
        return 0.4
    return 0.5 if mention.is_object or mention.head.dep_ == "dative" else 0.3


def _follows_an_animal(pronoun: Token) -> bool:
    before = pronoun.doc[max(pronoun.i - 40, 0) : pronoun.i]
    return any(token.lower_ in lexicon.words("animals") for token in before)


def _may_be_one(name: Person, other: Person) -> bool:
    """ "Dr. Ann Lee" may be "Ann" or "Dr. Lee", but "Mr. Lee" is not "Mrs. Lee"."""
    if name.plural != other.plural:
        return False
    titled = name.title or other.title
    if titled and name.gender and other.gender and name.gender != other.gender:
        return False
    if {name.title, other.title} == {"mrs", "miss"}:
        return False
    words, others = ({key(token.text) for token in n.words} for n in (name, other))
    parts_of_a_full_name = len(words) == len(others) == 1 and words != others
    return words <= others or others <= words or parts_of_a_full_name
