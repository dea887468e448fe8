"""Records and scenes, and their JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gdin_allennlp.errors import InputError
from gdin_allennlp.storage.files import is_unicode

SCENE_VERSION = 1
RELATIONS = ("xIntent", "xEffect", "oEffect", "xAttr")
"""The paper's four relations. One that starts with "x" is about PersonX, the others PersonY."""
SOCIAL_RELATIONS = (
    *("xIntent", "xNeed", "xAttr", "xEffect", "xReact", "xWant"),
    *("oEffect", "oReact", "oWant"),
)
UNLABELLED = -1
"""The label of a record that has none, as on the Hugging Face hub."""

MAX_PASSAGE_CHARACTERS = 100_000
MAX_EVENTS = 5_000
MAX_CHOICES = 100
MAX_CHOICE_CHARACTERS = 10_000
"""For the question too."""
_KEYS = ("passage", "question", "choices", "label", "scene")

Json = dict[str, Any]
Span = tuple[int, int]
"""Character offsets into the passage, end exclusive."""
Passage = str | tuple[str, ...]
"""Running text, or sentences that are one event each."""


def passage_text(passage: str | Sequence[str]) -> str:
    """The text that spans point into."""
    return passage if isinstance(passage, str) else " ".join(passage)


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
    """A sentence, its two roles, and one sentence of knowledge for each relation that applies."""

    text: str
    span: Span
    person_x: Mention | None
    person_y: Mention | None
    knowledge: Mapping[str, str]

    @property
    def roles(self) -> tuple[Mention | None, Mention | None]:
        return self.person_x, self.person_y

    def to_json(self) -> Json:
        return {
            "text": self.text,
            "span": list(self.span),
            "person_x": self.person_x and self.person_x.to_json(),
            "person_y": self.person_y and self.person_y.to_json(),
            "knowledge": dict(self.knowledge),
        }


@dataclass(frozen=True)
class Scene:
    """The events of a passage, in order."""

    events: tuple[Event, ...]

    def to_json(self) -> Json:
        return {"version": SCENE_VERSION, "events": [event.to_json() for event in self.events]}

    def to_svg(self, weights: Sequence[float] | None = None) -> str:
        """The graph, with a weight for each event if they are given."""
        from gdin_allennlp.view.graph import draw

        return draw(self, weights)

    def _repr_svg_(self) -> str:
        """How Jupyter shows a scene."""
        return self.to_svg()

    @classmethod
    def from_json(cls, scene: Any, text: str) -> "Scene":
        """Reads a scene, and checks it against the passage's `text`."""
        if not isinstance(scene, dict) or not isinstance(scene.get("events"), list):
            raise InputError('"scene" must be an object with a list of "events".')
        if scene.get("version", SCENE_VERSION) != SCENE_VERSION:
            raise InputError(
                f'"scene" has version {_shown(scene["version"])}, but this release reads version '
                f"{SCENE_VERSION}. Upgrade gdin-allennlp, or remove the scene to restore it again."
            )
        check_events(len(scene["events"]), '"scene"')
        events: list[Event] = []
        for number, node in enumerate(scene["events"], start=1):
            event = _event(node, text, f'"scene", event {number}')
            if events and event.span[0] < events[-1].span[1]:
                raise InputError(f'"scene", event {number} starts before the previous one ends.')
            events.append(event)
        return cls(tuple(events))


@dataclass(frozen=True)
class Record:
    """A passage with its choices. `fields` is the JSON that it came from, unknown keys included."""

    passage: Passage
    question: str
    choices: tuple[str, ...]
    label: int | None
    scene: Scene | None
    fields: Mapping[str, Any]
    origin: str
    """Where errors say the record is, such as "stories.jsonl, line 12"."""

    @property
    def text(self) -> str:
        return passage_text(self.passage)

    def is_right(self, choice: int) -> bool:
        """A choice with the same words as the labelled one is as right."""
        if self.label is None:
            return False
        return self.choices[choice].split() == self.choices[self.label].split()

    def with_scene(self, scene: Scene) -> "Record":
        return replace(self, scene=scene, fields={**self.fields, "scene": scene.to_json()})

    @classmethod
    def from_json(cls, fields: Any, origin: str = "record", needs_choices: bool = True) -> "Record":
        try:
            if not isinstance(fields, dict):
                raise InputError(f"a record is a JSON object, not {_shown(fields)}.")
            fields = {_spelled(key, fields): value for key, value in fields.items()}
            passage = _passage(fields)
            choices = _choices(fields) if needs_choices or "choices" in fields else ()
            question, label, scene = (fields.get(key) for key in ("question", "label", "scene"))
            return cls(
                passage=passage,
                question="" if question is None else _short(question, '"question"', blank=True),
                choices=choices,
                label=_label(label, len(choices)) if choices else None,
                scene=None if scene is None else Scene.from_json(scene, passage_text(passage)),
                fields=fields,
                origin=origin,
            )
        except InputError as error:
            raise InputError(f"{origin}: {error}") from None


def whole_number(value: Any) -> int | None:
    """1, 1.0 and "1" are all 1; anything else, `true` included, is None."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return int(number) if number.is_integer() and not isinstance(value, bool) else None


def check_events(count: int, what: str) -> None:
    if count > MAX_EVENTS:
        raise InputError(
            f"{what} has {count:,} sentences, over the limit of {MAX_EVENTS:,}. "
            "Split it into several records."
        )


def _shown(value: Any) -> str:
    text = json.dumps(value, default=repr)
    return text if len(text) <= 40 else text[:37] + "..."


def _spelled(key: str, fields: Json) -> str:
    """A "Question" is the "question", not an unknown field that the model would never see."""
    ours = key.strip().lower()
    return ours if ours in _KEYS and ours not in fields else key


def _required(fields: Json, key: str) -> Any:
    if key not in fields:
        raise InputError(f'"{key}" is missing. The record has: {", ".join(fields) or "nothing"}.')
    return fields[key]


def _text(value: Any, what: str, blank: bool = False) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} must be text, not {_shown(value)}.")
    if not blank and not value.strip():
        raise InputError(f"{what} is empty.")
    if not is_unicode(value):
        raise InputError(f"{what} holds half of a surrogate pair, such as a cut emoji. Remove it.")
    return value


def _short(value: Any, what: str, blank: bool = False) -> str:
    if len(_text(value, what, blank)) > MAX_CHOICE_CHARACTERS:
        raise InputError(
            f"{what} has {len(value):,} characters, over the limit of {MAX_CHOICE_CHARACTERS:,}."
        )
    return value


def _passage(fields: Json) -> Passage:
    value = _required(fields, "passage")
    passage: Passage
    if isinstance(value, list | tuple):
        check_events(len(value), '"passage"')
        passage = tuple(_text(s, f'sentence {n} of "passage"') for n, s in enumerate(value, 1))
    else:
        passage = _text(value, '"passage"')
    length = len(_text(passage_text(passage), '"passage"'))
    if length > MAX_PASSAGE_CHARACTERS:
        raise InputError(
            f'"passage" has {length:,} characters, over the limit of '
            f"{MAX_PASSAGE_CHARACTERS:,}. Split it into several records."
        )
    return passage


def _choices(fields: Json) -> tuple[str, ...]:
    choices = _required(fields, "choices")
    if not isinstance(choices, list | tuple):
        raise InputError(f'"choices" must be a list of texts, not {_shown(choices)}.')
    if not 2 <= len(choices) <= MAX_CHOICES:
        raise InputError(f'"choices" has {len(choices)}, but a record needs 2 to {MAX_CHOICES}.')
    return tuple(_short(choice, f'choice {n} of "choices"') for n, choice in enumerate(choices, 1))


def _label(value: Any, choices: int) -> int | None:
    label = whole_number(value)
    if value is None or value == "" or label == UNLABELLED:
        return None
    if label is None or not 0 <= label < choices:
        raise InputError(
            f'"label" is {_shown(value)}, but there are {choices} choices. Labels count from 0.'
        )
    return label


def _span(node: Any, text: str, what: str) -> Span:
    match node:
        case {"span": [int(start), int(end)]} if 0 <= start < end <= len(text):
            if node.get("text", text[start:end]) != text[start:end]:
                raise InputError(
                    f"{what} is {_shown(node['text'])}, but the passage has "
                    f'{_shown(text[start:end])} at its span. Mend it, or remove "scene".'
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
    name = _text(node.get("name", text[start:end]), f"{what}'s name")
    return Mention(text[start:end], (start, end), name, entity)


def _event(node: Any, text: str, what: str) -> Event:
    start, end = _span(node, text, what)
    knowledge = node.get("knowledge") or {}
    if not isinstance(knowledge, dict):
        raise InputError(f'{what}: "knowledge" must be an object of relations and sentences.')
    return Event(
        text=text[start:end],
        span=(start, end),
        person_x=_mention(node.get("person_x"), text, f"{what}: person_x"),
        person_y=_mention(node.get("person_y"), text, f"{what}: person_y"),
        knowledge={name: _short(value, f"{what}: {name}") for name, value in knowledge.items()},
    )
