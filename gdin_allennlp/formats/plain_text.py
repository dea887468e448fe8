"""Plain text: one passage a line, or wrapped paragraphs with blank lines between them."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from gdin_allennlp.formats.table import Row

_ENDS_A_SENTENCE = re.compile(r"""[.!?…]["'”’)\]]*$""")


def rows(lines: Iterable[str], name: str) -> Iterator[Row]:
    paragraph: list[str] = []
    start = 0
    for number, line in enumerate(chain(map(str.strip, lines), [""]), start=1):
        if line:
            start = start if paragraph else number
            paragraph.append(line)
        # A first line that stops in mid-sentence shows that the paragraph is wrapped.
        if paragraph and (not line or _ENDS_A_SENTENCE.search(paragraph[0])):
            yield Row({"passage": " ".join(paragraph)}, f"{name}, line {start}")
            paragraph = []
