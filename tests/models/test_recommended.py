"""The shipped configs with the shipped knowledge and matcher, on a tiny NLI encoder."""

import copy
import json
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
import torch
from allennlp.common import Params
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.predictors import Predictor
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.wiring import write_records
from gdin_allennlp.data.loader import BucketedLoader
from gdin_allennlp.schema import Record
from pretraining.question_data import CONFIG, instances_of
from tests.support import (
    CONFIGS,
    ROOT,
    STORIES,
    predict,
    read_jsonl,
    run_allennlp,
    train,
    write_jsonl,
)

DEMO = read_jsonl(ROOT / "gdin_allennlp/demo/unseen.jsonl")
FILLER = " ".join(f"The clock struck {hour} in the empty hall." for hour in range(20))


def config_of(name, encoder, **settings):
    config = Params.from_file(CONFIGS / f"jsonl/{name}.jsonnet").as_dict(quiet=True)
    config["dataset_reader"]["instance_builder"]["model_name"] = encoder
    config["model"]["embedder"]["model_name"] = encoder
    return config | settings


@pytest.fixture(scope="module")
def zero_shot(tiny_encoder, tmp_path_factory):
    return train(config_of("zero_shot", tiny_encoder("nli")), tmp_path_factory.mktemp("z") / "run")


@pytest.fixture(scope="module")
def predictor(zero_shot):
    return Predictor.from_path(zero_shot)


def log_odds(probs):
    return torch.tensor(probs).log().diff().item()


def test_with_no_training_the_transformer_scores_entailment_less_contradiction(
    predictor, tiny_encoder
):
    passage, choices = "Ana lost her purse.", ["She was glad.", "She searched the whole house."]
    model = AutoModelForSequenceClassification.from_pretrained(tiny_encoder("nli")).eval()
    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder("nli"))
    logits = model(**tokenizer([passage] * 2, choices, padding=True, return_tensors="pt")).logits
    labels = model.config.label2id
    expected = 0.3 * (logits[:, labels["entailment"]] - logits[:, labels["contradiction"]])
    prediction = predictor.predict(passage, choices)
    assert log_odds(prediction["transformer_probs"]) == pytest.approx(
        expected.diff().item(), abs=1e-4
    )


def test_with_the_scene_zeroed_the_transformer_answers_alone(zero_shot, tmp_path):
    overrides = ("--overrides", '{"model.zero_scene": true}')
    for row in predict(zero_shot, STORIES, tmp_path / "out", *overrides):
        assert row["prediction"] == int(torch.tensor(row["transformer_probs"]).argmax())
        assert not any(row["evidence"])
    run_allennlp("evaluate", zero_shot, STORIES, "--output-file", tmp_path / "metrics.json")
    assert 0 <= json.loads((tmp_path / "metrics.json").read_text())["accuracy"] <= 1


@pytest.mark.parametrize("names", [("Lucy", "Omar"), ("Omar", "Lucy")])
def test_the_untrained_scene_knows_who_does_what(predictor, names):
    story = "{} rescued {} from the flood.".format(*names)
    choices = ["{1} thanked {0}.".format(*names), "{} thanked {}.".format(*names)]
    assert predictor.predict(story, choices)["scene_probs"][0] > 0.6


def test_taking_out_the_evidence_moves_a_choice_more_than_taking_out_other_sentences(predictor):
    def moved(prediction, nodes):
        record = copy.deepcopy(prediction)
        for number, relation in nodes:
            event = record["scene"]["events"][number]
            del event["answers"][relation]
            event["knowledge"].pop(relation, None)
        return log_odds(predictor.predict_json(record)["probs"]) - log_odds(prediction["probs"])

    by_evidence, by_others, agreements = [], [], []
    for prediction in predictor.predict_batch_json(DEMO[:12]):
        events, evidence = prediction["scene"]["events"], prediction["evidence"][1]
        assert all(
            e["text"] == events[e["event"]]["answers"][e["relation"]][0]["text"] for e in evidence
        )
        named = [(one["event"], one["relation"]) for one in evidence]
        others = [
            (n, r)
            for n, e in enumerate(events)
            for r in e.get("answers", ())
            if (n, r) not in named
        ]
        by_evidence += [abs(moved(prediction, [node])) for node in named]
        by_others += [abs(moved(prediction, [node])) for node in others[::6]]
        agreements.append(moved(prediction, named[:1]) * evidence[0]["effect"] < 0)
    assert sum(by_evidence) / len(by_evidence) > 2 * sum(by_others) / len(by_others)
    assert sum(agreements) >= 10


def test_probabilities_do_not_depend_on_the_batch(zero_shot, predictor, tmp_path):
    long = {"passage": f"Ida baked a pie. {FILLER} Tom washed up.", "choices": ["Ida", "Tom"]}
    records = [
        long | {"question": "Who baked?"},
        DEMO[0],
        long | {"question": "Who washed up?"},
        long,
    ]
    source = write_jsonl(tmp_path / "in.jsonl", records)
    together = predict(zero_shot, source, tmp_path / "out", "--batch-size", 4)
    for record, batched in zip(records, together, strict=True):
        assert batched["probs"] == pytest.approx(predictor.predict_json(record)["probs"], abs=1e-3)


@pytest.mark.parametrize(
    ("question", "needed"), [("", "Tom washed up"), ("Who baked a pie?", "Ida baked")]
)
def test_of_a_passage_that_does_not_fit_the_part_that_matters_is_read(
    predictor, tiny_encoder, question, needed
):
    passage = f"{FILLER} Ida baked a pie. {FILLER} {FILLER} {FILLER} Tom washed up."
    record = {"passage": passage, "question": question, "choices": ["Yes.", "No."]}
    field = predictor._json_to_instance(record)["tokens"]
    assert needed in AutoTokenizer.from_pretrained(tiny_encoder("nli")).decode(
        field.windows[0].choices[0].pieces
    )
    assert len(predictor.predict_json(record)["event_weights"][0]) == 82


def test_choices_differ_after_a_very_long_question(predictor):
    question = "Given " + "all that was said and done, " * 15 + "how does Ida feel?"
    prediction = predictor.predict("Ida won the lottery.", ["Thrilled.", "Miserable."], question)
    assert prediction["scene_probs"][0] > 0.6


def test_it_learns_an_answer_that_only_the_scene_has(tiny_encoder, tmp_path, capsys):
    data = write_records(tmp_path / "train.jsonl", 200, unseen=False)
    config = config_of("recommended", tiny_encoder("nli"), train_data_path=str(data))
    archive = train(config, tmp_path / "run")
    rows = predict(
        archive, write_records(tmp_path / "test.jsonl", 40, unseen=True), tmp_path / "out"
    )
    assert sum(row["prediction"] == row["label"] for row in rows) >= 36
    metrics = json.loads((tmp_path / "run/metrics.json").read_text())
    assert metrics["best_epoch"] == 2 and metrics["heldout_chance"] == 0.25
    log = (tmp_path / "run/out.log").read_text() + capsys.readouterr().err
    assert f"on {metrics['heldout_records']} held-out records" in log
    for name in ("Guessing", "before this training", "transformer alone", "whole model"):
        assert name in log


def test_training_that_does_harm_is_undone(tiny_encoder, predictor, tmp_path):
    wrong = [record | {"label": 1 - record["label"]} for record in DEMO[:16]]
    config = config_of(
        "recommended",
        tiny_encoder("nli"),
        train_data_path=str(write_jsonl(tmp_path / "wrong.jsonl", wrong)),
        validation_data_path=str(write_jsonl(tmp_path / "right.jsonl", DEMO[:16])),
    )
    config["trainer"]["num_epochs"] = 10
    trained = Predictor.from_path(train(config, tmp_path / "run"))
    assert json.loads((tmp_path / "run/metrics.json").read_text())["undone"]
    first, last = (one.predict_json(DEMO[20])["probs"] for one in (predictor, trained))
    assert last == pytest.approx(first, abs=1e-4)


def test_training_batches_keep_the_questions_on_a_long_passage_together(predictor, tmp_path):
    records = [
        {"passage": f"{name} baked. {FILLER}", "question": "Who? " * n, "choices": ["Al", "Bo"]}
        for n in (1, 5, 9)
        for name in ("Ida", "Tom", "Eve")
    ]
    source = write_jsonl(tmp_path / "in.jsonl", [record | {"label": 0} for record in records])
    loader = BucketedLoader(predictor._dataset_reader, str(source), batch_size=3, shuffle=True)
    loader.index_with(predictor._model.vocab)
    assert [len({one["record"].text for one in batch["metadata"]}) for batch in loader] == [1] * 3


def test_the_reader_starts_from_the_shipped_changes_and_they_help():
    models = [
        Model.from_params(
            params=Params.from_file(CONFIG, {"model.pretrained_reader": value})["model"],
            vocab=Vocabulary.empty(),
        ).eval()
        for value in (False, True)
    ]
    instances = instances_of([Record.from_json(record) for record in DEMO])
    stock, taught = (
        sum(
            numpy.log(output["transformer_probs"][record["label"]])
            for record, output in zip(DEMO, model.forward_on_instances(instances), strict=True)
        )
        for model in models
    )
    assert taught > stock + 1


def test_the_fast_option_gives_nearly_the_same_answers_whatever_the_batch(zero_shot, predictor):
    fast = Predictor.from_path(zero_shot, fast=True)
    exact, near = (
        [row["transformer_probs"][0] for row in one.predict_batch_json(DEMO[:8])]
        for one in (predictor, fast)
    )
    assert near == pytest.approx(exact, abs=0.02) and near != pytest.approx(exact, abs=1e-6)
    assert fast.predict_json(DEMO[3])["transformer_probs"][0] == pytest.approx(near[3], abs=1e-3)


def test_threads_can_share_a_predictor(zero_shot, predictor, empty_cache):
    records = [record | {"passage": f"{FILLER} {record['passage']}"} for record in DEMO[:12]]
    with ThreadPoolExecutor(6) as threads:
        together = list(threads.map(Predictor.from_path(zero_shot).predict_json, records))
    for record, row in zip(records, together, strict=True):
        assert row["probs"] == pytest.approx(predictor.predict_json(record)["probs"], abs=1e-3)


def test_a_passage_of_many_windows_is_read_once_for_all_its_questions(predictor):
    passage = " ".join(f"The clock struck {hour} in the empty hall." for hour in range(300))
    records = [
        {"passage": passage, "question": f"What struck {hour}?", "choices": ["A clock.", "A bell."]}
        for hour in (5, 100, 200, 290)
    ]
    counts, embeddings = [], predictor._model.embedder.transformer_model.embeddings
    with embeddings.register_forward_hook(lambda _, __, states: counts.append(states.size(1))):
        predictor.predict_batch_json(records)
    # The passage has 2,700 pieces. Each question adds its focus, and its choices in each window.
    assert 2700 < sum(counts) < 2700 + 4 * (2 * 288 + 12 * 2 * 12 + 2 * 32)
