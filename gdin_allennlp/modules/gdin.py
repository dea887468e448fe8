"""The Graph Dimensional-Iteration Network (section 2.4 of Tian et al. 2020)."""

from typing import Any

import torch
from allennlp.modules import Seq2VecEncoder
from torch import Tensor

from gdin_allennlp.errors import SettingsError
from gdin_allennlp.modules.graphs import SHARED_SLOTS, cross_edges, normalised
from gdin_allennlp.modules.scene_encoder import SceneEncoder


@Seq2VecEncoder.register("gdin")
class Gdin(SceneEncoder):
    """Alternates H ← σ(Â_inner H W_inner) within each event and H ← σ(Â_cross H W_cross) across
    events, for 2 × `loops` − 1 steps. A cross step leaves the knowledge nodes as they are.
    """

    def __init__(self, input_dim: int, *, loops: int = 2, **kwargs: Any) -> None:
        super().__init__(input_dim, **kwargs)
        if loops < 1:
            raise SettingsError(f'"loops" is {loops}, but GDIN needs at least 1.')
        self._loops = loops
        self.inner = self._graph_weights()
        if loops > 1:  # A parameter with no gradient stops distributed training.
            self.cross = self._graph_weights()

    def _propagate(
        self, nodes: Tensor, present: Tensor, event_edges: Tensor, entities: Tensor | None
    ) -> Tensor:
        shared = present[..., :SHARED_SLOTS]
        # Shape: (batch, events, slots, slots)
        inner = normalised(event_edges, present, nodes.dtype)
        # Shape: (batch, 3 * events, 3 * events)
        cross = normalised(cross_edges(shared, entities), shared.flatten(1), nodes.dtype)
        nodes = self._convolve(inner, nodes, self.inner)
        for _ in range(self._loops - 1):
            nodes = self._convolve(inner, self._cross_step(nodes, cross), self.inner)
        return nodes

    def _cross_step(self, nodes: Tensor, cross: Tensor) -> Tensor:
        shared, knowledge = nodes[:, :, :SHARED_SLOTS], nodes[:, :, SHARED_SLOTS:]
        updated = self._convolve(cross, shared.flatten(1, 2), self.cross)
        return torch.cat([updated.view_as(shared), knowledge], dim=2)
