"""Whom a reader has most in mind at a mention."""

from collections.abc import Sequence

from gdin_allennlp.scenes.coreference.entities import Entity, Memory
from gdin_allennlp.scenes.mentions.person import Person

DECAY_PER_SENTENCE = 0.5
_DECAY_PER_TOKEN = 0.98


def most_salient(memory: Memory, person: Person, entities: Sequence[Entity]) -> Entity | None:
    """`entities` are those of the recent ones that `person` may mean."""
    recent = memory.recent()
    favourite = memory.clause_subject(person.head) if person.is_possessor else None
    newcomer = _newcomer(memory, person, entities)

    def salience(entity: Entity) -> float:
        total = sum(_weight(memory, earlier, person) for earlier in recent[entity])
        if person.gender and entity.gender is None and entity is not newcomer:
            total *= 0.45 if entity.names else 0.3
        if entity.mentions[0].kind == "indefinite":
            total *= 0.4
        return total * 3 if entity is favourite else total

    return max(entities, key=salience, default=None)


def _weight(memory: Memory, earlier: Person, person: Person) -> float:
    if earlier.is_subject:
        weight = 1.0
    elif earlier.is_possessor:
        weight = 0.4
    else:
        weight = 0.5 if earlier.is_object or earlier.head.dep_ == "dative" else 0.3
    # Speakers do not call themselves "she", and narrators speak of who is present.
    if memory.dialogue.is_quoted(earlier) != memory.dialogue.is_quoted(person):
        weight *= 0.2
    weight *= DECAY_PER_SENTENCE ** memory.sentences_between(earlier, person)
    return weight * _DECAY_PER_TOKEN ** (person.head.i - earlier.head.i)


def _newcomer(memory: Memory, pronoun: Person, entities: Sequence[Entity]) -> Entity | None:
    """The clerk of "The clerk wrote a report. He filed it", who had that sentence to himself."""
    near = [e for e in entities if memory.sentences_between(e.mentions[-1], pronoun) <= 1]
    if not pronoun.is_subject or len(near) != 1 or len(near[0].mentions) != 1:
        return None
    (mention,) = near[0].mentions
    is_main_subject = mention.is_subject and mention.anchor.head.dep_ == "ROOT"
    is_just_before = memory.sentences_between(mention, pronoun) == 1
    return near[0] if is_main_subject and is_just_before and mention.kind != "indefinite" else None
