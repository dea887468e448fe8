"""The rows of Tian et al. (2020) that are their own runs or baselines that we have, beside ours."""

from statistics import fmean
from typing import NamedTuple

from benchmarks.reporting import markdown, runs
from gdin_allennlp.schema import Json

_CHANCE = {"story_cloze": 0.5, "cosmosqa": 0.25}
_MARGIN_OVER_CHANCE = 0.1


class Row(NamedTuple):
    system: str
    config: str
    papers: float


_GDIN = Row("BERT-large + GDIN", "story_cloze/bert_large_gdin", 91.9)
TABLES = {
    1: [
        Row("GPT", "story_cloze/gpt_lm", 86.5),
        Row("BERT-large", "story_cloze/bert_large_lm", 89.2),
        _GDIN,
    ],
    2: [
        Row("RoBERTa-large", "cosmosqa/roberta_large_lm", 80.6),
        Row("ALBERT-xxlarge", "cosmosqa/albert_xxlarge_lm", 82.3),
        Row("ALBERT-xxlarge + GDIN", "cosmosqa/albert_xxlarge_gdin", 84.5),
    ],
    3: [
        Row("GPT + GDIN", "story_cloze/gpt_gdin", 88.3),
        Row("RoBERTa-large + GDIN", "cosmosqa/roberta_large_gdin", 82.5),
    ],
    4: [
        Row("BERT-large + Flat", "story_cloze/bert_large_flat", 90.2),
        Row("BERT-large + Plane", "story_cloze/bert_large_plane", 90.9),
        _GDIN,
    ],
    5: [
        Row("1 loop", "story_cloze/bert_large_gdin_loops_1", 90.8),
        _GDIN._replace(system="2 loops"),
        Row("3 loops", "story_cloze/bert_large_gdin_loops_3", 91.4),
        Row("4 loops", "story_cloze/bert_large_gdin_loops_4", 91.0),
        Row("5 loops", "story_cloze/bert_large_gdin_loops_5", 90.9),
    ],
}


def name_of(config: str) -> str:
    return config.replace("/", "_")


def ours(config: str, results: list[Json]) -> list[str]:
    """The mean of the runs that did not collapse, each run's accuracy, and any other knowledge."""
    if not results:
        return ["not run", "", ""]
    least = _CHANCE[config.partition("/")[0]] + _MARGIN_OVER_CHANCE
    accuracies = [result["figures"]["test"]["accuracy"] for result in results]
    sound = [accuracy for accuracy in accuracies if accuracy >= least]
    each = (f"{100 * a:.1f}" + ("" if a >= least else " (collapsed)") for a in accuracies)
    sources = {
        value.get("model_name", value["type"])
        for result in results
        for key, value in result["overrides"].items()
        if key.endswith(".knowledge")
    }
    mean = f"**{100 * fmean(sound):.1f}**" if sound else "collapsed"
    return [mean, ", ".join(each), ", ".join(sorted(sources))]


def table(_: str) -> str:
    rows = [
        [
            *(str(number), system, f"`{config}`", f"{papers:.1f}"),
            *ours(config, runs("paper", name_of(config))),
        ]
        for number, own in TABLES.items()
        for system, config, papers in own
    ]
    header = ["Table", "System", "Config", "The paper's", "Ours", "Each seed"]
    return markdown([*header, "Knowledge, if not the config's"], rows)
