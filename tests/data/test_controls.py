import json

import pytest
from allennlp.predictors import Predictor

from gdin_allennlp.data.instance_builders import PassageBuilder
from gdin_allennlp.schema import Record
from tests.support import STORIES, failure, predict, read_jsonl, small_config, train

CONTROL = "dataset_reader.instance_builder.control"
KEYS, SOUP, *_ = RECORDS = read_jsonl(STORIES)


def controlled(archive, **overrides):
    return Predictor.from_path(archive, overrides=overrides)


def events(prediction):
    return prediction["scene"]["events"]


@pytest.fixture(scope="module")
def plain(archive):
    return controlled(archive).predict_json(SOUP)


@pytest.mark.parametrize("control", ["no_knowledge", "no_coreference", "other_knowledge"])
def test_a_control_spoils_only_its_part_of_a_trained_models_scene(archive, plain, control):
    predictor = controlled(archive, **{CONTROL: control})
    spoiled = predictor.predict_json(SOUP)
    people = [p for e in events(spoiled) for p in (e["person_x"], e["person_y"]) if p]
    assert (len({p["entity"] for p in people}) == len(people)) == (control == "no_coreference")
    old, new = ([e["knowledge"] for e in events(p)] for p in (plain, spoiled))
    assert (old == new) == (control == "no_coreference")
    assert [list(k) for k in new] == [[] if control == "no_knowledge" else list(k) for k in old]
    assert all(text.startswith(("Hugo", "Nina")) for known in new for text in known.values())
    assert spoiled["event_weights"] != plain["event_weights"]
    assert predictor.predict_batch_json([KEYS, plain])[1]["scene"] == spoiled["scene"]


def test_with_the_scene_vector_zeroed_the_scene_changes_nothing(archive, plain):
    empty = {**SOUP, "scene": {"events": []}}
    zeroed = controlled(archive, **{"model.zero_scene": True}).predict_json(SOUP)["probs"]
    assert zeroed == pytest.approx(controlled(archive).predict_json(empty)["probs"], abs=1e-6)
    assert zeroed != pytest.approx(plain["probs"], abs=1e-4)


def test_choices_only_hides_the_passage(tiny_encoder):
    builder = PassageBuilder(tiny_encoder(), choices_only=True)
    one, other = builder.instances(Record.from_json({**KEYS, "passage": p}) for p in ("A.", "B c."))
    assert one["tokens"].human_readable_repr() == other["tokens"].human_readable_repr()


def test_an_unknown_control_is_refused(archive, tmp_path):
    options = ("-o", json.dumps({CONTROL: "none"}))
    assert "none of no_knowledge" in failure(predict, archive, STORIES, tmp_path / "out", *options)


def test_frozen_knowledge_vectors_are_read_in_any_batch(tiny_encoder, tmp_path):
    config = small_config(tiny_encoder())
    config["dataset_reader"]["instance_builder"]["knowledge_encoder"] = tiny_encoder()
    archive = train(config, tmp_path / "run")
    predictor = controlled(archive)
    together = predictor.predict_batch_json(RECORDS)
    for record, prediction in zip(RECORDS, together, strict=True):
        assert predictor.predict_json(record)["probs"] == pytest.approx(
            prediction["probs"], abs=1e-5
        )
    calls = []
    with predictor._model.embedder.register_forward_hook(lambda *_: calls.append(1)):
        changed = predictor.predict_json(SOUP)
    assert len(calls) == 1
    events(changed)[1]["knowledge"]["xEffect"] = "Nina sues the cook"
    assert predictor.predict_json(changed)["event_weights"][0] != pytest.approx(
        changed["event_weights"][0], abs=1e-5
    )
