"""ATOMIC's many ways to write a person, or no answer."""

import re
from collections.abc import Iterable

PLACEHOLDER = re.compile(r"\bPerson([XYZ])\b")

# "person", its typing slips, and "person's" as in "person's x".
_PERSON = r"(?:p(?=\w*s)(?=\w*[nm])[ersonm]{4,6}|p\wrson|\w?erson|peron|perso)(?:'s)?"
_SPELLING = re.compile(
    rf"""
    (?: \b(?:the\ )?{_PERSON}[\ _.-]*["']?(?P<after>[xyz])[xyz"]?
      | (?<![\w'-])(?:the\ )?(?P<alone>[xyz])(?!-|\ ?(?:rays?|box|mas)\b|'all)(?:\ person\b)?
    )
    (?P<owns>\ ?['"`;]\ ?s|s'?|\ s|')?(?!\w)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_PLAIN_WORDS = {"X": "someone", "Y": "another person", "Z": "a third person"}
_SWAPPED = {"X": "Y", "Y": "X", "Z": "Z"}
_WITH_OWNER = re.compile(r"\bPerson[XYZ](?:'s)?\b")
_SPOKEN = {
    "PersonX": "I",
    "PersonX's": "my",
    "PersonY": "you",
    "PersonY's": "your",
    "PersonZ": "someone",
    "PersonZ's": "someone's",
}
_GLUED = re.compile(r"(?<=\w)(?=person[xyz])|(?<=person[xyz])(?=\w\w)", re.IGNORECASE)
_NO_ANSWER = re.compile(r"(to )?(none|non|no|nil|null|nothing|n/?a|unknown)?", re.IGNORECASE)


def standardise(text: str) -> str:
    """Spells "person x", "X's" and "personY" as PersonX, PersonX's and PersonY."""

    def spell(match: re.Match[str]) -> str:
        letter = match["after"] or match["alone"]
        return f"Person{letter.upper()}" + ("'s" if match["owns"] else "")

    return _SPELLING.sub(spell, _GLUED.sub(" ", " ".join(text.replace("’", "'").split())))


def clean_answer(text: str) -> str | None:
    """An answer in standard spelling, or None if it says that there is none or has a blank."""
    text = standardise(text).strip(" .,;:!")
    if _NO_ANSWER.fullmatch(text) or "__" in text or not any(map(str.isalpha, text)):
        return None
    return text


def plain(texts: Iterable[str]) -> list[str]:
    """For a sentence embedder, which knows words and not placeholders."""
    return [PLACEHOLDER.sub(lambda match: _PLAIN_WORDS[match[1]], text) for text in texts]


def swap_roles(text: str) -> str:
    """PersonX becomes PersonY, and PersonY PersonX."""
    return PLACEHOLDER.sub(lambda match: "Person" + _SWAPPED[match[1]], text)


def as_told_by_x(event: str) -> str:
    """ "I robbed you": an embedder already knows these two apart, in one word piece each."""
    return _WITH_OWNER.sub(lambda match: _SPOKEN[match[0]], event.replace("___", "something"))
