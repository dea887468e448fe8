"""JSON Lines: one object a line."""

import json
from collections.abc import Iterable, Iterator

from gdin_allennlp.errors import InputError
from gdin_allennlp.formats.table import Row


def rows(lines: Iterable[str], name: str) -> Iterator[Row]:
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        origin = f"{name}, line {number}"
        try:
            # Files joined with `cat` keep their byte-order marks.
            fields = json.loads(line.removeprefix("\ufeff"))
        except (ValueError, RecursionError) as error:
            cause = (
                f"{error.msg}: column {error.pos + 1}"
                if isinstance(error, json.JSONDecodeError)
                else error
            )
            raise InputError(
                f"{origin}: not JSON ({cause}). Each line must hold one whole record."
            ) from None
        yield Row(fields, origin)
