import csv
import json
import math

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gdin_allennlp.commands.significance import difference, mcnemar
from tests.support import STORIES, failure, predict, run_gdin, write_jsonl


def run(path, right, **more):
    records = [
        {
            "id": n,
            "passage": f"Story {n}.",
            "question": f"Q{n}",
            "choices": ["Yes", "No"],
            "label": 0,
            "prediction": int(not r),
            "type": "odd" if n % 2 else "even",
            **more,
        }
        for n, r in enumerate(right)
    ]
    return write_jsonl(path, records)


def report(capsys, *arguments):
    run_gdin("compare", *arguments, "--json")
    return json.loads(capsys.readouterr().out)


def test_the_figures_are_those_worked_out_by_hand(tmp_path, capsys):
    a = run(tmp_path / "a.jsonl", [1] * 50 + [1] * 2 + [0] * 10 + [0] * 38)
    b = run(tmp_path / "b.jsonl", [1] * 50 + [0] * 2 + [1] * 10 + [0] * 38)
    b.write_text("".join(reversed(b.read_text().splitlines(keepends=True))))
    found = report(capsys, a, b)
    assert (found["a"], found["b"], found["difference"]) == pytest.approx((0.52, 0.6, 0.08))
    assert found["mcnemar"] == {
        "only_a": 2,
        "only_b": 10,
        "p": pytest.approx(2 * (1 + 12 + 66) / 2**12),
    }
    margin = 1.96 * math.sqrt((0.12 - 0.08**2) / 100)
    assert found["interval"] == pytest.approx([0.08 - margin, 0.08 + margin], abs=0.01)
    assert found["groups"]["odd"]["difference"] == pytest.approx(4 / 50)
    assert [change["id"] for change in found["changed"]] == list(range(50, 62))
    run_gdin("compare", a, b)
    assert "B - A: +8.0 points, 95% interval" in capsys.readouterr().out


def test_repeating_a_passages_questions_does_not_narrow_the_interval():
    a, b = numpy.random.default_rng(1).random((2, 1, 200)) < 0.7
    once = difference(a, b, range(200)).interval
    repeated = difference(a.repeat(5, 1), b.repeat(5, 1), numpy.arange(200).repeat(5)).interval
    assert repeated == pytest.approx(once)


def test_globs_of_seeds_are_averaged_and_their_spread_widens_the_interval(tmp_path, capsys):
    for seed, right in enumerate((100, 160, 160)):
        run(tmp_path / f"a{seed}.jsonl", [n < 140 for n in range(200)])
        run(tmp_path / f"b{seed}.jsonl", [n < right for n in range(200)])
    found = report(capsys, tmp_path / "a*.jsonl", tmp_path / "b*.jsonl")
    assert list(found["runs"]["b"].values()) == [0.5, 0.8, 0.8]
    assert found["difference"] == pytest.approx(0) and found["interval"][0] < -0.1
    assert found["mcnemar"]["only_b"] == 20


@given(st.integers(0, 30), st.integers(0, 30))
@settings(max_examples=30)
def test_mcnemar_is_twice_the_binomial_tail(a, b):
    tail = sum(math.comb(a + b, k) for k in range(min(a, b) + 1)) / 2 ** (a + b)
    assert mcnemar(a, b) == pytest.approx(min(1, 2 * tail))


@pytest.mark.parametrize(
    ("count", "change", "cause"),
    [
        (2, {}, "a.jsonl, line 3 is not in"),
        (4, {}, "b.jsonl, line 4 is not in"),
        (3, {"label": 1}, "records differ"),
        (3, {"choices": ["No", "Yes"]}, "records differ"),
        (3, {"label": None}, 'line 1: there is no "label"'),
        (3, {"prediction": 2}, '"prediction" must be the number of a choice'),
    ],
)
def test_files_whose_records_differ_are_refused(tmp_path, count, change, cause):
    a, b = run(tmp_path / "a.jsonl", [1] * 3), run(tmp_path / "b.jsonl", [1] * count, **change)
    assert cause in failure(run_gdin, "compare", a, b)


def test_the_csv_keeps_formulas_as_text(tmp_path):
    text = {"choices": ["=1+1", " @cmd"], "question": 'Zoë; "why"?'}
    a, b = run(tmp_path / "a.jsonl", [1, 1], **text), run(tmp_path / "b.jsonl", [1, 0], **text)
    run_gdin("compare", a, b, "--csv", tmp_path / "c.csv", "--by", "id")
    _, row = csv.reader((tmp_path / "c.csv").open(encoding="utf-8-sig"))
    assert row == ["1", "A", "Story 1.", 'Zoë; "why"?', "'=1+1", "'=1+1", "' @cmd"]
    assert "this command reads" in failure(run_gdin, "compare", a, b, "--csv", a)


def test_it_takes_what_predict_writes(archive, tmp_path, capsys):
    whole = predict(archive, STORIES, tmp_path / "a.jsonl")
    short = predict(
        archive, STORIES, tmp_path / "b.jsonl", "--predictor-args", '{"keep_scenes": false}'
    )
    assert set(whole[0]) - set(short[0]) == {"scene", "event_weights"}
    capsys.readouterr()
    found = report(capsys, tmp_path / "a.jsonl", tmp_path / "b.jsonl")
    assert found["a"] == sum(p["prediction"] == p["label"] for p in whole) / 6
    assert (found["interval"], found["mcnemar"]["p"], found["changed"]) == ([0, 0], 1, [])
