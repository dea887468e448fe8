"""Users' text in markup, and the colours of its people."""

import html
import re
import unicodedata
from collections.abc import Iterator

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Dark enough to read on their tints, and apart for most kinds of colour blindness.
_COLOURS = (
    ("#0b62a4", "#dcecf9"),
    ("#b34d00", "#fde6d2"),
    ("#00755a", "#d6f2e9"),
    ("#9c3a7d", "#f7e0ef"),
    ("#756200", "#f8f1c6"),
    ("#5546b8", "#e6e3fa"),
    ("#b0222f", "#fbdfe1"),
    ("#3f6570", "#dfebee"),
)


def escape(text: object) -> str:
    return html.escape(_NOT_IN_XML.sub("\ufffd", str(text)))


def colours(entity: int) -> tuple[str, str]:
    """A person's ink and tint."""
    return _COLOURS[entity % len(_COLOURS)]


def _ems(character: str) -> float:
    """At least as wide as in the common sans-serif fonts, as SVG cannot wrap text by itself."""
    if unicodedata.east_asian_width(character) in "WF" or character in "mwMW@%—…":
        return 1.05 if ord(character) < 0x1F000 else 1.3
    if character in " .,:;'!|ijlftrI":
        return 0.36
    return 0.76 if character.isupper() or not character.isascii() else 0.62


def wrap(text: str, ems: float) -> Iterator[str]:
    line, width = "", 0.0
    for word in text.split():
        size = sum(map(_ems, word))
        if line and width + _ems(" ") + size > ems:
            yield line
            line, width = "", 0.0
        for character in f" {word}" if line else word:
            if width + _ems(character) > ems:  # A word that is longer than a line.
                yield line
                line, width = "", 0.0
            line, width = line + character, width + _ems(character)
    yield line
