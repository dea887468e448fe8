"""What users stored with format 1 must open in every later release. Never remake these files."""

import pytest

from tests.support import FIXTURES, predict, read_jsonl, run_gdin, write_jsonl

STORED = FIXTURES / "format_1"


@pytest.mark.parametrize(
    ("archive", "file", "tolerance"),
    # `best` keeps its knowledge in half precision, which rounds differently on another machine.
    [("model.tar.gz", "predictions.jsonl", 1e-5), ("best.tar.gz", "best_predictions.jsonl", 1e-3)],
)
def test_an_archive_predicts_what_it_did_from_the_scenes_that_it_saw(
    tmp_path, archive, file, tolerance
):
    expected = read_jsonl(STORED / file)
    actual = predict(STORED / archive, STORED / file, tmp_path / "out")
    for old, new in zip(expected, actual, strict=True):
        assert new["scene"] == old["scene"]
        assert new["probs"] == pytest.approx(old["probs"], abs=tolerance)


def test_an_archive_restores_from_the_knowledge_that_it_carries(tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [{"passage": "Ivan ran a marathon."}])
    run_gdin("restore", source, "-o", tmp_path / "out", "--config", STORED / "model.tar.gz")
    (event,) = read_jsonl(tmp_path / "out")[0]["scene"]["events"]
    assert event["knowledge"]["xIntent"] == "Ivan wanted to test himself"


@pytest.mark.parametrize("name", ["gdin", "best", "stock_bert", "stock_gpt2"])
def test_an_archive_from_allennlps_own_pins_predicts_what_it_did(tmp_path, monkeypatch, name):
    """These were made with torch 1.12 and transformers 4.20, the last two without this package."""
    monkeypatch.chdir(FIXTURES / "transformers_4")
    actual = predict(f"{name}.tar.gz", f"{name}.jsonl", tmp_path / "out")
    for old, new in zip(read_jsonl(f"{name}.jsonl"), actual, strict=True):
        assert new["probs"] == pytest.approx(old["probs"], abs=1e-3 if name == "best" else 1e-5)
