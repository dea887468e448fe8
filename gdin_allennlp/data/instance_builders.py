"""What a model is shown of a record."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Optional

import torch
from allennlp.common import Registrable
from allennlp.data import Field, Instance
from allennlp.data.fields import MetadataField, TensorField
from more_itertools import chunked

from gdin_allennlp.data.controls import Control
from gdin_allennlp.data.knowledge_vectors import KnowledgeVectors
from gdin_allennlp.data.scene_graph_field import SceneGraphField
from gdin_allennlp.data.sequences_field import SequencesField
from gdin_allennlp.data.word_pieces import Sequences, WordPieces, refuse_ignored_options
from gdin_allennlp.knowledge.embedder import SentenceEmbedder
from gdin_allennlp.modules.node_embedder import ABSENT
from gdin_allennlp.scenes import SceneRestorer
from gdin_allennlp.schema import UNLABELLED, Json, Record, Scene
from gdin_allennlp.storage import archive
from gdin_allennlp.storage.pins import pinned

_RECORDS_ENCODED_AT_ONCE = 128


class InstanceBuilder(Registrable):
    """Every instance has a `label`, and `metadata` with its `record` and whether it was cut."""

    def prepare(self, records: Iterable[Record]) -> Iterator[Record]:
        """Work that is faster on many records at once."""
        return iter(records)

    def build(self, record: Record) -> Instance:
        raise NotImplementedError

    def apply_token_indexers(self, instance: Instance) -> None:
        pass

    @staticmethod
    def _instance(record: Record, about: Json | None = None, **fields: Any) -> Instance:
        label = TensorField(torch.tensor(UNLABELLED if record.label is None else record.label))
        rights = [record.is_right(choice) for choice in range(len(record.choices))]
        metadata = {"record": dict(record.fields), "rights": rights, "truncated": False}
        return Instance(
            {**fields, "label": label, "metadata": MetadataField(metadata | (about or {}))}
        )


@InstanceBuilder.register("passage")
class PassageBuilder(InstanceBuilder):
    """The passage with each choice, for a transformer. `max_length` defaults to the model's.

    With `choices_only` the passage is left out, which shows how much the choices give away.
    """

    def __init__(
        self,
        model_name: str,
        *,
        max_length: Optional[int] = None,
        tokenizer_kwargs: Optional[dict[str, Any]] = None,
        choices_only: bool = False,
        serialization_dir: Optional[str] = None,
    ) -> None:
        if not serialization_dir or archive.is_training(serialization_dir):
            refuse_ignored_options(tokenizer_kwargs or {})
        self._word_pieces = WordPieces(model_name, max_length, tokenizer_kwargs)
        self._choices_only = choices_only

    def build(self, record: Record) -> Instance:
        return self._from_sequences(record, self._sequences(record, record.text))

    def _sequences(self, record: Record, passage: str) -> Sequences:
        choices = [f"{record.question} {choice}".strip() for choice in record.choices]
        passage = "" if self._choices_only else passage
        return self._word_pieces.with_choices(passage, choices, record.origin)

    def _from_sequences(self, record: Record, sequences: Sequences, **more: Any) -> Instance:
        first = self._word_pieces.summary_is_first
        summaries = [0 if first else len(pieces) - 1 for pieces in sequences.pieces]
        return self._instance(
            record,
            {
                "truncated": sequences.truncated,
                "encoder": self._word_pieces.key,
                "events_cut_off": more["scene"].events_cut_off if "scene" in more else 0,
            },
            tokens=SequencesField(sequences),
            summary_positions=TensorField(torch.tensor(summaries), padding_value=ABSENT),
            **more,
        )


class SceneBuilder(PassageBuilder):
    """Restores the scene of each record that has none. A `control` then spoils a part of it."""

    def __init__(
        self,
        model_name: str,
        *,
        restorer: Optional[SceneRestorer] = None,
        control: Optional[str] = None,
        serialization_dir: Optional[str] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(model_name, serialization_dir=serialization_dir, **kwargs)
        self.restorer = restorer or SceneRestorer(serialization_dir=serialization_dir)
        self._control = Control(control, self.restorer) if control else None

    def prepare(self, records: Iterable[Record]) -> Iterator[Record]:
        return self.restorer.add_scenes(records)

    def _with_scene(self, record: Record) -> tuple[Record, Scene]:
        scene = record.scene or self.restorer.restore(record.passage)
        scene = self._control(scene) if self._control else scene
        return record if scene is record.scene else record.with_scene(scene), scene


@InstanceBuilder.register("scene_graph")
class SceneGraphBuilder(SceneBuilder):
    """Adds the passage's scene as a `SceneGraphField`.

    With a `knowledge_encoder`, that transformer encodes each knowledge sentence once, in place of
    the model's own transformer at every step.
    """

    def __init__(
        self,
        model_name: str,
        *,
        knowledge_encoder: Optional[str] = None,
        serialization_dir: Optional[str] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(model_name, serialization_dir=serialization_dir, **kwargs)
        self._vectors = knowledge_encoder and KnowledgeVectors(
            SentenceEmbedder(
                pinned(archive.carry_folder(serialization_dir, "embedder", knowledge_encoder))
            ).means
        )

    def prepare(self, records: Iterable[Record]) -> Iterator[Record]:
        if not self._vectors:
            yield from super().prepare(records)
            return
        for batch in chunked(super().prepare(records), _RECORDS_ENCODED_AT_ONCE):
            self._vectors.of(_sentences(self._with_scene(record)[1] for record in batch))
            yield from batch

    def build(self, record: Record) -> Instance:
        record, scene = self._with_scene(record)
        sequences = self._sequences(record, record.text)
        return self._from_sequences(record, sequences, scene=self._graph(scene, sequences))

    def fields(self, passage: str | Sequence[str]) -> dict[str, Field]:
        """The `tokens` and the `scene` of a passage on its own, for tasks that have no choices."""
        record = Record.from_json({"passage": passage}, needs_choices=False)
        _, scene = self._with_scene(record)
        sequences = self._word_pieces.alone(record.text)
        return {"tokens": SequencesField(sequences), "scene": self._graph(scene, sequences)}

    def _graph(self, scene: Scene, sequences: Sequences) -> SceneGraphField:
        vectors = self._vectors.of(_sentences([scene])) if self._vectors else None
        relations = self.restorer.relations
        return SceneGraphField(scene, sequences, self._word_pieces, relations, vectors)


def _sentences(scenes: Iterable[Scene]) -> list[str]:
    """The knowledge, and "" for a batch that has none."""
    return ["", *(text for scene in scenes for e in scene.events for text in e.knowledge.values())]
