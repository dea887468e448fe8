import pytest

from gdin_allennlp import SceneRestorer
from gdin_allennlp.errors import SettingsError
from gdin_allennlp.knowledge import Overlay
from tests.support import FixedAnswers, read_jsonl, run_gdin

TRIPLES = """PersonX rebases a branch\txIntent\tto linearize the history
PersonX rebases a branch\txEffect\tdebugs merge conflicts
PersonX pages PersonY\toEffect\twakes up
PersonX pages PersonY at night\toEffect\tloses sleep
"""


@pytest.fixture
def triples(tmp_path):
    path = tmp_path / "mine.tsv"
    path.write_text(TRIPLES)
    return path


@pytest.fixture
def knowledge(triples):
    restorer = SceneRestorer(knowledge=Overlay(str(triples), FixedAnswers()))
    return lambda text: restorer.restore(text).events[0].knowledge


@pytest.mark.parametrize("words", ["rebases a branch", "rebased her two old branches"])
def test_an_event_gets_its_own_answers_and_the_rest_from_below(knowledge, words):
    assert knowledge(f"Anna {words}.") == {
        "xIntent": "Anna wanted to linearize the history",
        "xEffect": "Anna debugs merge conflicts",
        "xAttr": "Anna is kind",
    }


@pytest.mark.parametrize("words", ["cut a branch", "hoped to rebase a branch"])
def test_another_event_does_not(knowledge, words):
    assert knowledge(f"Anna {words}.")["xIntent"] == "Anna wanted to help"


def test_the_event_with_most_words_wins_and_a_passive_is_matched(knowledge):
    assert knowledge("Anna paged Tom.")["oEffect"] == "Tom wakes up"
    assert knowledge("Tom was paged by Anna.")["xEffect"] == "Tom wakes up"
    assert knowledge("Anna paged Tom at night.")["oEffect"] == "Tom loses sleep"


def test_by_default_it_lies_over_the_learnt_knowledge_and_edits_reach_the_scenes(triples, tmp_path):
    (tmp_path / "in.txt").write_text("Anna rebased the branch. Anna ran a marathon.")
    settings = tmp_path / "restorer.jsonnet"
    settings.write_text(f"{{ knowledge: {{ type: 'overlay', path: '{triples}' }} }}")

    def effects():
        run_gdin("restore", tmp_path / "in.txt", "-o", tmp_path / "out", "--config", settings)
        events = read_jsonl(tmp_path / "out")[0]["scene"]["events"]
        return [event["knowledge"]["xEffect"] for event in events]

    own, other = effects()
    assert own == "Anna debugs merge conflicts" and other.startswith("Anna ")
    triples.write_text(TRIPLES.replace("debugs merge conflicts", "pushes"))
    assert effects() == ["Anna pushes", other]


def test_a_file_with_no_triples_is_refused(triples):
    triples.write_text("event\trelation\ttail\n")
    with pytest.raises(SettingsError, match="has no triples"):
        Overlay(str(triples))
