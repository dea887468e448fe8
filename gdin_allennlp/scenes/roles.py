"""Who is an event's PersonX, and who its PersonY."""

from collections.abc import Mapping, Sequence

from spacy.tokens import Span as Words
from spacy.tokens import Token

from gdin_allennlp.scenes.lexicon import is_verb_of
from gdin_allennlp.scenes.person import Person

_GIVING = frozenset(
    "bring deliver give hand lend mail offer pass read sell send serve show teach write".split()
)


def assign_roles(
    sentence: Words, persons: Sequence[Person], entities: Mapping[Person, int]
) -> tuple[Person | None, Person | None]:
    members = {member for person in persons for member in person.members}
    persons = sorted((p for p in persons if p not in members), key=lambda p: p.words.start)
    x = _person_x(sentence, persons)
    # In "my wife and I left", "my" is part of PersonX.
    same = {entities[person] for person in (x, *x.members)} if x else set()
    others = [p for p in persons if entities[p] not in same and not p.is_reflexive]
    return x, min(others, key=_rank_as_person_y, default=None)


def _person_x(sentence: Words, persons: Sequence[Person]) -> Person | None:
    if not persons:
        return None
    subjects = [p for p in persons if p.is_subject or _stands_as_subject(p, sentence)]
    main = _main_verb(sentence)
    for person in subjects:
        if person.anchor.head == main and person.anchor != main:
            return person
    return next(iter(subjects), None)


def _main_verb(sentence: Words) -> Token:
    """Of two clauses with only a comma between them, the parser makes the second the root."""
    verb = sentence.root
    while not is_verb_of(verb, "speech", "mind"):
        earlier = [child for child in verb.lefts if child.dep_ == "ccomp"]
        if not earlier or any(child.dep_ == "mark" for child in earlier[0].children):
            break
        verb = earlier[0]
    return verb


def _stands_as_subject(person: Person, sentence: Words) -> bool:
    """Whatever the parser says: it opens the sentence, or follows the verb in `"No," said Al`."""
    doc, phrase = sentence.doc, person.phrase
    if person.is_possessor or phrase.end >= sentence.end:
        return False
    after = doc[phrase.end]
    if phrase.start == sentence.start:
        return not after.is_punct and after.lower_ not in ("and", "or")
    if phrase.start < sentence.start + 2:
        return False
    return doc[phrase.start - 2].is_quote and is_verb_of(doc[phrase.start - 1], "speech")


def _rank_as_person_y(person: Person) -> int:
    anchor = person.anchor
    while anchor.dep_ in ("conj", "appos") and anchor.head.pos_ in ("NOUN", "PROPN", "PRON"):
        anchor = anchor.head
    preposition = anchor.head if anchor.dep_ == "pobj" else None
    if person.is_possessor:
        return 6
    if anchor.dep_ == "dative":
        return 1
    if person.is_object or anchor.dep_ == "dobj":
        return 2
    if preposition is not None:
        gives = preposition.lower_ == "to" and preposition.head.lemma_ in _GIVING
        return 1 if gives else 3 if preposition.dep_ == "agent" else 4
    return 5 if person.is_subject else 7
