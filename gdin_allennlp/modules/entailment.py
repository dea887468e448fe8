"""The head of an NLI model, as a scorer of choices."""

from typing import Any

import torch
from torch import nn
from transformers import AutoModelForSequenceClassification

from gdin_allennlp.storage.hub import Checkpoint

_ACTIVATIONS = {
    "albert": nn.Tanh,
    "bert": nn.Tanh,
    "deberta": nn.GELU,
    "deberta-v2": nn.GELU,
    "distilbert": nn.ReLU,
    "electra": nn.GELU,
    "mpnet": nn.Tanh,
    "roberta": nn.Tanh,
    "xlm-roberta": nn.Tanh,
}
"""These classify their first state by two linear layers, with this between them."""
_SCALE = 0.3
"""NLI models are very sure of themselves, which would make the first steps of training violent."""


def entailment_scorer(config: Any, weights: Checkpoint | None) -> nn.Module:
    """Scores a first state by entailment less contradiction, or less "not entailment".

    An encoder with no such head gets a linear layer of zeros, and so starts with no opinion.
    """
    dim = config.hidden_size
    labels = {name.lower(): int(number) for number, name in config.id2label.items()}
    against = labels.get("contradiction", labels.get("not_entailment"))
    last = nn.Linear(dim, 1, bias=False)
    nn.init.zeros_(last.weight)
    if "entailment" not in labels or against is None or config.model_type not in _ACTIVATIONS:
        return last
    first = nn.Linear(dim, dim)
    if weights is not None:
        modules = weights.model(AutoModelForSequenceClassification).modules()
        *_, pooler, classifier = (module for module in modules if isinstance(module, nn.Linear))
        first.load_state_dict(pooler.state_dict())
        with torch.no_grad():
            rows = classifier.weight
            last.weight[0] = _SCALE * (rows[labels["entailment"]] - rows[against])
    return nn.Sequential(first, _ACTIVATIONS[config.model_type](), last)
