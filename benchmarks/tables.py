"""Writes the tables and the plot of the README and the docs from results/."""

import json
import re
from statistics import mean

from benchmarks import ROOT, gains, headline_tables
from benchmarks.reporting import cost, markdown, runs
from gdin_allennlp.schema import Json

PAGES = [ROOT / name for name in ("README.md", "docs/results.md", "docs/performance.md")]
# For each data set its splits, and for each system its name in results/ and the paper's figures.
SYSTEMS: dict[str, tuple[dict[str, str], list[tuple[str, str, str]]]] = {
    "story_cloze": (
        {"test": "test"},
        [
            ("GPT", "gpt_lm", "86.5"),
            ("GPT + GDIN", "gpt_gdin", "88.3"),
            ("BERT-large", "bert_large_lm", "89.2"),
            ("BERT-large + Flat", "bert_large_flat", "90.2"),
            ("BERT-large + Plane", "bert_large_plane", "90.9"),
            ("BERT-large + GDIN", "bert_large_gdin", "91.9"),
            ("The same, 1 loop", "bert_large_gdin_loops_1", "90.8"),
            ("The same, 3 loops", "bert_large_gdin_loops_3", "91.4"),
            ("The same, 4 loops", "bert_large_gdin_loops_4", "91.0"),
            ("The same, 5 loops", "bert_large_gdin_loops_5", "90.9"),
        ],
    ),
    "cosmosqa": (
        {"heldout": "on a tenth of dev"},
        [
            ("MiniLM", "minilm_lm", ""),
            ("MiniLM + GDIN", "minilm_gdin", ""),
            ("RoBERTa-large", "roberta_large_lm", "80.6"),
            ("RoBERTa-large + GDIN", "roberta_large_gdin", "82.5"),
            ("ALBERT-xxlarge", "albert_xxlarge_lm", "82.3"),
            ("ALBERT-xxlarge + GDIN", "albert_xxlarge_gdin", "84.5"),
        ],
    ),
    "mcscript": (
        {"dev": "dev", "test": "test"},
        [
            ("Sliding window + distance", "sliding_window", "57.83 dev"),
            ("The improved form", "improved_sliding_window", "60.02 dev"),
            ("Gated-Attention", "gated_attention_glove", "77.63 dev, 73.11 test"),
            ("The same, biLSTM", "gated_attention_glove_lstm", "76.76 dev"),
            ("The same, no match features", "gated_attention_glove_no_matches", "76.82 dev"),
            ("Gated-Attention without GloVe", "gated_attention", ""),
            ("The same, biLSTM", "gated_attention_lstm", ""),
            ("The same, no match features", "gated_attention_no_matches", ""),
            ("MiniLM", "minilm_lm", ""),
            ("MiniLM + GDIN", "minilm_gdin", ""),
        ],
    ),
    "mctest": (
        {"dev": "dev"},
        [
            ("Sliding window + distance", "sliding_window", ""),
            ("The improved form", "improved_sliding_window", ""),
        ],
    ),
}
NAMES = {"story_cloze": "Story Cloze", "mcscript": "MCScript"}
SPEEDS = [
    ("Training, records a second", "training", ("lm", "gdin", "frozen"), lambda s: f"{1 / s:.1f}"),
    ("Training, peak GB", "memory", ("lm", "gdin", "frozen"), lambda gb: f"{gb:.1f}"),
    ("Predicting, records a second", "cached", ("lm", "gdin"), lambda s: f"{1 / s:.0f}"),
    ("The same from raw text", "raw", ("gdin",), lambda s: f"{1 / s:.0f}"),
    ("One record, milliseconds", "latency", ("lm", "gdin"), lambda s: f"{1000 * s:.0f}"),
]


def _figure(figures: list[Json]) -> str:
    kinds = [
        f"{k} {100 * mean(f['by_type'][k] for f in figures):.1f}" for k in figures[0]["by_type"]
    ]
    accuracy = f"**{100 * mean(f['accuracy'] for f in figures):.1f}**"
    return accuracy + (f" ({', '.join(kinds)})" if kinds else "")


def systems_table(data: str) -> str:
    splits, systems = SYSTEMS[data]
    rows = []
    for system, name, papers in systems:
        ours = ["not run here", *[""] * (len(splits) + 1)]
        if results := runs(data, name):
            ours = [
                *(_figure([result["figures"][split] for result in results]) for split in splits),
                ", ".join(str(result["seed"]) for result in results if "window" not in name),
                cost(results[0]),
            ]
        rows.append([system, f"`{name}`", papers, *ours])
    ours = [f"Ours, {split}" for split in splits.values()]
    return markdown(["System", "Config", "The paper's", *ours, "Seeds", "Training"], rows)


def speed_table(result: Json) -> str:
    rows, shares = [], []
    for data, figures in result["figures"].items():
        for work, key, systems, show in SPEEDS:
            peer = figures["peer"][key]
            ours = {
                s: f"{show(figures[s][key])} (**{figures[s][key] / peer:.2f}**)" for s in systems
            }
            rows.append(
                [
                    NAMES[data],
                    work,
                    show(peer),
                    *(ours.get(s, "") for s in ("lm", "gdin", "frozen")),
                ]
            )
        shares.append(
            f"{figures['gdin']['graph'] / figures['gdin']['training']:.1%} on {NAMES[data]}"
        )
    precision = "mixed precision" if result["amp"] else "fp32"
    return (
        f"{result['encoder']} on {result['hardware']}, {result['steps']} steps in {precision}:\n\n"
        + markdown(["Data", "Work", "Peer", "No scene", "GDIN", "Frozen"], rows)
        + f"\nOf GDIN's training step, the nodes and the graph take {' and '.join(shares)}.\n"
    )


def speed_tables(_: str) -> str:
    paths = sorted((ROOT / "results/speed").glob("*.json"))
    return "\n".join(speed_table(json.loads(path.read_text())) for path in paths)


_TABLES = {
    "speed": speed_tables,
    "controls": gains.controls_table,
    "headline": headline_tables.headline,
    "parts": headline_tables.parts,
    "wiring": headline_tables.wiring,
    **{f"labels_{labels}": headline_tables.details for labels in ("none", "stock", "200", "all")},
}


def with_tables(page: str) -> str:
    def fill(match: re.Match[str]) -> str:
        table = _TABLES.get(match[2], gains.table if match[2] in gains.SYSTEMS else systems_table)
        return match[1] + table(match[2]) + match[3]

    return re.sub(r"(?s)(<!-- table: (\w+) -->\n).*?(<!-- end -->)", fill, page)


def main() -> None:
    for page in PAGES:
        page.write_text(with_tables(page.read_text()))
    gains.plot(ROOT / "docs/study.png")


if __name__ == "__main__":
    main()
