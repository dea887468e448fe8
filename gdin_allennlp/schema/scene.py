"""A scene: the events of a passage, and each choice as an event."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from gdin_allennlp.errors import InputError
from gdin_allennlp.schema.checks import Json, any_text, check_events, shown
from gdin_allennlp.schema.drawing import draw
from gdin_allennlp.schema.events import Event

SCENE_VERSION = 2
"""It only adds fields to version 1, each of which may be missing, so one reader takes both."""


class Origin(NamedTuple):
    """What made a scene's events: a source's name and a digest of it, and one of our rules."""

    source: str
    fingerprint: str | None
    relations: tuple[str, ...]
    rules: str


@dataclass(frozen=True)
class Scene:
    """A choice's `text` has the question before it, and its people are the passage's entities."""

    events: tuple[Event, ...]
    choices: tuple[Event, ...] = ()
    origin: Origin | None = None

    def to_json(self) -> Json:
        scene: Json = {"version": SCENE_VERSION}
        if self.origin:
            scene["origin"] = {**self.origin._asdict(), "relations": list(self.origin.relations)}
        scene["events"] = [event.to_json() for event in self.events]
        if self.choices:
            scene["choices"] = [choice.to_json() for choice in self.choices]
        return scene

    def to_svg(self, weights: Sequence[float] | None = None) -> str:
        """The graph, with a weight for each event if they are given."""
        return draw(self.events, weights)

    def _repr_svg_(self) -> str:
        """How Jupyter shows a scene."""
        return self.to_svg()

    @classmethod
    def from_json(cls, scene: Any, text: str) -> "Scene":
        """Reads a scene, and checks it against the passage's `text`."""
        if not isinstance(scene, dict) or not isinstance(scene.get("events"), list):
            raise InputError('"scene" must be an object with a list of "events".')
        if scene.get("version", SCENE_VERSION) not in range(1, SCENE_VERSION + 1):
            raise InputError(
                f'"scene" has version {shown(scene["version"])}, but this release reads up to '
                f"{SCENE_VERSION}. Upgrade gdin-allennlp, or remove the scene to restore it again."
            )
        check_events(len(scene["events"]), '"scene"')
        events: list[Event] = []
        for number, node in enumerate(scene["events"], start=1):
            event = Event.from_json(node, text, f'"scene", event {number}')
            if events and event.span[0] < events[-1].span[1]:
                raise InputError(f'"scene", event {number} starts before the previous one ends.')
            events.append(event)
        return cls(
            tuple(events), _choices(scene.get("choices") or []), _origin(scene.get("origin"))
        )


def _choices(nodes: Any) -> tuple[Event, ...]:
    if not isinstance(nodes, list) or not all(isinstance(node, dict) for node in nodes):
        raise InputError('"scene" must have a list of events as its "choices".')
    choices = []
    for number, node in enumerate(nodes, start=1):
        what = f'"scene", choice {number}'
        text = any_text(node.get("text"), f"{what}: text")
        choices.append(Event.from_json({**node, "span": [0, len(text)]}, text, what))
    return tuple(choices)


def _origin(node: Any) -> Origin | None:
    """No model reads it, so whatever else a user noted there is no error."""
    match node:
        case {"source": str(source), "relations": list(relations), "rules": str(rules)}:
            return Origin(source, node.get("fingerprint"), tuple(relations), rules)
    return None
