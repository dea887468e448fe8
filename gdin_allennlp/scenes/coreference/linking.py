"""Links the people of a choice to the passage's, of which it knows only the scene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from more_itertools import map_reduce

from gdin_allennlp.scenes import lexicon
from gdin_allennlp.scenes.characters import Character
from gdin_allennlp.scenes.coreference.salience import DECAY_PER_SENTENCE
from gdin_allennlp.scenes.lexicon import key
from gdin_allennlp.scenes.mentions.person import Person
from gdin_allennlp.scenes.mentions.pronouns import FEATURES
from gdin_allennlp.schema import Event

_ROLE_WEIGHTS = (1.0, 0.5)
_WEIGHT_OF_UNKNOWN_GENDER = 0.4
_SPEAKERS = ("I", "we", "you")


@dataclass(frozen=True)
class Member:
    """One of the passage's people. `words` are those that it was called by."""

    entity: int
    character: Character
    words: tuple[str, ...]
    takes_they: bool
    salience: float


def find_cast(events: Sequence[Event]) -> list[Member]:
    """From the most salient at the passage's end to the least."""
    roles = [
        (mention, weight * DECAY_PER_SENTENCE ** (len(events) - number))
        for number, event in enumerate(events)
        for mention, weight in zip(event.roles, _ROLE_WEIGHTS, strict=True)
        if mention
    ]
    cast = []
    for entity, weighted in map_reduce(roles, lambda role: role[0].entity).items():
        name = weighted[-1][0].name
        said = sorted({key(mention.text) for mention, _ in weighted})
        pronouns = [FEATURES[word] for word in said if word in FEATURES]
        first, last = key(name.split()[0]), key(name.split()[-1])
        genders = [
            *(gender for gender, _, _ in pronouns),
            lexicon.TITLES.get(first) or lexicon.noun_gender(last) or lexicon.name_gender(first),
        ]
        is_plural_noun = not lexicon.person_nouns().isdisjoint(lexicon.singulars(last))
        plural = name in ("we", "they") or " and " in name or is_plural_noun
        gender = None if plural else next(filter(None, genders), None)
        they = (
            plural or last in lexicon.words("nouns_group") or any(many for _, many, _ in pronouns)
        )
        words = tuple(lexicon.plain_noun(word) for word in (last, *said))
        salience = sum(weight for _, weight in weighted)
        cast.append(Member(entity, Character(name, gender, plural), words, they, salience))
    return sorted(cast, key=lambda member: -member.salience)


def link(
    cast: Sequence[Member], entities: Mapping[Person, int], characters: Mapping[int, Character]
) -> tuple[dict[Person, int], dict[int, Character]]:
    """Takes a choice's own entities, and gives the passage's. New people get the next numbers."""
    first_free = max((member.entity for member in cast), default=-1) + 1
    linked: dict[Person, int] = {}
    named = {first_free + number: character for number, character in characters.items()}
    pronouns = []
    for number, persons in map_reduce(entities, entities.__getitem__).items():
        own = characters[number]
        said = [p for p in persons if p.kind != "pronoun" or p.grammatical_person < 3]
        member = _same_person(cast, own, said[0]) if said else None
        gender = member.character.gender if member else lexicon.name_gender(own.name.split()[0])
        for person in persons:
            linked[person] = member.entity if member else first_free + number
            # With no passage in sight, "her" in "Raj found her keys" was taken for Raj.
            if person not in said and (not said or (gender and person.gender != gender)):
                pronouns.append((number, person))
        if member:
            named[member.entity] = replace(member.character, gender=gender or own.gender)
    free = {person for _, person in pronouns}
    taken: set[int] = set()
    for persons in map_reduce(pronouns, lambda pair: pair[0], lambda pair: pair[1]).values():
        # A pronoun is nobody whom its own sentence names, or it would have been linked there.
        beside = {n for p, n in linked.items() if p not in free and p.head in persons[0].head.sent}
        others = [member for member in cast if member.entity not in taken | beside]
        if member := _antecedent(others, persons[0]):
            taken.add(member.entity)
            linked.update(dict.fromkeys(persons, member.entity))
            named[member.entity] = replace(member.character, gender=persons[0].gender)
    return linked, named


def _same_person(cast: Sequence[Member], own: Character, person: Person) -> Member | None:
    if person.phrase[0].lower_ in ("a", "an", "another", "some") or own.name == "someone":
        return None
    words = set(map(key, own.name.split()))
    noun = key(person.words[-1].text)
    alike = []
    for member in cast:
        theirs = set(map(key, member.character.name.split()))
        if theirs == words:
            return member
        if member.character.plural != own.plural:
            continue
        if person.kind == "name" and (words <= theirs or theirs <= words):
            alike.append(member)
        owners = {name.rpartition("'s ")[0] for name in (own.name, member.character.name)} - {""}
        if person.kind == "noun" and lexicon.plain_noun(noun) in member.words and len(owners) < 2:
            alike.append(member)
    return alike[0] if alike else None


def _antecedent(cast: Sequence[Member], pronoun: Person) -> Member | None:
    def fit(member: Member) -> float:
        character = member.character
        if character.name in _SPEAKERS:
            return 0
        if pronoun.plural or character.plural:
            return float(pronoun.plural and member.takes_they)
        if character.gender is None:
            return _WEIGHT_OF_UNKNOWN_GENDER
        return float(character.gender == pronoun.gender)

    return max(filter(fit, cast), key=lambda member: fit(member) * member.salience, default=None)
