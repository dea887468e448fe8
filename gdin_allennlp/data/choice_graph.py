"""A scene with its choices as tensors, in which every node is a frozen embedder's vector."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy
import torch
from allennlp.data import Field
from torch import Tensor

from gdin_allennlp.data.knowledge_nodes import AnswerVectors
from gdin_allennlp.data.scene_graph import ABSENT
from gdin_allennlp.scenes.anonymity import question_without_names, without_names
from gdin_allennlp.schema import Event, Record, Relation

_NAMES = ("PersonX", "PersonY")


class ChoiceGraph(TypedDict):
    """A batch of scenes. A node is a row of `vectors`, and what a scene lacks is `ABSENT`."""

    vectors: Tensor
    """Shape: (rows, dim). The last is all zeros."""
    events: Tensor
    """Shape: (batch, events, slots). The event, PersonX, PersonY and each of `relations`."""
    choices: Tensor
    """Shape: (batch, choices, slots)"""
    entities: Tensor
    """Shape: (batch, events, 2)"""
    choice_entities: Tensor
    """Shape: (batch, choices, 2)"""
    question: Tensor
    """Shape: (batch,)"""
    relations: list[Relation]


class _Scene(NamedTuple):
    vectors: list[Any]
    events: numpy.ndarray
    """Shape: (events, slots + 2). Rows of its own `vectors`, and then the two entities."""
    choices: numpy.ndarray
    question: int


class ChoiceGraphField(Field[Any]):
    """A batch is a `ChoiceGraph`."""

    __slots__ = ("_relations", "_scene")

    def __init__(self, scene: _Scene, relations: Sequence[Relation]) -> None:
        self._scene, self._relations = scene, relations

    @classmethod
    def of_records(
        cls, records: Sequence[Record], relations: Sequence[Relation], nodes: AnswerVectors
    ) -> Iterator["ChoiceGraphField"]:
        scenes = [_with_keys(record, relations, nodes) for record in records]
        vectors = nodes.of(key for scene in scenes for key in scene.vectors)
        for scene in scenes:
            yield cls(scene._replace(vectors=[vectors[key] for key in scene.vectors]), relations)

    def __len__(self) -> int:
        return len(self._scene.events)

    def get_padding_lengths(self) -> dict[str, int]:
        return {"events": len(self)}

    def as_tensor(self, padding_lengths: dict[str, int]) -> _Scene:
        return self._scene

    def batch_tensors(self, tensor_list: list[_Scene]) -> ChoiceGraph:
        vectors = [vector for scene in tensor_list for vector in scene.vectors]
        starts = numpy.cumsum([0, *(len(scene.vectors) for scene in tensor_list)])[:-1]

        def in_batch(tables: list[numpy.ndarray]) -> Tensor:
            batch = numpy.full((len(tables), max(map(len, tables)), tables[0].shape[1]), ABSENT)
            for target, table in zip(batch, tables, strict=True):
                target[: len(table)] = table
            batch[..., :-2] += starts[:, None, None] * (batch[..., :-2] != ABSENT)
            return torch.from_numpy(batch)

        events = in_batch([scene.events for scene in tensor_list])
        choices = in_batch([scene.choices for scene in tensor_list])
        questions = numpy.array([scene.question for scene in tensor_list])
        return {
            "vectors": torch.from_numpy(numpy.stack([*vectors, numpy.zeros_like(vectors[0])])),
            "events": events[..., :-2],
            "choices": choices[..., :-2],
            "entities": events[..., -2:],
            "choice_entities": choices[..., -2:],
            "question": torch.from_numpy(questions + starts * (questions != ABSENT)),
            "relations": list(self._relations),
        }

    def human_readable_repr(self) -> list[list[int]]:
        return self._scene.events.tolist()


def _with_keys(record: Record, relations: Sequence[Relation], nodes: AnswerVectors) -> _Scene:
    """In place of each vector, the key by which `nodes` makes it."""
    assert record.scene is not None
    rows: dict[Any, int] = {}

    def row(key: Hashable) -> int:
        return ABSENT if key is None else rows.setdefault(key, len(rows))

    def slots(event: Event, text: str) -> list[int]:
        """A person starts as the event that they are in."""
        said = without_names(text, event)
        # A choice that is only a name says what its prompt does: "PersonX is relieved".
        own = row(without_names(event.prompt, event) if said in _NAMES and event.prompt else said)
        return [
            own,
            *(own if person else ABSENT for person in event.roles),
            *(row(nodes.key(event, relation)) for relation in relations),
            *(person.entity if person else ABSENT for person in event.roles),
        ]

    events = [slots(event, event.text) for event in record.scene.events]
    choices = list(map(slots, record.scene.choices, record.choices))
    question = row(question_without_names(record.question, record.scene) or None)
    # An empty scene has one event, which stays absent.
    events = events or [[ABSENT] * len(choices[0])]
    return _Scene(list(rows), numpy.array(events), numpy.array(choices), question)
