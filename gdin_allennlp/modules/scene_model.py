"""Any Hugging Face encoder, with GDIN over the scene on top."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch
from allennlp.nn.util import masked_mean, move_to_device
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from transformers.utils import ModelOutput

from gdin_allennlp.data.collator import KNOWLEDGE_DIM
from gdin_allennlp.data.scene_graph import ABSENT
from gdin_allennlp.data.sequences_field import table_of_bounds
from gdin_allennlp.modules.gdin import Gdin
from gdin_allennlp.modules.graphs import EVENT, PERSON_X, SHARED_SLOTS
from gdin_allennlp.modules.node_embedder import embed_nodes
from gdin_allennlp.modules.windowed_reading import read_in_windows
from gdin_allennlp.schema import SOCIAL_RELATIONS
from gdin_allennlp.storage.linears import speed_up_linears


@dataclass
class SceneOutput(ModelOutput):
    """What a scene lacks is all zeros."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    """Shape: (batch, labels)"""
    last_hidden_state: Tensor | None = None
    """Shape: (batch, length, dim)"""
    scene: Tensor | None = None
    """Shape: (batch, dim)"""
    events: Tensor | None = None
    """Shape: (batch, events, dim)"""
    characters: Tensor | None = None
    """Shape: (batch, events, entities, dim). One who is not in an event is as they last were."""
    asked: Tensor | None = None
    """Shape: (batch, dim). The character that the example asks about, in its event."""


class SceneModel(nn.Module):
    """Reads what a `SceneCollator` gives. With `num_labels` it is a classifier.

    Labels are a class's number each, or a row of zeros and ones where several may apply.
    """

    def __init__(self, transformer: Any, num_labels: int = 0, loops: int = 2) -> None:
        super().__init__()
        self.transformer, dim = transformer, transformer.config.hidden_size
        self.projection = nn.Linear(KNOWLEDGE_DIM, dim, bias=False)
        nn.init.orthogonal_(self.projection.weight)
        self.gdin = Gdin(dim, loops=loops, residual=True, relations=list(SOCIAL_RELATIONS))
        self.head = nn.Linear(4 * dim, num_labels) if num_labels else None
        # Hugging Face's trainer would gather every output of every batch.
        vectors = ["last_hidden_state", "scene", "events", "characters", "asked"]
        self.config = SimpleNamespace(keys_to_ignore_at_inference=vectors if num_labels else [])
        speed_up_linears(self)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        token_type_ids: Tensor,
        window_bounds: Tensor,
        event_spans: Tensor,
        role_positions: Tensor,
        entities: Tensor,
        knowledge: Tensor,
        asked: Tensor,
        labels: Tensor | None = None,
    ) -> SceneOutput:
        """The first three are (batch, length), and `window_bounds` says where each is divided.

        The next three are (batch, events, 2), as in a `SceneGraph`. `knowledge` is (batch, events,
        relations, dim) unit vectors, and `asked` (batch, 2) an event and an entity.
        """
        mask = attention_mask.bool()
        windows = move_to_device(table_of_bounds(window_bounds, mask), mask.device)
        states = read_in_windows(self._read, input_ids, mask, token_type_ids, windows)
        rows = torch.arange(knowledge[..., 0].numel(), device=mask.device)
        rows = rows.view(knowledge.shape[:3]).masked_fill(~knowledge.any(-1), ABSENT)
        known = _normalised(self.projection(knowledge.flatten(0, 2).to(states.dtype)))
        nodes, present = embed_nodes(_normalised(states), known, event_spans, role_positions, rows)
        encoding = self.gdin.encode(nodes, present, entities)
        # Shape: (batch, events, slots, dim)
        nodes = encoding.nodes.unflatten(1, (entities.size(1), -1))
        events, characters = _normalised(nodes[:, :, EVENT]), _characters(nodes, entities)
        batch, (event, entity) = torch.arange(len(asked), device=mask.device), asked.T
        character = characters[batch, event, entity] * (entity != ABSENT)[:, None]
        scene, logits, loss = _normalised(encoding.vector), None, None
        if self.head is not None:
            text = _normalised(masked_mean(states, mask[..., None], 1))
            logits = self.head(torch.cat([text, scene, events[batch, event], character], -1))
            loss = None if labels is None else _loss(logits.float(), labels)
        return SceneOutput(loss, logits, states, scene, events, characters, character)

    def _read(self, token_ids: Tensor, mask: Tensor, type_ids: Tensor) -> Tensor:
        inputs = {"input_ids": token_ids, "attention_mask": mask.long()}
        if getattr(self.transformer.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = type_ids
        return self.transformer(**inputs).last_hidden_state


def _normalised(vectors: Tensor) -> Tensor:
    """The transformer's states and the knowledge start equally loud. Zeros stay zeros."""
    return nn.functional.layer_norm(vectors, vectors.shape[-1:])


def _characters(nodes: Tensor, entities: Tensor) -> Tensor:
    """A character in an event is their role's node and their knowledge there."""
    is_of_y = torch.tensor([relation.role for relation in SOCIAL_RELATIONS], device=nodes.device)
    owners = torch.stack([1 - is_of_y, is_of_y]).to(nodes.dtype)
    # Shape: (batch, events, 2, dim)
    knowledge = _normalised(owners @ nodes[:, :, SHARED_SLOTS:])
    roles = _normalised(nodes[:, :, PERSON_X:SHARED_SLOTS] + knowledge)
    # Shape: (batch, 2 * events, entities). Each one's latest role so far, counted from 1.
    numbers = torch.arange(max(int(entities.max()) + 1, 1), device=nodes.device)
    places = torch.arange(1, 2 * entities.size(1) + 1, device=nodes.device)[:, None]
    latest = (places * (entities.flatten(1)[..., None] == numbers)).cummax(1).values
    table = nn.functional.pad(roles.flatten(1, 2), (0, 0, 1, 0))
    return table[torch.arange(len(table), device=nodes.device)[:, None, None], latest[:, 1::2]]


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    if labels.dim() == 1:
        return cross_entropy(logits, labels)
    return binary_cross_entropy_with_logits(logits, labels.float())
