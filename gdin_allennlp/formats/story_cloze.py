"""The Story Cloze Test's CSV files, 2016 and 2018, with or without answers."""

from gdin_allennlp.errors import InputError
from gdin_allennlp.formats.table import Layout
from gdin_allennlp.schema import Json, whole_number

_SENTENCES = tuple(f"InputSentence{n}" for n in (1, 2, 3, 4))
_ENDINGS = ("RandomFifthSentenceQuiz1", "RandomFifthSentenceQuiz2")


def _convert(row: Json) -> Json:
    record = {"id": row["InputStoryid"]} if "InputStoryid" in row else {}
    record["passage"] = [row[column] for column in _SENTENCES]
    record["choices"] = [row[column] for column in _ENDINGS]
    if answer := row.get("AnswerRightEnding"):
        number = whole_number(answer)
        if number is None or number not in (1, 2):
            raise InputError(f'"AnswerRightEnding" is {answer}, but it must be 1 or 2.')
        record["label"] = number - 1
    return record


def _rocstories(columns: set[str]) -> str | None:
    if {"storytitle", "sentence5"} <= columns:
        return (
            "this is a ROCStories file of five-sentence stories, which has no endings to choose "
            "from. Use a Story Cloze file, whose name starts with cloze_test."
        )
    return None


LAYOUT = Layout(
    name="Story Cloze",
    required=_SENTENCES + _ENDINGS,
    optional=("InputStoryid", "AnswerRightEnding"),
    convert=_convert,
    mistaken_for=_rocstories,
)
