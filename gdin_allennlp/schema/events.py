"""An event, its people and its knowledge."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gdin_allennlp.errors import InputError
from gdin_allennlp.schema.checks import Json, any_text, is_number, short_text, shown, whole_number
from gdin_allennlp.schema.relations import Relation

Span = tuple[int, int]
"""Character offsets into the passage, or into a choice's own text. The end is exclusive."""


class Answer(NamedTuple):
    text: str
    weight: float
    """Its share among the answers to one relation."""
    confidence: float | None = None
    """From 0 to 1, if the source can tell."""

    def to_json(self) -> Json:
        return {name: value for name, value in self._asdict().items() if value is not None}


@dataclass(frozen=True)
class Mention:
    """A person in an event. Mentions of one person share `entity`; the knowledge uses `name`."""

    text: str
    span: Span
    name: str
    entity: int

    def to_json(self) -> Json:
        return {**vars(self), "span": list(self.span)}


@dataclass(frozen=True)
class Event:
    """A sentence, its two roles, and one sentence of knowledge for each relation that applies.

    `prompt` is what the source was asked about. A relation's `answers` start with its sentence.
    """

    text: str
    span: Span
    person_x: Mention | None
    person_y: Mention | None
    knowledge: Mapping[str, str]
    prompt: str = ""
    answers: Mapping[str, tuple[Answer, ...]] = field(default_factory=dict)

    @property
    def roles(self) -> tuple[Mention | None, Mention | None]:
        return self.person_x, self.person_y

    def person_of(self, relation: str) -> Mention | None:
        return self.roles[Relation(relation).role]

    def answers_to(self, relation: str) -> tuple[Answer, ...]:
        """A sentence that was corrected or taken out overrules the answers that came with it."""
        sentence, answers = self.knowledge.get(relation), self.answers.get(relation, ())
        if sentence is None:
            return () if self.person_of(relation) else answers
        return answers if answers and answers[0].text == sentence else (Answer(sentence, 1.0),)

    def to_json(self) -> Json:
        node: Json = {
            "text": self.text,
            "span": list(self.span),
            "person_x": self.person_x and self.person_x.to_json(),
            "person_y": self.person_y and self.person_y.to_json(),
            "knowledge": dict(self.knowledge),
        }
        if self.prompt:
            node["prompt"] = self.prompt
        if self.answers:
            node["answers"] = {
                relation: [answer.to_json() for answer in answers]
                for relation, answers in self.answers.items()
            }
        return node

    @classmethod
    def from_json(cls, node: Any, text: str, what: str) -> "Event":
        """Checks its spans against `text`."""
        start, end = _span(node, text, what)
        knowledge, answers = node.get("knowledge") or {}, node.get("answers") or {}
        if not isinstance(knowledge, dict) or not isinstance(answers, dict):
            raise InputError(f'{what}: "knowledge" and "answers" must be objects of relations.')
        return cls(
            text=text[start:end],
            span=(start, end),
            person_x=_mention(node.get("person_x"), text, f"{what}: person_x"),
            person_y=_mention(node.get("person_y"), text, f"{what}: person_y"),
            knowledge={name: short_text(one, f"{what}: {name}") for name, one in knowledge.items()},
            prompt=any_text(node.get("prompt") or "", f"{what}: prompt", blank=True),
            answers={name: _answers(some, f"{what}: {name}") for name, some in answers.items()},
        )


def _span(node: Any, text: str, what: str) -> Span:
    match node:
        case {"span": [int(start), int(end)]} if 0 <= start < end <= len(text):
            if node.get("text", text[start:end]) != text[start:end]:
                raise InputError(
                    f"{what} is {shown(node['text'])}, but the passage has "
                    f'{shown(text[start:end])} at its span. Mend it, or remove "scene".'
                )
            return start, end
    raise InputError(f'{what} needs a "span" of [start, end] inside the passage.')


def _mention(node: Any, text: str, what: str) -> Mention | None:
    if node is None:
        return None
    start, end = _span(node, text, what)
    entity = whole_number(node.get("entity"))
    if entity is None or not 0 <= entity < 2**31:
        raise InputError(f'{what} needs an "entity": a whole number from 0.')
    name = any_text(node.get("name", text[start:end]), f"{what}'s name")
    return Mention(text[start:end], (start, end), name, entity)


def _answers(nodes: Any, what: str) -> tuple[Answer, ...]:
    answers = []
    for node in nodes if isinstance(nodes, list) else [None]:
        if not isinstance(node, dict) or not is_number(node.get("weight")) or node["weight"] <= 0:
            raise InputError(f'{what} needs a list of answers with a "text" and a "weight" over 0.')
        confidence = node.get("confidence") if is_number(node.get("confidence")) else None
        answers.append(Answer(short_text(node.get("text"), what), node["weight"], confidence))
    return tuple(answers)
