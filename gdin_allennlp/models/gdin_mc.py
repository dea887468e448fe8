"""Multiple choice with a transformer and the passage's scene (section 2.5 of Tian et al. 2020)."""

from typing import Any, Optional

import torch
from allennlp.common import Lazy
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.modules import Seq2VecEncoder, TokenEmbedder
from allennlp.nn import InitializerApplicator
from torch import Tensor, nn

from gdin_allennlp.errors import SettingsError
from gdin_allennlp.models.choice_model import ChoiceModel
from gdin_allennlp.modules.node_embedder import SceneGraph, embed_nodes, encode_knowledge, pick
from gdin_allennlp.modules.scene_encoder import SceneEncoder


@Model.register("gdin_mc")
class GdinMultipleChoice(ChoiceModel):
    """Scores each choice as w · [scene; passage]. With no `scene_encoder` it is LM-FT.

    `embedder` is a `pretrained_transformer`. The scene encoder takes its `input_dim` from it.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        embedder: TokenEmbedder,
        scene_encoder: Optional[Lazy[Seq2VecEncoder]] = None,
        dropout: float = 0.1,
        initializer: Optional[InitializerApplicator] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        if getattr(embedder, "_max_length", None):
            raise SettingsError('Set "max_length" on the instance builder, not on the embedder.')
        self.embedder = embedder
        # BERT's pooler is never used, and a parameter with no gradient stops distributed training.
        for name, parameter in embedder.named_parameters():
            parameter.requires_grad &= ".pooler." not in name
        dim = embedder.get_output_dim()
        self.scene_encoder = scene_encoder and scene_encoder.construct(input_dim=dim)
        if self.scene_encoder is not None:
            dim += self.scene_encoder.get_output_dim()
        self._dropout = nn.Dropout(dropout)
        self.scorer = nn.Linear(dim, 1, bias=False)
        if initializer is not None:
            initializer(self)

    def forward(
        self,
        tokens: TextFieldTensors,
        summary_positions: Tensor,
        label: Tensor,
        metadata: list[dict[str, Any]],
        scene: Optional[SceneGraph] = None,
    ) -> dict[str, Any]:
        # Shape: (batch, choices)
        is_choice = tokens["tokens"]["mask"].any(-1)
        inputs = {name: tensor.flatten(0, 1) for name, tensor in tokens["tokens"].items()}
        # A padded choice attends to one token, as attending to none is NaN in some kernels.
        inputs["mask"] = inputs["mask"].index_fill(1, label.new_zeros(1), True)
        # Shape: (batch * choices, length, dim)
        states = self.embedder(**inputs)
        features = pick(states, summary_positions.view(-1, 1)).squeeze(1)
        output = {}
        if self.scene_encoder is not None:
            vector, weights = self._encode_scene(states, scene)
            features = torch.cat([vector, features], dim=-1)
            if weights is not None:
                output["event_weights"] = weights.float().unflatten(0, is_choice.shape)
        scores = self.scorer(self._dropout(features)).view_as(is_choice)
        return {**output, **self._choose(scores, is_choice, label, metadata)}

    def _encode_scene(
        self, states: Tensor, scene: Optional[SceneGraph]
    ) -> tuple[Tensor, Tensor | None]:
        if scene is None or self.scene_encoder is None:
            raise SettingsError('A scene encoder needs the "scene_graph" instance builder.')
        nodes, mask = embed_nodes(
            states,
            encode_knowledge(self.embedder, scene),
            scene["event_spans"].flatten(0, 1),
            scene["role_positions"].flatten(0, 1),
            scene["knowledge_rows"].flatten(0, 1),
        )
        if not isinstance(self.scene_encoder, SceneEncoder):
            return self.scene_encoder(nodes, mask), None
        encoding = self.scene_encoder.encode(nodes, mask, scene["entities"].flatten(0, 1))
        return encoding.vector, encoding.event_weights
