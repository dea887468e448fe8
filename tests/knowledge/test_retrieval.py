from unittest import mock

import pytest
from transformers import AutoModel, AutoTokenizer

from gdin_allennlp.errors import MissingResourceError, SettingsError
from gdin_allennlp.knowledge import ConsensusRetrieval, Query
from gdin_allennlp.knowledge.embedder import SentenceEmbedder
from gdin_allennlp.storage.hub import Checkpoint
from tests.support import KNOWLEDGE


def test_answers_come_from_similar_events():
    queries = [
        Query("PersonX jogged twenty miles", "xAttr"),
        Query("PersonX made supper for PersonY", "oEffect"),
        Query("PersonX mislaid PersonX's purse", "xAttr"),
    ]
    answers = ConsensusRetrieval(str(KNOWLEDGE)).answer(queries)
    assert answers == ["athletic", "eats well", "forgetful"]


def test_the_pool_outvotes_the_nearest_events_odd_answer(tmp_path):
    answers = {
        "swims today": "purple",
        "swims a lot": "athletic",
        "swims again": "athletic",
        "swims far": "fit",
        "swims laps": "athletic",
        "swims fast": "sporty",
    }
    lines = [f"PersonX {event}\txAttr\t{answer}\n" for event, answer in answers.items()]
    (tmp_path / "k.tsv").write_text("".join(lines))
    query = [Query("PersonX swims today", "xAttr")]
    assert ConsensusRetrieval(str(tmp_path / "k.tsv"), neighbours=1).answer(query) == ["purple"]
    assert ConsensusRetrieval(str(tmp_path / "k.tsv"), temperature=1).answer(query) == ["athletic"]


@pytest.mark.usefixtures("empty_cache")
def test_the_index_is_built_once():
    query = [Query("PersonX runs", "xAttr")]
    first = ConsensusRetrieval(str(KNOWLEDGE)).answer(query)
    with mock.patch.object(
        SentenceEmbedder, "embed", autospec=True, side_effect=SentenceEmbedder.embed
    ) as embed:
        assert ConsensusRetrieval(str(KNOWLEDGE)).answer(query) == first
    assert [call.args[1] for call in embed.call_args_list] == [["someone runs"]]


def test_vectors_are_the_stock_models_mean_states():
    name, texts = "sentence-transformers/all-MiniLM-L6-v2", ["A long walk by the sea.", "Tea."]
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    for text, vector in zip(texts, SentenceEmbedder(Checkpoint(name)).embed(texts), strict=True):
        mean = model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0)
        assert vector.tolist() == pytest.approx((mean / mean.norm()).tolist(), abs=1e-5)


def test_a_relation_that_the_base_lacks_is_an_error():
    with pytest.raises(SettingsError, match="no usable xWant answers"):
        ConsensusRetrieval(str(KNOWLEDGE)).answer([Query("PersonX runs", "xWant")])


def test_an_embedder_that_cannot_be_loaded_is_an_error(tmp_path):
    with pytest.raises(MissingResourceError, match="hf download"):
        ConsensusRetrieval(str(KNOWLEDGE), embedder=str(tmp_path)).answer([Query("a", "xAttr")])
