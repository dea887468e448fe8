"""A classifier of one's own, from the field, the node embedder and the encoder."""

import json
from collections.abc import Iterator
from typing import Any, Optional

import torch
from allennlp.data import DatasetReader, Instance, TextFieldTensors, Vocabulary
from allennlp.data.fields import LabelField
from allennlp.models import Model
from allennlp.modules import TokenEmbedder
from allennlp.nn import InitializerApplicator
from torch import Tensor

from gdin_allennlp import Gdin, SceneGraph, SceneGraphBuilder, embed_scene


@DatasetReader.register("moods")
class MoodReader(DatasetReader):
    def __init__(self, builder: SceneGraphBuilder, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._builder = builder

    def _read(self, file_path: str) -> Iterator[Instance]:
        with open(file_path, encoding="utf-8") as lines:
            yield from (self.text_to_instance(**json.loads(line)) for line in lines)

    def text_to_instance(self, text: str, label: str) -> Instance:
        return Instance({**self._builder.fields(text), "label": LabelField(label)})


@Model.register("mood")
class MoodModel(Model):
    def __init__(
        self,
        vocab: Vocabulary,
        embedder: TokenEmbedder,
        initializer: Optional[InitializerApplicator] = None,
    ) -> None:
        super().__init__(vocab)
        self.embedder, self.scene_encoder = embedder, Gdin(embedder.get_output_dim())
        self.head = torch.nn.Linear(embedder.get_output_dim(), vocab.get_vocab_size("labels"))
        if initializer:
            initializer(self)

    def forward(
        self, tokens: TextFieldTensors, scene: SceneGraph, label: Tensor
    ) -> dict[str, Tensor]:
        states = self.embedder(**tokens["tokens"])
        logits = self.head(self.scene_encoder(*embed_scene(self.embedder, states, scene)))
        return {"logits": logits, "loss": torch.nn.functional.cross_entropy(logits, label)}
