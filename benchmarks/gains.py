"""What each system gains on Story Cloze test, as tables and a plot."""

from pathlib import Path

import numpy
from matplotlib.figure import Figure

from benchmarks.reporting import cost, gain, markdown, runs
from gdin_allennlp.commands.significance import difference
from gdin_allennlp.schema import Json

# For each table its systems and their names in results/. Gains are over the first.
SYSTEMS = {
    "minilm": {
        "MiniLM": "minilm_lm",
        "GDIN": "minilm_gdin",
        "GDIN, 1 loop": "minilm_gdin_loops_1",
        "GDIN, 3 loops": "minilm_gdin_loops_3",
        "GDIN, frozen knowledge": "minilm_gdin_frozen",
        "GDIN, no knowledge nodes": "minilm_gdin_no_knowledge",
        "Flat": "minilm_flat",
        "Flat, learnt knowledge": "minilm_flat_learnt",
        "Flat, learnt knowledge, twice the rate": "minilm_flat_higher_rate",
        "Flat, no knowledge": "minilm_flat_no_knowledge",
        "Plane": "minilm_plane",
        "The endings alone": "minilm_lm_choices_only",
    },
    "roberta": {"RoBERTa-base": "roberta_base_lm"},
}
TITLES = {"minilm": "MiniLM", "roberta": "RoBERTa-base"}
CONTROLS = {
    "other_knowledge": "Another event's knowledge",
    "no_coreference": "No coreference links",
    "zero_scene": "The scene zeroed",
}


def _right(results: list[Json], figure: str = "test") -> numpy.ndarray:
    """Shape: (runs, stories)"""
    return numpy.array([[*map(int, result["figures"][figure]["right"])] for result in results])


def _measured(group: str) -> dict[str, list[Json]]:
    found = {system: runs("story_cloze", name) for system, name in SYSTEMS[group].items()}
    return {system: results for system, results in found.items() if results}


def table(group: str) -> str:
    measured, rows = _measured(group), list[list[str]]()
    for system, results in measured.items():
        right, baseline = _right(results), _right(next(iter(measured.values())))
        rows.append(
            [
                system,
                f"`{SYSTEMS[group][system]}`",
                f"**{100 * right.mean():.1f}**",
                ", ".join(f"{100 * run.mean():.1f}" for run in right),
                gain(baseline, right) if rows else "",
                cost(results[-1]),
            ]
        )
    return markdown(["System", "Run", "Test", "Each seed", "Gain", "Training"], rows)


def controls_table(_: str) -> str:
    rows, results = [], runs("story_cloze", "minilm_gdin")
    for control, description in CONTROLS.items():
        if tried := [result for result in results if control in result["figures"]]:
            whole, spoiled = _right(tried), _right(tried, control)
            changed = f"{(whole != spoiled).sum(1).mean():.0f}"
            rows.append([description, str(len(tried)), gain(whole, spoiled), changed])
    return markdown(["Control", "Seeds", "Change", "Answers changed, of 1,871"], rows)


def plot(path: Path) -> None:
    groups = {group: found for group in SYSTEMS if len(found := _measured(group)) > 1}
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    heights = [len(found) for found in groups.values()]
    panels = figure.subplots(len(groups), sharex=True, squeeze=False, height_ratios=heights)
    for (axes,), (group, measured) in zip(panels, groups.items(), strict=True):
        baseline = _right(next(iter(measured.values())))
        for row, results in enumerate(measured.values()):
            right, colour = _right(results), "tab:blue"
            axes.plot(100 * (right.mean(1) - baseline.mean()), [row] * len(right), "|", c=colour)
            if row:
                gap = difference(baseline, right, range(right.shape[1]))
                axes.plot([100 * end for end in gap.interval], [row, row], c=colour)
                axes.plot(100 * gap.difference, row, "o", c=colour)
        axes.set_yticks(range(len(measured)), list(measured))
        axes.set_ylim(len(measured) - 0.5, -0.5)
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.set_title(f"{TITLES[group]}: {baseline.mean():.1%} with no scene", loc="left", size=10)
    axes.set_xlabel("Points gained on test, with the 95% interval and a tick for each seed")
    figure.savefig(path, dpi=110)
