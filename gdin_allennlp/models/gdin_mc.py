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
from gdin_allennlp.modules.encoders import check_encoder, drop_needy_decoder
from gdin_allennlp.modules.fast_linear import speed_up_linears
from gdin_allennlp.modules.graphs import owners
from gdin_allennlp.modules.node_embedder import ABSENT, SceneGraph, embed_scene
from gdin_allennlp.modules.scene_encoder import SceneEncoder


@Model.register("gdin_mc")
class GdinMultipleChoice(ChoiceModel):
    """Scores each choice as w · [scene; passage]. With no `scene_encoder` it is LM-FT.

    `embedder` is a `pretrained_transformer`. The scene encoder takes its `input_dim` from it.
    `zero_scene` is a control: it shows what the model gets right without its scene vector.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        embedder: TokenEmbedder,
        scene_encoder: Optional[Lazy[Seq2VecEncoder]] = None,
        dropout: float = 0.1,
        zero_scene: bool = False,
        initializer: Optional[InitializerApplicator] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        if getattr(embedder, "_max_length", None):
            raise SettingsError('Set "max_length" on the instance builder, not on the embedder.')
        drop_needy_decoder(embedder)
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
        self._zero_scene = zero_scene
        speed_up_linears(self)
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
        scores, output = self._score(tokens, summary_positions, metadata, scene)
        return {**output, **self._choose(scores, summary_positions != ABSENT, label, metadata)}

    def _score(
        self,
        tokens: TextFieldTensors,
        summary_positions: Tensor,
        metadata: list[dict[str, Any]],
        scene: Optional[SceneGraph],
    ) -> tuple[Tensor, dict[str, Tensor]]:
        check_encoder(self.embedder, metadata[0]["encoder"])
        # Shape: (batch, choices)
        is_choice = summary_positions != ABSENT
        # The sequence of each choice. A padded one borrows its neighbour's, and is masked later.
        rows = (is_choice.flatten().cumsum(0) - 1).view_as(is_choice)
        # Shape: (sequences, length, dim)
        states = self.embedder(**tokens["tokens"])
        # Shape: (batch, choices, dim)
        features = states[rows, summary_positions]
        output = {}
        if self.scene_encoder is not None:
            vector, weights = self._encode_scene(states, scene)
            vector = vector * 0 if self._zero_scene else vector
            features = torch.cat([vector[rows], features], dim=-1)
            if weights is not None:
                output["event_weights"] = weights.float()[rows]
        return self.scorer(self._dropout(features)).squeeze(-1), output

    def _encode_scene(
        self, states: Tensor, scene: Optional[SceneGraph]
    ) -> tuple[Tensor, Tensor | None]:
        if scene is None or self.scene_encoder is None:
            raise SettingsError('A scene encoder needs the "scene_graph" instance builder.')
        nodes = embed_scene(self._embed_knowledge, states, scene)
        if not isinstance(self.scene_encoder, SceneEncoder):
            return self.scene_encoder(nodes.tokens, nodes.mask), None
        owner_slots = nodes.entities.new_tensor(owners(scene["relations"]))
        encoding = self.scene_encoder.encode(*nodes, owner_slots)
        return encoding.vector, encoding.event_weights

    def _embed_knowledge(self, pieces: Tensor, mask: Tensor) -> Tensor:
        """Each call would fill a gradient the size of the vocabulary, which is slow on a CPU.

        A sparse one adds into the passages' dense one, so the optimizer sees no difference.
        """
        table = self.embedder.transformer_model.get_input_embeddings()
        table.sparse = self.training and not pieces.is_cuda
        try:
            return self.embedder(pieces, mask)
        finally:
            table.sparse = False
