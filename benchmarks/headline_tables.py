"""The tables of the recommended model, from results/recommended/."""

import json
import math
from statistics import fmean

import numpy

from benchmarks import ROOT
from benchmarks.question_sets import NAMES
from benchmarks.reporting import markdown, points, runs
from gdin_allennlp.commands.significance import difference
from gdin_allennlp.schema import Json

_HEADLINE_SETS = ("story_cloze", "social_iqa", "mcscript")
_LABELS = {"none": "None", "200": "200", "all": "All", "all_base": "All, base-size encoder"}


def _right(results: list[Json], system: str) -> numpy.ndarray:
    """Shape: (runs, records)"""
    return numpy.array([[*map(int, result["right"][system])] for result in results])


def _accuracy(results: list[Json], system: str) -> str:
    return f"{100 * _right(results, system).mean():.1f}"


def _gain(sets: list[list[Json]], system: str = "whole", over: str = "transformer") -> str:
    """The mean over sets. Their errors are independent, so their half-intervals add in squares."""
    found = []
    for results in sets:
        sizes = [*map(int, results[0]["records_by_passage"].split())]
        passages = numpy.repeat(range(len(sizes)), sizes).tolist()
        found.append(difference(_right(results, over), _right(results, system), passages))
    mean = fmean(one.difference for one in found)
    below = math.hypot(*(one.difference - one.interval[0] for one in found)) / len(found)
    above = math.hypot(*(one.interval[1] - one.difference for one in found)) / len(found)
    return points(mean, mean - below, mean + above)


def headline(_: str) -> str:
    stock = [runs("recommended", f"{data}_stock") for data in _HEADLINE_SETS]
    rows = [
        ["None, the NLI model as the hub has it", *(_accuracy(r, "transformer") for r in stock)]
    ]
    for labels, name in _LABELS.items():
        sets = [runs("recommended", f"{data}_{labels}") for data in _HEADLINE_SETS]
        cells = [
            f"**{_accuracy(some, 'whole')}** ({_accuracy(some, 'transformer')})"
            if some
            else "not run"
            for some in sets
        ]
        rows += [[name, *cells]] if any(sets) else []
    return markdown(["Labels", "Story Cloze test", "Social IQa dev", "MCScript test"], rows)


def details(table: str) -> str:
    """`table` is "labels_none" or the like."""
    labels = table.removeprefix("labels_")
    found = {data: some for data in NAMES if (some := runs("recommended", f"{data}_{labels}"))}
    rows = [
        [
            NAMES[data],
            str(len(results)),
            *(_accuracy(results, system) for system in ("scene", "transformer")),
            f"**{_accuracy(results, 'whole')}**",
            f"{100 * fmean(result['mean_confidence'] for result in results):.1f}",
            _gain([results]),
            _gain([results], "other_knowledge"),
        ]
        for data, results in found.items()
    ]
    without = [results for data, results in found.items() if data != "social_iqa"]
    for name, sets in (("The mean", list(found.values())), ("Without Social IQa", without)):
        if len(sets) > 1:
            rows.append([name, *[""] * 5, _gain(sets), _gain(sets, "other_knowledge")])
    header = ["Set", "Runs", "Scene", "Transformer", "Whole", "Mean confidence", "The scene adds"]
    return markdown([*header, "With other knowledge it adds"], rows)


def parts(_: str) -> str:
    ablations = json.loads((ROOT / "results/parts.json").read_text())
    sets = {data: runs("recommended", f"{data}_none") for data in (*NAMES, "who_does_what")}
    roles, rows = sets["who_does_what"], []
    if stock := runs("recommended", "who_does_what_stock"):
        rows.append(["The NLI model as the hub has it", _accuracy(stock, "transformer"), ""])
    rows.append(["The transformer alone", _accuracy(roles, "transformer"), ""])
    rows.append(["The whole model", f"**{_accuracy(roles, 'whole')}**", ""])
    for name, by_set in ablations.items():
        for data, (result,) in sets.items():
            result["right"][name] = by_set[data]
        rows.append(
            [name, _accuracy(roles, name), _gain([sets[data] for data in NAMES], name, "whole")]
        )
    return markdown(["Model", "Who does what", "Change in the mean of the five sets"], rows)


def wiring(_: str) -> str:
    results = json.loads((ROOT / "results/wiring.json").read_text())
    rows = [
        [f"`jsonl/{name}`", f"{100 * r['right'] / r['records']:.1f}"] for name, r in results.items()
    ]
    return markdown(["Config", "Right"], rows)
