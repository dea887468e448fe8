"""What a matcher is shown: the knowledge of each event, and of each choice as an event."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Optional

import numpy
import torch
from allennlp.data import Field, Instance
from more_itertools import constrained_batches

from gdin_allennlp.data.instance_builders import InstanceBuilder, SceneBuilder
from gdin_allennlp.data.knowledge_vectors import KnowledgeVectors
from gdin_allennlp.errors import SettingsError
from gdin_allennlp.knowledge import KnowledgeRegression
from gdin_allennlp.scenes import SceneRestorer
from gdin_allennlp.schema import Record, Scene

logger = logging.getLogger(__name__)

_CHARACTERS_AT_ONCE = 30_000
_PRONOUNS = r"(?i:he|she|i|him|me)|(?P<owner>(?i:his|her|my))"


def anonymous(texts: Iterable[str], scene: Scene) -> list[str]:
    """With PersonX for the scene's names and for pronouns, as in a knowledge base."""
    names = {m.name for event in scene.events for m in event.roles if m and m.name[0].isupper()}
    people = "|".join([*map(re.escape, sorted(names, key=len, reverse=True)), _PRONOUNS])
    pattern = re.compile(rf"\b(?:{people})\b")
    return [
        pattern.sub(lambda match: "PersonX" + "'s" * bool(match["owner"]), text).rstrip(" .!")
        for text in texts
    ]


class KnowledgeField(Field[Any]):
    """Events' (relations, dim) vectors, which instances share. A batch is padded with zeros."""

    __slots__ = ("_events",)

    def __init__(self, events: Sequence[numpy.ndarray]) -> None:
        self._events = events

    def __len__(self) -> int:
        return len(self._events)

    def get_padding_lengths(self) -> dict[str, int]:
        return {"events": len(self)}

    def as_tensor(self, padding_lengths: dict[str, int]) -> torch.Tensor:
        padding = [numpy.zeros_like(self._events[0])] * (padding_lengths["events"] - len(self))
        return torch.from_numpy(numpy.stack([*self._events, *padding]))

    def human_readable_repr(self) -> list[int]:
        return [len(self), *self._events[0].shape]


@InstanceBuilder.register("knowledge_match")
class KnowledgeMatchBuilder(SceneBuilder):
    """Adds `event_knowledge` and `choice_knowledge`, from the restorer's `regression` source.

    These are the vectors that the source's answers stand for. Where a record's scene says something
    else, that sentence's vector takes the place, and zeros that of a sentence that was taken out.
    """

    def __init__(
        self,
        model_name: str,
        *,
        restorer: SceneRestorer,
        serialization_dir: Optional[str] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            model_name, restorer=restorer, serialization_dir=serialization_dir, **kwargs
        )
        if not (isinstance(restorer.knowledge, KnowledgeRegression) and restorer.relations):
            raise SettingsError(
                'The "knowledge_match" builder needs a restorer that has "relations", and '
                '"knowledge" of the type "regression".'
            )
        self._source = restorer.knowledge
        self._vectors = KnowledgeVectors(self._encode)
        self._has_warned = False

    def _encode(self, events: list[str]) -> torch.Tensor:
        return self._source.vectors(events, self.restorer.relations).half()

    def prepare(self, records: Iterable[Record]) -> Iterator[Record]:
        for batch in constrained_batches(
            records, _CHARACTERS_AT_ONCE, get_len=lambda record: len(record.text), strict=False
        ):
            # A record that brings a scene is restored too, so that `build` finds what differs.
            restored = self.restorer.add_scenes(replace(r, scene=None) for r in batch)
            ready = [r if r.scene else own for r, own in zip(batch, restored, strict=True)]
            self._vectors.of(text for record in ready for text in self._texts(record))
            yield from ready

    def build(self, record: Record) -> Instance:
        own = self.restorer.restore(record.passage)
        record = record if record.scene else record.with_scene(own)
        vectors = self._vectors.of(texts := self._texts(record))
        choices = [vectors[text] for text in texts[: len(record.choices)]]
        events = [vectors[text] for text in texts[len(record.choices) :]]
        control = self._control and self._control.name
        if control == "no_knowledge" or self._choices_only:
            events = []
        elif control != "other_knowledge":
            events = list(self._corrected(events, record, own))
        return self._from_sequences(
            self._with_scene(record)[0],
            self._sequences(record, record.text),
            event_knowledge=KnowledgeField(events or [numpy.zeros_like(choices[0])]),
            choice_knowledge=KnowledgeField(choices),
        )

    def _texts(self, record: Record) -> list[str]:
        """What the source is asked about: each choice, and then each event."""
        assert record.scene is not None
        scene, choices = record.scene, [f"{record.question} {c}".strip() for c in record.choices]
        if self._control and self._control.name == "other_knowledge":
            others = map(self._control.other_event, scene.events)
            return anonymous(choices, scene) + [anonymous([e.text], s)[0] for e, s in others]
        return anonymous([*choices, *(event.text for event in scene.events)], scene)

    def _corrected(
        self, events: list[numpy.ndarray], record: Record, own: Scene
    ) -> Iterator[numpy.ndarray]:
        assert record.scene is not None
        said = {event.span: event.knowledge for event in own.events}
        for vectors, event in zip(events, record.scene.events, strict=True):
            for row, relation in enumerate(self.restorer.relations):
                sentence = event.knowledge.get(relation)
                if sentence == said.get(event.span, {}).get(relation):
                    continue
                self._warn(record)
                vectors = vectors.copy()
                vectors[row] = 0
                if sentence:
                    answer = anonymous([sentence], record.scene)[0].removeprefix("PersonX ")
                    vectors[row] = self._source.vectors_of_answers([answer], relation)[0].numpy()
            yield vectors

    def _warn(self, record: Record) -> None:
        if not self._has_warned:
            logger.warning(
                "%s: the scene has other knowledge than the model's own, and is read as it stands, "
                'as are any later ones. If it is not a correction, remove "scene".',
                record.origin,
            )
        self._has_warned = True
