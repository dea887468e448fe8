"""Training a COMET of one's own."""

import shutil
from pathlib import Path
from typing import Any, Optional

import torch
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.training import GradientDescentTrainer, TrainerCallback

from gdin_allennlp.data.atomic_reader import IGNORED
from gdin_allennlp.knowledge.comet import load_generator
from gdin_allennlp.storage.pins import pinned


@Model.register("comet")
class CometModel(Model):
    """Fine-tunes an encoder-decoder or a GPT on the `atomic` reader's examples.

    `transformer_kwargs` changes the checkpoint's own config, such as its dropout.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        model_name: str,
        prompt: str,
        relations: list[str],
        transformer_kwargs: Optional[dict[str, Any]] = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.tokenizer, self.generator = load_generator(
            pinned(model_name), **(transformer_kwargs or {})
        )
        self.generator.config.comet = {"prompt": prompt, "relations": relations}

    def forward(self, inputs: torch.Tensor, labels: torch.Tensor) -> dict[str, torch.Tensor]:
        output = self.generator(
            input_ids=inputs.clamp(min=0), attention_mask=inputs != IGNORED, labels=labels
        )
        return {"loss": output.loss}


@TrainerCallback.register("save_comet")
class SaveComet(TrainerCallback):
    """Leaves the best weights as a Hugging Face folder, `comet/`, in the run's folder."""

    def on_end(
        self,
        trainer: GradientDescentTrainer,
        metrics: Optional[dict[str, Any]] = None,
        epoch: Optional[int] = None,
        is_primary: bool = True,
        **kwargs: Any,
    ) -> None:
        if metrics is None or not is_primary:  # A failed run ends with no metrics.
            return
        folder = Path(self.serialization_dir) / "comet"
        partial = folder.with_suffix(".partial")
        trainer.model.generator.save_pretrained(partial)
        trainer.model.tokenizer.save_pretrained(partial)
        shutil.rmtree(folder, ignore_errors=True)
        partial.rename(folder)
