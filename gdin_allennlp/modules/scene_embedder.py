"""A token embedder that makes any of AllenNLP's models read the scene."""

from typing import Optional

import torch
from allennlp.common import Lazy
from allennlp.modules import Seq2VecEncoder, TokenEmbedder
from allennlp.nn.util import masked_mean
from torch import Tensor

from gdin_allennlp.modules.encoders import check_encoder, drop_needy_decoder
from gdin_allennlp.modules.gdin import Gdin
from gdin_allennlp.modules.node_embedder import ABSENT, embed_nodes
from gdin_allennlp.modules.scene_encoder import SceneEncoder


@TokenEmbedder.register("scene")
class SceneEmbedder(TokenEmbedder):
    """Appends the scene's vector to each of the `transformer`'s, from a `scene` indexer's tensors.

    The scene encoder is GDIN by default, and takes its `input_dim` from the transformer. A
    knowledge sentence is the mean of its word pieces' vectors, which suits any transformer.
    """

    def __init__(
        self, transformer: TokenEmbedder, scene_encoder: Optional[Lazy[Seq2VecEncoder]] = None
    ) -> None:
        super().__init__()
        drop_needy_decoder(transformer)
        self.transformer = transformer
        dim = transformer.get_output_dim()
        self.scene_encoder = scene_encoder.construct(input_dim=dim) if scene_encoder else Gdin(dim)

    def get_output_dim(self) -> int:
        return self.transformer.get_output_dim() + self.scene_encoder.get_output_dim()

    def forward(
        self,
        token_ids: Tensor,
        mask: Tensor,
        type_ids: Tensor,
        scene_nodes: Tensor,
        scene_knowledge: Tensor,
        scene_owners: Tensor,
        scene_encoder_key: Tensor,
    ) -> Tensor:
        check_encoder(self.transformer, scene_encoder_key[0].tolist())
        # Shape: (batch, length, dim)
        states = self.transformer(token_ids, mask, type_ids)
        # Each distinct sentence is encoded once. The empty one attends to its first place.
        padding = scene_knowledge.new_full((1, scene_knowledge.size(-1)), ABSENT)
        all_rows = torch.cat([padding, scene_knowledge.flatten(0, 2)])
        sentences, rows = all_rows.unique(dim=0, return_inverse=True)
        is_piece = sentences != ABSENT
        is_piece[:, 0] = True
        pieces = self.transformer(sentences.clamp(min=0), is_piece)
        knowledge = masked_mean(pieces, is_piece[..., None], 1)
        rows = rows[1:].view(scene_knowledge.shape[:3])
        rows = rows.masked_fill(scene_knowledge[..., 0] == ABSENT, ABSENT)
        spans, roles, entities = scene_nodes.split(2, dim=-1)
        nodes, present = embed_nodes(states, knowledge, spans, roles, rows)
        if isinstance(self.scene_encoder, SceneEncoder):
            vector = self.scene_encoder.encode(nodes, present, entities, scene_owners[0]).vector
        else:
            vector = self.scene_encoder(nodes, present)
        return torch.cat([states, vector[:, None].expand(-1, states.size(1), -1)], dim=-1)
