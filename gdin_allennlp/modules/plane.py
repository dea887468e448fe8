"""The paper's "Plane" baseline (section 3.6 of Tian et al. 2020)."""

from typing import Any

import torch
from allennlp.modules import Seq2VecEncoder
from torch import Tensor, nn

from gdin_allennlp.modules.graphs import SHARED_SLOTS, cross_edges, normalised
from gdin_allennlp.modules.scene_encoder import SceneEncoder


@Seq2VecEncoder.register("plane")
class Plane(SceneEncoder):
    """A GCN, H ← σ(Â H W), over one graph with the inner and the cross edges together."""

    def __init__(self, input_dim: int, *, layers: int = 2, **kwargs: Any) -> None:
        super().__init__(input_dim, **kwargs)
        self.layers = nn.ModuleList(self._graph_weights() for _ in range(layers))

    def propagate(
        self, nodes: Tensor, present: Tensor, event_edges: Tensor, entities: Tensor | None
    ) -> Tensor:
        batch, events, slots = present.shape
        cross = cross_edges(present[..., :SHARED_SLOTS], entities)
        cross = cross.view(batch, events, SHARED_SLOTS, events, SHARED_SLOTS)
        knowledge_slots = slots - SHARED_SLOTS
        # Shape: (batch, slots * events, slots * events)
        edges = nn.functional.pad(cross, (0, knowledge_slots, 0, 0, 0, knowledge_slots))
        edges = edges.reshape(batch, slots * events, -1)
        edges = edges | torch.block_diag(*[event_edges] * events)
        graph, states = normalised(edges, present.flatten(1), nodes.dtype), nodes.flatten(1, 2)
        for layer in self.layers:
            states = self._convolve(graph, states, layer)
        return states.view_as(nodes)
