import pytest
import torch

from gdin_allennlp.errors import SettingsError
from gdin_allennlp.knowledge import KnowledgeRegression, Query, regression_training
from gdin_allennlp.knowledge.embedder import SentenceEmbedder
from gdin_allennlp.knowledge.triples import read_triples
from gdin_allennlp.schema import RELATIONS
from gdin_allennlp.storage.hub import Checkpoint
from tests.support import KNOWLEDGE

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def tiny(tiny_encoder):
    return lambda path=KNOWLEDGE, **settings: KnowledgeRegression(
        str(path), embedder=tiny_encoder(), **settings
    )


@pytest.fixture(scope="module")
def source():
    return KnowledgeRegression(str(KNOWLEDGE), epochs=2)


def test_an_event_gets_the_answers_of_one_like_it(source):
    events = ("PersonX makes supper for PersonY", "PersonX jogs a long race")
    queries = [Query(event, relation) for relation in ("xAttr", "xEffect") for event in events]
    assert source.answer(queries) == ["caring", "athletic", "washes the dishes", "gets tired"]
    assert source.answer([]) == []


def test_an_answers_vector_is_measured_from_the_mean_answer(source):
    answers = ["forgetful", "caring", "athletic", "clumsy", "kind"]
    vectors = SentenceEmbedder(Checkpoint(MINILM)).embed(answers)
    expected = torch.nn.functional.normalize(vectors - vectors.mean(0))
    assert torch.allclose(source.vectors_of_answers(answers, "xAttr"), expected, atol=1e-3)


def test_training_brings_the_vectors_to_those_of_the_answers(tiny):
    events, _, answers = zip(
        *(t for t in read_triples([KNOWLEDGE]) if t[1] == "xAttr"), strict=True
    )
    before, after = (
        (one.vectors(events, ["xAttr"])[:, 0] * one.vectors_of_answers(answers, "xAttr")).sum(1)
        for one in (tiny(epochs=0), tiny(epochs=150, lr=0.01))
    )
    assert before.mean() < 0.8 and after.min() > 0.9


def test_a_seed_gives_the_same_weights_and_leaves_the_callers_random_numbers(tiny, empty_cache):
    state = torch.get_rng_state()
    with torch.no_grad():
        first = tiny().fingerprint()
    assert torch.equal(torch.get_rng_state(), state)
    empty_cache.unlink()
    torch.rand(3)
    assert tiny().fingerprint() == first != tiny(seed=2).fingerprint()


def test_a_base_is_learnt_once_and_again_when_it_changes(tiny, tmp_path, monkeypatch):
    expected = tiny().vectors(["PersonX sings"], RELATIONS)
    monkeypatch.setattr(regression_training, "train", lambda *_: 1 / 0)
    assert torch.equal(tiny().vectors(["PersonX sings"], RELATIONS), expected)
    changed = tmp_path / "base.tsv"
    changed.write_text(KNOWLEDGE.read_text().replace("clumsy", "careless"))
    with pytest.raises(ZeroDivisionError):
        tiny(changed).fingerprint()


def test_a_relation_that_the_base_lacks_is_named(tiny, tmp_path):
    with pytest.raises(SettingsError, match=r"no usable xWant answers.*has: oEffect, xAttr"):
        tiny().answer([Query("PersonX sings", "xWant")])
    places = tmp_path / "places.tsv"
    places.write_text("bread\tAtLocation\tbakery\n")
    with pytest.raises(SettingsError, match=r"no usable xAttr answers.*has: AtLocation"):
        tiny(places).answer([Query("PersonX sings", "xAttr")])
