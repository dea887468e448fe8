from functools import cache

import pytest
import spacy
import torch
from allennlp.common.plugins import import_plugins
from hypothesis import HealthCheck, settings
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from gdin_allennlp.scenes import SceneRestorer
from tests.support import FixedAnswers, small_config, train

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

_BERT = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
TINY = {
    "bert": ("sentence-transformers/all-MiniLM-L6-v2", {**_BERT, "num_hidden_layers": 1}),
    "roberta": ("FacebookAI/roberta-base", {**_BERT, "num_hidden_layers": 1}),
    "nli": (
        "cross-encoder/nli-deberta-v3-xsmall",
        {**_BERT, "num_hidden_layers": 2, "pooler_hidden_size": 16},
    ),
    "gpt2": ("openai-community/gpt2", {"n_embd": 16, "n_head": 2, "n_layer": 1}),
}


@pytest.fixture(scope="session", autouse=True)
def session_setup(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GDIN_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setattr(spacy, "load", cache(spacy.load))
        import_plugins()
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GDIN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "cache.sqlite"


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A real tokenizer with a random one-layer model."""

    @cache
    def make(kind="bert"):
        name, sizes = TINY[kind]
        folder = tmp_path_factory.mktemp(kind)
        torch.manual_seed(0)
        config = AutoConfig.from_pretrained(name, initializer_range=0.3, **sizes)
        auto = AutoModelForSequenceClassification if kind == "nli" else AutoModel
        auto.from_config(config).save_pretrained(folder)
        AutoTokenizer.from_pretrained(name).save_pretrained(folder)
        return str(folder)

    return make


@pytest.fixture(scope="session")
def archive(tiny_encoder, tmp_path_factory):
    return train(small_config(tiny_encoder()), tmp_path_factory.mktemp("trained") / "run")


@pytest.fixture(scope="session")
def restorer():
    return SceneRestorer(knowledge=FixedAnswers())
