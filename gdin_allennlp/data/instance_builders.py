"""What a model is shown of a record."""

from collections.abc import Iterable, Iterator
from typing import Any, Optional

import torch
from allennlp.common import Registrable
from allennlp.data import Instance
from allennlp.data.fields import ListField, MetadataField, TensorField, TextField
from allennlp.data.token_indexers import PretrainedTransformerIndexer

from gdin_allennlp.data.scene_graph_field import SceneGraphField
from gdin_allennlp.data.word_pieces import ChoiceSequences, WordPieces
from gdin_allennlp.scenes import SceneRestorer
from gdin_allennlp.schema import Record, Scene

NO_LABEL = -1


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
    def _instance(record: Record, truncated: bool = False, **fields: Any) -> Instance:
        label = TensorField(torch.tensor(NO_LABEL if record.label is None else record.label))
        metadata = MetadataField({"record": dict(record.fields), "truncated": truncated})
        return Instance({**fields, "label": label, "metadata": metadata})


@InstanceBuilder.register("passage")
class PassageBuilder(InstanceBuilder):
    """The passage with each choice, for a transformer. `max_length` defaults to the model's."""

    def __init__(
        self,
        model_name: str,
        *,
        max_length: Optional[int] = None,
        tokenizer_kwargs: Optional[dict[str, Any]] = None,
    ) -> None:
        self._word_pieces = WordPieces(model_name, max_length, tokenizer_kwargs)
        indexer = PretrainedTransformerIndexer(model_name, tokenizer_kwargs=tokenizer_kwargs)
        self._indexers = {"tokens": indexer}

    def build(self, record: Record) -> Instance:
        return self._from_sequences(record, self._word_pieces.sequences(record))

    def _from_sequences(self, record: Record, sequences: ChoiceSequences, **more: Any) -> Instance:
        first = self._word_pieces.summary_is_first
        summaries = [0 if first else len(tokens) - 1 for tokens in sequences.tokens]
        return self._instance(
            record,
            sequences.truncated,
            tokens=ListField([TextField(tokens) for tokens in sequences.tokens]),
            summary_positions=TensorField(torch.tensor(summaries)),
            **more,
        )

    def apply_token_indexers(self, instance: Instance) -> None:
        for field in instance["tokens"]:
            field.token_indexers = self._indexers


class SceneBuilder(PassageBuilder):
    """Restores the scene of each record that has none."""

    def __init__(
        self,
        model_name: str,
        *,
        restorer: Optional[SceneRestorer] = None,
        serialization_dir: Optional[str] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(model_name, **kwargs)
        self.restorer = restorer or SceneRestorer(serialization_dir=serialization_dir)

    def prepare(self, records: Iterable[Record]) -> Iterator[Record]:
        return self.restorer.add_scenes(records)

    def _with_scene(self, record: Record) -> tuple[Record, Scene]:
        (record,) = self.prepare([record])
        assert record.scene is not None
        return record, record.scene


@InstanceBuilder.register("scene_graph")
class SceneGraphBuilder(SceneBuilder):
    """Adds the passage's scene as a `SceneGraphField`."""

    def build(self, record: Record) -> Instance:
        record, scene = self._with_scene(record)
        sequences = self._word_pieces.sequences(record)
        graph = SceneGraphField(
            scene,
            sequences.offsets,
            sequences.passage_starts,
            self._word_pieces,
            self.restorer.relations,
        )
        return self._from_sequences(record, sequences, scene=graph)
