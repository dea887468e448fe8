import copy
import json
import shutil

import pytest
import torch
from allennlp.predictors import Predictor

from gdin_allennlp.data.knowledge_match import anonymous
from gdin_allennlp.knowledge import regression_training
from tests.support import (
    KNOWLEDGE,
    STORIES,
    failure,
    predict,
    read_jsonl,
    run_gdin,
    small_config,
    train,
)

CONTROL = "dataset_reader.instance_builder.control"
KEYS, SOUP, *_ = RECORDS = read_jsonl(STORIES)


@pytest.fixture(scope="module")
def best(tiny_encoder, tmp_path_factory):
    """The base and the encoder that it was trained with are gone."""
    folder = tmp_path_factory.mktemp("best")
    inputs = shutil.copytree(tiny_encoder(), folder / "inputs")
    config = small_config(inputs, "jsonl/minilm_best", shutil.copy(KNOWLEDGE, inputs))
    archive = train(config, folder / "run")
    shutil.rmtree(inputs)
    return archive


@pytest.fixture(scope="module")
def predictor(best):
    return Predictor.from_path(best)


def with_overrides(best, record, **overrides):
    return Predictor.from_path(best, overrides=overrides).predict_json(record)


def test_the_archive_needs_no_cache_and_no_training(best, predictor, tmp_path, monkeypatch):
    expected = [predictor.predict_json(record) for record in RECORDS]
    monkeypatch.setenv("GDIN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(regression_training, "train", None)
    together = predict(best, STORIES, tmp_path / "out.jsonl", "--batch-size", 6)
    for alone, batched in zip(expected, together, strict=True):
        assert batched["scene"] == alone["scene"]
        assert len(batched["scene_probs"]) == len(batched["choices"])
        for key in ("probs", "scene_probs"):
            assert batched[key] == pytest.approx(alone[key], abs=1e-3)
        assert [sum(row) for row in batched["event_weights"]] == pytest.approx(
            [1] * len(batched["choices"])
        )


def test_a_score_is_a_weighted_mean_of_the_two_parts(best):
    text, mixed, scene = (
        with_overrides(best, SOUP, **{"model.scene_weight": weight}) for weight in (0, 0.25, 1)
    )
    assert scene["probs"] == pytest.approx(mixed["scene_probs"]) != text["probs"]
    odds = [torch.tensor(one["probs"]).log().diff().item() for one in (text, mixed, scene)]
    assert odds[1] == pytest.approx(0.75 * odds[0] + 0.25 * odds[2], abs=1e-4)
    zeroed = with_overrides(best, SOUP, **{"model.zero_scene": True})
    assert zeroed["scene_probs"] == [0.5, 0.5] and zeroed["answer"] == text["answer"]


def test_the_scene_learns_though_its_weight_is_nothing(tiny_encoder, tmp_path):
    config = small_config(tiny_encoder(), "jsonl/minilm_best")
    config["model"]["scene_weight"], config["trainer"]["num_epochs"] = 0, 10
    predictions = predict(train(config, tmp_path / "run"), STORIES, tmp_path / "out.jsonl")
    assert sum(p["scene_probs"][p["label"]] for p in predictions) / len(predictions) > 0.6


def test_the_two_parts_learn_as_they_would_alone(tiny_encoder, tmp_path):
    def weights(name, variant, **model):
        config = small_config(tiny_encoder(), f"jsonl/minilm_{variant}")
        config["model"].update(model)
        config["data_loader"]["shuffle"] = False
        return torch.load(train(config, tmp_path / name).with_name("best.th"))

    both, lm, noisier = weights("a", "best"), weights("b", "lm"), weights("c", "best", dropout=0.7)
    assert torch.allclose(both["scorer.weight"], lm["scorer.weight"], atol=1e-4)
    assert not torch.allclose(both["scorer.weight"], noisier["scorer.weight"], atol=1e-4)
    assert (
        torch.equal(both["matcher.pairs"], noisier["matcher.pairs"]) and both["matcher.pairs"].any()
    )


def test_the_models_own_scene_gives_the_same_answer(best, predictor, tmp_path, caplog):
    run_gdin("restore", STORIES, "-o", tmp_path / "scenes.jsonl", "--config", best)
    again = Predictor.from_path(best).predict_json(read_jsonl(tmp_path / "scenes.jsonl")[1])
    assert again["probs"] == pytest.approx(predictor.predict_json(SOUP)["probs"], abs=1e-3)
    assert "other knowledge" not in caplog.text


@pytest.mark.parametrize("sentence", ["Nina sues the cook", None])
def test_a_corrected_scene_is_read_as_it_stands(best, sentence, caplog):
    predictor = Predictor.from_path(best)
    plain = predictor.predict_json(SOUP)
    corrected = copy.deepcopy(plain)
    knowledge = corrected["scene"]["events"][2]["knowledge"]
    del knowledge["oEffect"]
    knowledge.update({"oEffect": sentence} if sentence else {})
    old, new = (predictor._json_to_instance(r).as_tensor_dict() for r in (plain, corrected))
    changed = (old["event_knowledge"] != new["event_knowledge"]).any(-1)
    assert changed.nonzero().tolist() == [[2, 2]]
    assert new["event_knowledge"][2, 2].float().norm() == pytest.approx(
        1 if sentence else 0, abs=0.01
    )
    assert predictor.predict_json(corrected)["scene"] == corrected["scene"]
    assert predictor.predict_json(SOUP) == plain
    assert caplog.text.count("other knowledge") == 1


def test_controls_spoil_the_knowledge_of_the_passage(best, predictor):
    record = {**SOUP, "choices": ["She thanked him.", "It snowed."]}
    other, none = (
        with_overrides(best, record, **{CONTROL: f"{c}_knowledge"}) for c in ("other", "no")
    )
    empty = predictor.predict_json({**record, "scene": {"events": []}})
    assert none["event_weights"] == [[0, 0, 0]] * 2 and empty["event_weights"] == [[], []]
    assert none["probs"] == pytest.approx(empty["probs"], abs=1e-3)
    blind = with_overrides(best, record, **{"dataset_reader.instance_builder.choices_only": True})
    assert blind["scene_probs"] == none["scene_probs"]
    plain = predictor.predict_json(record)
    assert other["scene_probs"] != pytest.approx(plain["scene_probs"], abs=1e-3)


def test_training_can_start_from_an_archive(best, tiny_encoder, tmp_path):
    config = small_config(tiny_encoder(), "jsonl/minilm_best")
    start = {"type": "pretrained", "weights_file_path": str(best)}
    config["model"]["initializer"] = {"regexes": [[".*", start]]}
    config["trainer"]["optimizer"].update(lr=0, parameter_groups=None)
    old, new = (with_overrides(path, SOUP) for path in (best, train(config, tmp_path / "run")))
    assert new["scene_probs"] == pytest.approx(old["scene_probs"], abs=1e-3) != [0.5, 0.5]


def test_a_source_with_no_vectors_is_refused(best, tmp_path):
    source = {"dataset_reader.instance_builder.restorer.knowledge": {"type": "retrieval"}}
    message = failure(predict, best, STORIES, tmp_path / "out", "-o", json.dumps(source))
    assert 'of the type "regression"' in message


def test_names_and_pronouns_become_placeholders(restorer):
    scene = restorer.restore("Will met Dr. Rao. His mother smiled.")
    texts = ["Will will thank Dr. Rao.", "His mother heard him!", "Will's Willow is hers"]
    assert anonymous(texts, scene) == [
        "PersonX will thank PersonX",
        "PersonX's mother heard PersonX",
        "PersonX's Willow is hers",
    ]
