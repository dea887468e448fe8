"""What each part of the untrained recommended model adds, by taking it out.

The scene side is pre-trained again without it. The transformer's scores are those that
`python -m benchmarks.headline none` has left.
"""

import json

import torch

from benchmarks import ROOT
from benchmarks.headline import ALL, marks, mixed_again, read_predictions
from gdin_allennlp.modules.matcher import KnowledgeMatcher
from gdin_allennlp.modules.mix import Mix
from pretraining.matcher import fit, graphs_of, new_matcher
from pretraining.question_data import written_records


def _pretrained(has_steps: bool, control: str | None) -> KnowledgeMatcher:
    graphs = graphs_of(written_records(), control=control)
    torch.manual_seed(1)
    matcher = new_matcher()
    assert matcher.states is not None
    if not has_steps:  # Its steps stay the identity.
        matcher.states.encoder.requires_grad_(False)
    fit(matcher, graphs)
    return matcher


def main() -> None:
    variants = {
        "Without GDIN's steps": (_pretrained(False, None), None),
        "Without coreference links": (_pretrained(True, "no_coreference"), "no_coreference"),
    }
    results: dict[str, dict[str, str]] = {name: {} for name in variants}
    for run in ALL:
        if run.labels == "none":
            records, rows = read_predictions(run)
            for name, (matcher, control) in variants.items():
                scores = mixed_again(rows, graphs_of(records, control=control), matcher, Mix(None))
                results[name][run.data] = marks(records, scores)
    (ROOT / "results/parts.json").write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
