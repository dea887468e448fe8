"""Multiple choice with a transformer and, beside it, a matcher of the scene's knowledge."""

from typing import Any, Optional

import torch
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.nn import InitializerApplicator
from torch import Tensor

from gdin_allennlp.errors import SettingsError
from gdin_allennlp.models.choice_model import mean_loss
from gdin_allennlp.models.gdin_mc import GdinMultipleChoice
from gdin_allennlp.modules.matcher import KnowledgeMatcher
from gdin_allennlp.modules.node_embedder import ABSENT


@Model.register("match_mc")
class MatchMultipleChoice(GdinMultipleChoice):
    """A choice's score is `scene_weight` of the matcher's, and the rest the transformer's.

    Each part has a loss of its own. Under one loss the transformer soon fits the training records
    alone, and leaves the scene nothing to learn from.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        matcher: KnowledgeMatcher,
        scene_weight: float = 0.5,
        initializer: Optional[InitializerApplicator] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        if not 0 <= scene_weight <= 1:
            raise SettingsError(f'"scene_weight" is {scene_weight}, but must be from 0 to 1.')
        self.matcher = matcher
        self._scene_weight = scene_weight
        if initializer is not None:
            initializer(self)

    def forward(  # type: ignore[override]
        self,
        tokens: TextFieldTensors,
        summary_positions: Tensor,
        event_knowledge: Tensor,
        choice_knowledge: Tensor,
        label: Tensor,
        metadata: list[dict[str, Any]],
    ) -> dict[str, Any]:
        # Shape: (batch, choices)
        is_choice = summary_positions != ABSENT
        text, _ = self._score(tokens, summary_positions, metadata, None)
        scene, event_weights = self.matcher(event_knowledge, choice_knowledge)
        scene = scene * 0 if self._zero_scene else scene
        scores = torch.lerp(text.float(), scene.float(), self._scene_weight)
        output = self._choose(scores, is_choice, label, metadata)
        text, scene = (part.float().masked_fill(~is_choice, -torch.inf) for part in (text, scene))
        if self.training:
            output["loss"] = mean_loss(text, label) + mean_loss(scene, label)
        return {**output, "scene_probs": scene.softmax(-1), "event_weights": event_weights.float()}
