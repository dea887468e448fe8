"""Scenes as a table, with a row for each person in each event."""

from collections.abc import Iterator
from typing import Any

from gdin_allennlp.schema import Record, Relation

_COLUMNS = {
    "intent": (Relation.X_INTENT, None),
    "need": (Relation.X_NEED, None),
    "attribute": (Relation.X_ATTR, None),
    "effect": (Relation.X_EFFECT, Relation.O_EFFECT),
    "feeling": (Relation.X_REACT, Relation.O_REACT),
    "want": (Relation.X_WANT, Relation.O_WANT),
}
"""Each kind of knowledge, with its relation for PersonX and for PersonY."""
HEADER = [
    *("record", "id", "event", "sentence", "person", "entity", "role", "mention"),
    *(f"guessed_{kind}" for kind in _COLUMNS),
]


def people_rows(record: Record, number: int) -> Iterator[list[Any]]:
    """`number` is the record's place in its file."""
    assert record.scene is not None
    for place, event in enumerate(record.scene.events, start=1):
        for role, person in enumerate(event.roles):
            if person:
                yield [
                    *(number, record.fields.get("id"), place, event.text),
                    *(person.name, person.entity, ("PersonX", "PersonY")[role], person.text),
                    *(event.knowledge.get(both[role] or "") for both in _COLUMNS.values()),
                ]
