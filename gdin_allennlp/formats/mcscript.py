"""MCScript's XML (SemEval-2018 Task 11): one record for each question."""

from collections.abc import Iterator, Sequence
from typing import NoReturn
from xml.parsers import expat

from gdin_allennlp.errors import InputError
from gdin_allennlp.formats.data_file import DataFile, Row
from gdin_allennlp.formats.layouts import Layout
from gdin_allennlp.schema import Json


def fits(file: DataFile, layouts: Sequence[Layout]) -> bool:
    return file.first_line.startswith(("<?xml", "<data>", "<!DOCTYPE data"))


def rows(file: DataFile, layouts: Sequence[Layout]) -> Iterator[Row]:
    reader = _Reader(file.name)
    for line in file.lines():
        yield from reader.feed(line)
    yield from reader.feed("", is_last=True)


class _Reader:
    """expat, because it knows the line of each element and lets us refuse entities."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._characters
        self._parser.EntityDeclHandler = self._parser.SkippedEntityHandler = self._refuse_entity
        self._instance: dict[str, str] = {}
        self._text: list[str] = []
        self._in_text = False
        self._questions: list[Row] = []
        self._finished: list[Row] = []

    def feed(self, text: str, is_last: bool = False) -> list[Row]:
        try:
            self._parser.Parse(text, is_last)
        except expat.ExpatError as error:
            self._fail(f"not well-formed XML ({expat.ErrorString(error.code)}).")
        finished, self._finished = self._finished, []
        return finished

    @property
    def _origin(self) -> str:
        return f"{self._name}, line {self._parser.CurrentLineNumber}"

    def _fail(self, cause: str) -> NoReturn:
        raise InputError(f"{self._origin}: {cause}") from None

    def _refuse_entity(self, name: str, *details: object) -> None:
        self._fail(f'XML entities are not read. Write out "{name}" in full.')

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, attributes = tag.lower(), {key.lower(): value for key, value in attributes.items()}
        if tag == "instance":
            self._instance, self._text = attributes, []
        elif tag == "text":
            self._in_text = True
        elif tag == "question":
            self._questions.append(Row(self._question(attributes), self._origin))
        elif tag == "answer":
            if not self._questions:
                self._fail("an answer stands outside any question.")
            self._add_answer(self._questions[-1].fields, attributes)

    def _question(self, attributes: dict[str, str]) -> Json:
        if "text" not in attributes:
            self._fail('the question has no "text".')
        others = {**self._instance, **attributes}
        return {
            "id": f"{self._instance.get('id', '')}-{attributes.get('id', len(self._questions))}",
            "passage": "",
            "question": attributes["text"],
            "choices": [],
            **{key: value for key, value in others.items() if key not in ("id", "text")},
        }

    def _add_answer(self, record: Json, attributes: dict[str, str]) -> None:
        correct = attributes.get("correct", "").strip().lower()
        if correct not in ("true", "false", ""):
            self._fail(f'"correct" is "{attributes["correct"]}", but it must be True or False.')
        if correct == "true":
            if "label" in record:
                self._fail("the question has two correct answers.")
            record["label"] = len(record["choices"])
        record["choices"].append(attributes.get("text", ""))

    def _characters(self, text: str) -> None:
        if self._in_text:
            self._text.append(text)

    def _end(self, tag: str) -> None:
        if tag.lower() == "text":
            self._in_text = False
        elif tag.lower() == "instance":
            for question in self._questions:
                question.fields["passage"] = "".join(self._text).strip()
            self._finished += self._questions
            self._questions = []
