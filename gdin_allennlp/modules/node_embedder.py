"""The first vector of every node (section 2.3 of Tian et al. 2020)."""

from collections.abc import Callable
from typing import TypedDict

import torch
from torch import Tensor

ABSENT = -1


class SceneGraph(TypedDict):
    """A batch of `SceneGraphField`s. What a scene lacks is `ABSENT`."""

    event_spans: Tensor
    """Shape: (batch, choices, events, 2). Word pieces, end exclusive."""
    role_positions: Tensor
    """Shape: (batch, choices, events, 2). The first word piece of PersonX and of PersonY."""
    entities: Tensor
    """Shape: (batch, choices, events, 2)"""
    knowledge_rows: Tensor
    """Shape: (batch, choices, events, relations). Rows of what `encode_knowledge` gives."""
    knowledge: list[dict[str, Tensor]]
    """The batch's distinct knowledge sentences, in groups of similar length."""


def pick(states: Tensor, positions: Tensor) -> Tensor:
    """(batch, length, dim) and (batch, n) give (batch, n, dim)."""
    return torch.take_along_dim(states, positions.clamp(min=0)[..., None], dim=1)


def encode_knowledge(transformer: Callable[[Tensor, Tensor], Tensor], scene: SceneGraph) -> Tensor:
    """Each sentence's own sequence vector. Shape: (sentences, dim)"""
    vectors = [
        pick(transformer(group["token_ids"], group["mask"]), group["summary_positions"][:, None])
        for group in scene["knowledge"]
    ]
    return torch.cat(vectors).squeeze(1)


def embed_nodes(
    states: Tensor,
    knowledge: Tensor,
    event_spans: Tensor,
    role_positions: Tensor,
    knowledge_rows: Tensor,
) -> tuple[Tensor, Tensor]:
    """An event is the maximum over its word pieces, and a person their first word piece.

    Takes `states` (batch, length, dim), `knowledge` (sentences, dim), and a `SceneGraph`'s
    tensors with batch and choices flattened. Gives the node sequence (batch, slots * events, dim)
    and its mask.
    """
    batch, length, dim = states.shape
    events = event_spans.size(1)
    places = torch.arange(length, device=states.device)
    # Shape: (batch, events, length)
    inside = (event_spans[..., :1] <= places) & (places < event_spans[..., 1:])
    # Pieces outside every event go to one more row, which is dropped.
    event_of_piece = torch.where(inside.any(1), inside.byte().argmax(1), events)
    pooled = states.new_zeros(batch, events + 1, dim).scatter_reduce(
        1, event_of_piece[..., None].expand_as(states), states, "amax", include_self=False
    )
    roles = pick(states, role_positions.flatten(1)).view(batch, events, 2, dim)
    known = torch.nn.functional.embedding(knowledge_rows.clamp(min=0), knowledge)
    # Shape: (batch, events, slots, dim)
    nodes = torch.cat([pooled[:, :events, None], roles, known], dim=2)
    mask = torch.cat([event_spans[..., :1], role_positions, knowledge_rows], dim=2) != ABSENT
    return (nodes * mask[..., None]).flatten(1, 2), mask.flatten(1)
