"""MCTest's TSV files: a story a line with four questions, and the answers in a file beside it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gdin_allennlp.errors import InputError
from gdin_allennlp.formats import table
from gdin_allennlp.formats.data_file import DataFile, Row
from gdin_allennlp.formats.layouts import Layout
from gdin_allennlp.storage.files import read_lines

_QUESTIONS = _CHOICES = 4
_CELLS = 3 + _QUESTIONS * (1 + _CHOICES)
_QUESTION = re.compile(r"(one|multiple): ", re.IGNORECASE)


def find_start(file: DataFile, layouts: Sequence[Layout]) -> tuple[str, int] | None:
    """If this is MCTest: its delimiter, and the lines above its first row."""
    for index, line in enumerate(file.opening):
        for delimiter in table.DELIMITERS:
            if len(re.findall(f'(?i)[{delimiter}]"?{_QUESTION.pattern}', line)) == _QUESTIONS:
                return delimiter, index
    return None


def rows(file: DataFile, layouts: Sequence[Layout]) -> Iterator[Row]:
    """A question's `type` says whether it needs "one" sentence of the story or "multiple"."""
    start, answers_path = find_start(file, layouts), file.beside(".ans")
    assert start is not None
    answers = _answers(answers_path) if answers_path else None
    stories = 0
    for cells, origin in table.headerless(file, *start):
        if len(cells) < _CELLS or any(cells[_CELLS:]) or not _QUESTION.match(cells[3]):
            raise InputError(
                f"{origin}: MCTest has {_CELLS} cells in a row: an id, properties, the story, and "
                "four questions that are each followed by their answers."
            )
        story = cells[2].replace("\\newline", "\n").replace("\\tab", "\t")
        for index in range(_QUESTIONS):
            question, *choices = cells[3 + index * (1 + _CHOICES) :][: 1 + _CHOICES]
            record = {"id": f"{cells[0]}-{index}", "passage": story, "choices": choices}
            if kind := _QUESTION.match(question):
                record["type"], question = kind[1].lower(), question[kind.end() :]
            label = {"label": answers[stories][index]} if answers and stories < len(answers) else {}
            yield Row({**record, "question": question, **label}, origin)
        stories += 1
    if answers is not None and len(answers) != stories:
        raise InputError(f"{answers_path}: there are {len(answers)} lines for {stories} stories.")


def _answers(path: Path) -> list[list[int]]:
    answers = []
    for number, line in enumerate(read_lines(path), start=1):
        if letters := line.upper().split():
            if len(letters) != _QUESTIONS or not set(letters) <= set("ABCD"):
                raise InputError(f"{path}, line {number}: a line has four letters from A to D.")
            answers.append(["ABCD".index(letter) for letter in letters])
    return answers
