"""Scenes with a part spoiled on purpose, to measure what that part is worth."""

import json
import zlib
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from gdin_allennlp.errors import SettingsError
from gdin_allennlp.scenes import SceneRestorer
from gdin_allennlp.schema import Event, Record, Scene
from gdin_allennlp.storage.files import read_lines

CONTROLS = ("no_knowledge", "no_coreference", "other_knowledge")
_OTHER_STORIES = Path(__file__).parents[1] / "demo" / "train.jsonl"


class Control:
    """A record's result never depends on the records around it."""

    def __init__(self, name: str, restorer: SceneRestorer) -> None:
        if name not in CONTROLS:
            raise SettingsError(f'"control" is {name}, which is none of {", ".join(CONTROLS)}.')
        self.name = name
        self._restorer = restorer

    def __call__(self, scene: Scene) -> Scene:
        if self.name == "no_knowledge":
            return Scene(tuple(replace(event, knowledge={}) for event in scene.events))
        if self.name == "other_knowledge":
            return Scene(tuple(map(self._with_other_knowledge, scene.events)))
        numbers = count()

        def unlinked(event: Event) -> Event:
            x, y = (person and replace(person, entity=next(numbers)) for person in event.roles)
            return replace(event, person_x=x, person_y=y)

        return Scene(tuple(map(unlinked, scene.events)))

    def other_event(self, event: Event) -> tuple[Event, Scene]:
        """An event of a demo story, with the same relations if any has them, and its scene."""
        relations = event.knowledge.keys()
        others = [pair for pair in self._others if relations <= pair[0].knowledge.keys()]
        others = others or self._others
        return others[zlib.crc32(event.text.encode()) % len(others)]

    def _with_other_knowledge(self, event: Event) -> Event:
        """The same nodes about the same people, but said of the other event."""
        other, _ = self.other_event(event)
        knowledge = {
            relation: _renamed(other.knowledge[relation], other, event, relation)
            for relation in event.knowledge
            if relation in other.knowledge
        }
        return replace(event, knowledge=knowledge)

    @cached_property
    def _others(self) -> list[tuple[Event, Scene]]:
        records = (Record.from_json(json.loads(line)) for line in read_lines(_OTHER_STORIES))
        restored: Any = self._restorer.add_scenes(records)
        return [(event, record.scene) for record in restored for event in record.scene.events]


def _renamed(sentence: str, source: Event, target: Event, relation: str) -> str:
    old, new = (event.roles[not relation.startswith("x")] for event in (source, target))
    if not (old and new and sentence.lower().startswith(old.name.lower())):
        return sentence
    return new.name[0].upper() + new.name[1:] + sentence[len(old.name) :]
