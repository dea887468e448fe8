"""Writes the tables of docs/results.md from the files in results/."""

import json
import re

from benchmarks import ROOT

# For each table its splits, and for each system its config and the paper's figures.
TABLES: dict[str, tuple[tuple[str, ...], list[tuple[str, str, str]]]] = {
    "story_cloze": (
        ("test",),
        [
            ("MiniLM", "minilm_lm", ""),
            ("MiniLM + GDIN", "minilm_gdin", ""),
            ("MiniLM + Flat", "minilm_flat", ""),
            ("MiniLM + Plane", "minilm_plane", ""),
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
        ("held-out tenth of dev",),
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
        ("dev", "test"),
        [
            ("Sliding window + distance", "sliding_window", "57.83 dev"),
            ("The improved form", "improved_sliding_window", "60.02 dev"),
            ("Gated-Attention", "gated_attention_glove", "77.63 dev, 73.11 test"),
            ("The same, biLSTM", "gated_attention_glove_lstm", "76.76 dev"),
            ("The same, no match features", "gated_attention_glove_no_matches", "76.82 dev"),
            ("Gated-Attention without GloVe", "gated_attention", ""),
            ("MiniLM", "minilm_lm", ""),
            ("MiniLM + GDIN", "minilm_gdin", ""),
        ],
    ),
    "mctest": (
        ("dev",),
        [
            ("Sliding window + distance", "sliding_window", ""),
            ("The improved form", "improved_sliding_window", ""),
        ],
    ),
}


def figure(metrics: dict[str, float]) -> str:
    kinds = [
        f"{name.removeprefix('accuracy_')} {100 * value:.1f}"
        for name, value in metrics.items()
        if name.startswith("accuracy_")
    ]
    return f"**{100 * metrics['accuracy']:.1f}**" + (f" ({', '.join(kinds)})" if kinds else "")


def table(data: str) -> str:
    splits, systems = TABLES[data]
    rows = [
        ["System", "Config", "The paper's", *(f"Ours, {s}" for s in splits), "Seed", "Training"]
    ]
    rows.append(["---"] * len(rows[0]))
    for system, config, papers in systems:
        path = ROOT / "results" / data / f"{config}.json"
        ours = ["not run here", *[""] * (len(splits) + 1)]
        if path.exists():
            result = json.loads(path.read_text())
            cost = f"{result['training_minutes']} min, {result['peak_memory_gb']} GB"
            ours = [
                *(figure(result["metrics"][s]) for s in splits),
                str(result["seed"] or ""),
                cost,
            ]
        rows.append([system, f"`{config}`", papers, *ours])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def with_tables(page: str) -> str:
    pattern = r"(?s)(<!-- table: (\w+) -->\n).*?(<!-- end -->)"
    return re.sub(pattern, lambda match: match[1] + table(match[2]) + match[3], page)


if __name__ == "__main__":
    results = ROOT / "docs/results.md"
    results.write_text(with_tables(results.read_text()))
