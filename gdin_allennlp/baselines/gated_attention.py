"""The Gated-Attention reader as Sheng et al. (2018) built it for multiple choice."""

from typing import Any

import torch
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.modules import TextFieldEmbedder
from allennlp.nn.util import get_text_field_mask
from torch import Tensor, nn

from gdin_allennlp.baselines.recurrent_layers import BiRnn, gated_attention
from gdin_allennlp.models.choice_model import ChoiceModel


@Model.register("gated_attention")
class GatedAttentionReader(ChoiceModel):
    """Each hop encodes the passage and gates it by the question. A last RNN sums the passage up
    as D, and a choice C scores C W D.

    `match_features` is 1 + 2 × the builder's `match_slots`, or 0 to use none.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        embedder: TextFieldEmbedder,
        hidden_size: int = 128,
        hops: int = 2,
        cell: str = "gru",
        match_features: int = 5,
        dropout: float = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.embedder = embedder
        self._uses_matches = match_features > 0
        self._dropout = nn.Dropout(dropout)
        dim, state = embedder.get_output_dim(), 2 * hidden_size
        self.question_encoder = BiRnn(cell, dim, hidden_size)
        self.choice_encoder = BiRnn(cell, dim, hidden_size)
        inputs = [dim + match_features, *[state] * hops]
        self.passage_encoders = nn.ModuleList(BiRnn(cell, size, hidden_size) for size in inputs)
        self.bilinear = nn.Linear(state, state, bias=False)

    def forward(
        self,
        passage: TextFieldTensors,
        question: TextFieldTensors,
        choices: TextFieldTensors,
        matches: Tensor,
        label: Tensor,
        metadata: list[dict[str, Any]],
    ) -> dict[str, Any]:
        passage_mask, question_mask = get_text_field_mask(passage), get_text_field_mask(question)
        # Shape: (batch, choices, length)
        choice_mask = get_text_field_mask(choices, num_wrapping_dims=1)
        asked, _ = self.question_encoder(self._dropout(self.embedder(question)), question_mask)
        embedded = self._dropout(self.embedder(choices, num_wrapping_dims=1))
        _, options = self.choice_encoder(embedded.flatten(0, 1), choice_mask.flatten(0, 1))

        states = self._dropout(self.embedder(passage))
        if self._uses_matches:
            states = torch.cat([states, matches], dim=-1)
        *hops, last_encoder = self.passage_encoders
        for encoder in hops:
            states = gated_attention(encoder(states, passage_mask)[0], asked, question_mask)
        _, summary = last_encoder(states, passage_mask)

        # Shape: (batch, choices, 2 * hidden)
        options = options.unflatten(0, choice_mask.shape[:2])
        scores = (options @ self.bilinear(summary)[..., None]).squeeze(-1)
        return self._choose(scores, choice_mask.any(-1), label, metadata)
