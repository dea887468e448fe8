"""What users stored with format 1 must open in every later release. Never remake these files."""

import pytest

from tests.support import FIXTURES, predict, read_jsonl, run_gdin, write_jsonl

STORED = FIXTURES / "format_1"


def test_an_archive_predicts_what_it_did_from_the_scenes_that_it_saw(tmp_path):
    expected = read_jsonl(STORED / "predictions.jsonl")
    actual = predict(STORED / "model.tar.gz", STORED / "predictions.jsonl", tmp_path / "out")
    for old, new in zip(expected, actual, strict=True):
        assert new["scene"] == old["scene"]
        assert new["probs"] == pytest.approx(old["probs"], abs=1e-5)


def test_an_archive_restores_from_the_knowledge_that_it_carries(tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [{"passage": "Ivan ran a marathon."}])
    run_gdin("restore", source, "-o", tmp_path / "out", "--config", STORED / "model.tar.gz")
    (event,) = read_jsonl(tmp_path / "out")[0]["scene"]["events"]
    assert event["knowledge"]["xIntent"] == "Ivan wanted to test himself"
