"""Scores a choice by how its knowledge fits that of the passage's events."""

from typing import NamedTuple

import torch
from allennlp.common import FromParams
from torch import Tensor, nn

from gdin_allennlp.errors import SettingsError

_OWN_SCALE = 0.025
"""Adam moves every weight equally fast, and a choice's own knowledge is the first to overfit."""


class Match(NamedTuple):
    scores: Tensor
    """Shape: (batch, choices)"""
    event_weights: Tensor
    """Shape: (batch, choices, events). They sum to 1, or are all 0 for a scene with no events."""


class KnowledgeMatcher(nn.Module, FromParams):
    """With c a choice's knowledge and p the events' under attention, both (relations, dim):

    score = Σ_r own_r · c_r + Σ_r shared_r · (p_r ⊙ c_r) + Σ_r,s pairs_r,s (p_r · c_s)

    An event's attention grows with its likeness to the choice, and has a term for its place: last,
    second last, third last or earlier.
    """

    def __init__(self, relations: int, dim: int) -> None:
        super().__init__()
        self.own = nn.Parameter(torch.zeros(relations, dim))
        self.shared = nn.Parameter(torch.zeros(relations, dim))
        self.pairs = nn.Parameter(torch.zeros(relations, relations))
        self.likeness = nn.Parameter(torch.zeros(1))
        self.places = nn.Parameter(torch.tensor([1.0, 0, 0, 0]))

    def forward(self, events: Tensor, choices: Tensor) -> Match:
        """Both are (batch, events or choices, relations, dim). An absent event is all zeros."""
        if choices.shape[2:] != self.own.shape:
            raise SettingsError(
                f'The knowledge has {choices.size(2)} "relations" and a "dim" of '
                f"{choices.size(3)}. Give the matcher the same."
            )
        events, choices = events.float(), choices.float()
        # Shape: (batch, 1, events)
        present = events.flatten(2).any(-1)[:, None]
        places = (present.sum(-1, keepdim=True) - present.cumsum(-1)).clamp(
            max=len(self.places) - 1
        )
        # Shape: (batch, choices, events)
        likeness = torch.einsum("bcrd,berd->bce", choices, events) / choices.size(2)
        attention = self.likeness * likeness + self.places[places]
        weights = attention.masked_fill(~present, torch.finfo(attention.dtype).min).softmax(-1)
        weights = weights * present
        # Shape: (batch, choices, relations, dim)
        passage = torch.einsum("bce,berd->bcrd", weights, events)
        expected = (
            _OWN_SCALE * self.own
            + self.shared * passage
            + torch.einsum("bcrd,rs->bcsd", passage, self.pairs)
        )
        return Match((expected * choices).sum((2, 3)), weights)
