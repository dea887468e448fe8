import json
from math import log

import pytest

from gdin_allennlp.baselines.sliding_window import stems, window_score, word_distance
from tests.support import CONFIGS, FIXTURES, STORIES, predict, run_allennlp

PASSAGE = stems("The cats chased a ball; the ball rolled under the red sofa.")


def test_a_window_sums_inverse_counts():
    wanted = {"cat", "ball", "roll"}
    assert window_score(PASSAGE, wanted, [2]) == pytest.approx(log(1.5) + log(2))
    assert window_score(PASSAGE, wanted, [1, 99]) == pytest.approx((3 * log(2) + 2 * log(1.5)) / 2)


def test_distance_is_between_content_words_and_one_for_an_absent_choice():
    question = set(stems("Where did the ball roll?"))
    assert word_distance(PASSAGE, question, set(stems("under the sofa"))) == (4 + 1) / 11
    assert word_distance(PASSAGE, question, set(stems("the garden"))) == 1


@pytest.mark.parametrize("data", ["mctest", "mcscript"])
@pytest.mark.parametrize("name", ["sliding_window", "improved_sliding_window"])
def test_a_rule_goes_through_train_evaluate_and_predict(tmp_path, data, name):
    file, archive = FIXTURES / "mctest.tsv", tmp_path / "run/model.tar.gz"
    overrides = json.dumps({"train_data_path": str(file), "validation_data_path": str(file)})
    run_allennlp(
        "train", CONFIGS / data / f"{name}.jsonnet", "-s", tmp_path / "run", "-o", overrides
    )
    run_allennlp("evaluate", archive, file, "--output-file", tmp_path / "metrics.json")
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["accuracy"] == metrics["accuracy_multiple"] == 1
    predictions = predict(archive, STORIES, tmp_path / "out", "--batch-size", 6)
    assert [len(prediction["probs"]) for prediction in predictions] == [2, 2, 3, 2, 4, 2]
