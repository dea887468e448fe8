"""What every multiple-choice model shares: its loss, metrics and outputs."""

import logging
from collections import Counter
from typing import Any, Optional

import torch
from allennlp.common.util import is_distributed
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.training import GradientDescentTrainer, TrainerCallback
from torch import Tensor

from gdin_allennlp.schema import UNLABELLED

logger = logging.getLogger(__name__)

_MARGIN_OVER_CHANCE = 0.03
_WEIGHT_OF_LOSS = 1e-6


def mean_loss(scores: Tensor, label: Tensor) -> Tensor:
    """Over the records that have a label. A padded choice must score minus infinity."""
    total = torch.nn.functional.cross_entropy(
        scores, label, ignore_index=UNLABELLED, reduction="sum"
    )
    return total / (label != UNLABELLED).sum().clamp(min=1)


class ChoiceModel(Model):
    default_predictor = "choice"
    counts_every_record = True  # See compat/distributed.py.

    def __init__(self, vocab: Vocabulary, **kwargs: Any) -> None:
        super().__init__(vocab, **kwargs)
        self._counts: Any = Counter()
        self._uncounted: list[tuple[Tensor, Tensor, list[dict[str, Any]]]] = []

    def _choose(
        self, scores: Tensor, is_choice: Tensor, label: Tensor, metadata: list[dict[str, Any]]
    ) -> dict[str, Any]:
        """A softmax over the real choices. `scores` and `is_choice` are (batch, choices)."""
        scores = scores.float().masked_fill(~is_choice, -torch.inf)
        loss = mean_loss(scores, label)
        losses = loss.detach() * (label != UNLABELLED).sum()
        # Counted later, so that a GPU need not wait for the host here.
        self._uncounted.append((scores.argmax(-1), losses, metadata))
        if not self.training:
            self._count()
        return {"probs": scores.softmax(-1), "loss": loss}

    def make_output_human_readable(self, output_dict: dict[str, Any]) -> dict[str, Any]:
        """The loss is the batch's, not a record's."""
        return {key: value for key, value in output_dict.items() if key != "loss"}

    def _count(self) -> None:
        for answers, losses, metadata in self._uncounted:
            self._counts["loss", "sum"] += losses.item()
            for answer, about in zip(answers.tolist(), metadata, strict=True):
                rights = about["rights"]
                self._counts["truncated", "all"] += about["truncated"]
                if not any(rights):
                    continue
                kind = about["record"].get("type")
                for name in ["accuracy", *([f"accuracy_{kind}"] if kind else [])]:
                    self._counts[name, "right"] += rights[answer]
                    self._counts[name, "all"] += 1
                self._counts["chance", "right"] += sum(rights) / len(rights)
                self._counts["chance", "all"] += 1
        self._uncounted.clear()

    def validation_totals(self) -> tuple[float, int]:
        """The sum of the records' losses in this process, and their number."""
        return self._counts["loss", "sum"], self._counts["accuracy", "all"]

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        """While an epoch runs, only the accuracy. Unlabelled records give none."""
        self._count()
        counts = self._counts
        if reset:
            self._counts = Counter()
            if is_distributed():
                gathered: list[Any] = [None] * torch.distributed.get_world_size()
                torch.distributed.all_gather_object(gathered, counts)
                counts = sum(gathered, Counter())
        metrics = {
            name: counts[name, "right"] / total
            for (name, part), total in sorted(counts.items())
            if part == "all" and name != "truncated" and (reset or name == "accuracy")
        }
        if reset and metrics:
            # By accuracy alone, the first of equal epochs would be kept: the least trained.
            loss = counts["loss", "sum"] / counts["accuracy", "all"]
            metrics["merit"] = metrics["accuracy"] - _WEIGHT_OF_LOSS * loss
        return {**metrics, "truncated": counts["truncated", "all"]} if reset else metrics


@TrainerCallback.register("chance_warning")
class ChanceWarning(TrainerCallback):
    """Says so when a run ends no better than guessing."""

    def on_end(
        self,
        trainer: GradientDescentTrainer,
        metrics: Optional[dict[str, Any]] = None,
        epoch: Optional[int] = None,
        is_primary: bool = True,
        **kwargs: Any,
    ) -> None:
        metrics = metrics or {}
        data = "best_validation" if "best_validation_accuracy" in metrics else "training"
        accuracy, chance = metrics.get(f"{data}_accuracy"), metrics.get(f"{data}_chance")
        if accuracy is not None and chance and accuracy < chance + _MARGIN_OVER_CHANCE:
            logger.warning(
                "The model is no better than chance: %.1f%% right, where guessing gives %.1f%%. "
                "Fine-tuning sometimes collapses. Try a lower learning rate, another seed or more "
                "data, and check that the labels count from 0.",
                100 * accuracy,
                100 * chance,
            )
