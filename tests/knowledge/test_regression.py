import pytest
import torch

from gdin_allennlp.errors import SettingsError
from gdin_allennlp.knowledge import KnowledgeRegression, Query, regression_training
from gdin_allennlp.knowledge.embedder import SentenceEmbedder
from gdin_allennlp.knowledge.grammar import standard_form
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


def test_the_mean_answer_is_the_bases(source):
    answers = ["forgetful", "caring", "athletic", "clumsy", "kind"]
    vectors = SentenceEmbedder(Checkpoint(MINILM)).embed(answers)
    assert torch.allclose(source.mean_answer("xAttr"), vectors.mean(0), atol=1e-3)


def test_training_brings_each_event_to_its_own_answers(tiny):
    triples = list(read_triples([KNOWLEDGE]))
    queries = [Query(event, relation) for event, relation, _ in triples]

    def wrong(source):
        given = zip(source.answer(queries), triples, strict=True)
        return sum(answer != standard_form(relation, own) for answer, (_, relation, own) in given)

    assert wrong(tiny(epochs=0)) > wrong(tiny(epochs=150, lr=0.01)) == 0


def test_a_seed_gives_the_same_weights_and_leaves_the_callers_random_numbers(tiny, empty_cache):
    state = torch.get_rng_state()
    with torch.no_grad():
        first = tiny().fingerprint()
    assert torch.equal(torch.get_rng_state(), state)
    empty_cache.unlink()
    torch.rand(3)
    assert tiny().fingerprint() == first != tiny(seed=2).fingerprint()


def test_a_base_is_learnt_once_and_again_when_it_changes(tiny, tmp_path, monkeypatch):
    queries = [Query("PersonX sings", relation) for relation in RELATIONS]
    expected = tiny().weighted_answers(queries, 3)
    monkeypatch.setattr(regression_training, "train", lambda *_: 1 / 0)
    assert tiny().weighted_answers(queries, 3) == expected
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
