"""The edges of a scene graph (section 2.2 of Tian et al. 2020), as dense adjacency matrices."""

from collections.abc import Sequence

import torch
from torch import Tensor

from gdin_allennlp.schema import Relation

EVENT, PERSON_X, PERSON_Y = range(3)
SHARED_SLOTS = 3
"""The event and its two roles are in both kinds of graph. The knowledge follows them."""


def inner_edges(relations: Sequence[str]) -> Tensor:
    """Event–role, event–knowledge and knowledge–its person. Shape: (slots, slots)"""
    slots = SHARED_SLOTS + len(relations)
    edges = torch.zeros(slots, slots, dtype=torch.bool)
    edges[EVENT, 1:] = True
    for slot, relation in enumerate(relations, start=SHARED_SLOTS):
        edges[PERSON_X + Relation(relation).role, slot] = True
    return edges | edges.T


def cross_edges(present: Tensor, entities: Tensor | None) -> Tensor:
    """Adjacent events, and coreferent roles in different events.

    Takes `present` (batch, events, 3) and `entities` (batch, events, 2).
    Shape: (batch, 3 * events, 3 * events)
    """
    batch, events, _ = present.shape
    is_event = torch.arange(SHARED_SLOTS, device=present.device).repeat(events) == EVENT
    # Counting only the events that are there lets the chain pass over an absent one.
    order = present[..., EVENT].cumsum(1).repeat_interleave(SHARED_SLOTS, dim=1)
    distance = (order[:, :, None] - order[:, None, :]).abs()
    edges = (distance == 1) & is_event[:, None] & is_event
    if entities is not None:
        entity = torch.nn.functional.pad(entities, (1, 0), value=-1).view(batch, -1)
        same = (entity[:, :, None] == entity[:, None, :]) & (entity[:, :, None] >= 0)
        edges = edges | (same & (distance > 0))
    return edges


def normalised(edges: Tensor, present: Tensor, dtype: torch.dtype) -> Tensor:
    """D^-1/2 (A + I) D^-1/2 over the nodes that are present. Shape: (..., nodes, nodes)"""
    loops = torch.eye(edges.size(-1), dtype=torch.bool, device=edges.device)
    adjacency = ((edges | loops) & present[..., :, None] & present[..., None, :]).float()
    scale = adjacency.sum(-1).clamp(min=1).rsqrt()
    return (scale[..., :, None] * adjacency * scale[..., None, :]).to(dtype)
