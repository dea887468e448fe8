"""What nouns tell of how people stand to each other, and of their age."""

from gdin_allennlp.scenes.lexicon import plain_noun
from gdin_allennlp.scenes.mentions.person import Person

_RECIPROCAL = [
    ("son daughter child baby", "father mother"),
    ("grandson granddaughter grandchild", "grandfather grandmother"),
    ("stepson stepdaughter", "stepfather stepmother"),
    ("nephew niece", "uncle aunt"),
    ("husband", "wife"),
    ("boyfriend", "girlfriend"),
]
COUNTERPARTS = {
    noun: frozenset(others.split())
    for pair in _RECIPROCAL
    for nouns, others in (pair, pair[::-1])
    for noun in nouns.split()
}
"""If Ann is Tom's daughter, then her father is Tom."""

OF_ADULTS = frozenset(
    "baby child daughter grandchild granddaughter grandson husband son wife".split()
)
"""Whoever has one of these is grown up."""

_YOUNG = frozenset("baby boy child daughter girl lad lass maiden miss son youngster youth".split())
_GROWN = frozenset(
    "aunt father gentleman grandfather grandmother husband king lady madame man mother mr mrs "
    "queen uncle wife woman".split()
)


def age(person: Person) -> str | None:
    """ "young" or "grown", if the mention's words tell."""
    words = {plain_noun(person.noun), person.title}
    if words & _YOUNG or any(token.lower_ in ("young", "little") for token in person.phrase):
        return "young"
    is_old = any(token.lower_ in ("old", "elderly") for token in person.phrase[:2])
    return "grown" if words & _GROWN or is_old else None
