"""The parts of the benchmarks that need a GPU or days to run in earnest."""

import json
import os
import subprocess
import sys

import pytest
from allennlp.common import Params

from benchmarks import paper, paper_tables, workloads
from tests.support import CONFIGS, ROOT


def test_the_benchmark_of_make_gpu_runs_with_no_network_and_no_download(tmp_path):
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "vocab_size": 0}
    encoder = workloads.random_encoder(tmp_path / "encoder", **sizes)
    options = "--config story_cloze/bert_large_gdin --data stored --records 16 --encoder".split()
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    command = [sys.executable, "-m", "benchmarks.speed", *options, encoder]
    done = subprocess.run(command, capture_output=True, cwd=ROOT, env=offline, check=True)
    figures = json.loads(done.stdout)["figures"]["stored"]
    assert all(figures[name]["training"] > 0 for name in ("ours", "huggingface", "transformer_mc"))


@pytest.mark.parametrize("number", paper_tables.TABLES)
def test_each_row_of_the_papers_tables_has_a_config_that_takes_another_source(number):
    for row in paper_tables.TABLES[number]:
        run = paper.run_of(row.config, 1, {"type": "learnt"})
        config = Params.from_file(CONFIGS / f"{run.config}.jsonnet", run.overrides).params
        assert "comet" not in json.dumps(config) and config["trainer"]["use_amp"]


def test_a_collapsed_run_is_marked_and_left_out_of_the_mean():
    results = [{"figures": {"test": {"accuracy": a}}, "overrides": {}} for a in (0.9, 0.51, 0.92)]
    mean, each, _ = paper_tables.ours("story_cloze/bert_large_lm", results)
    assert (mean, each) == ("**91.0**", "90.0, 51.0 (collapsed), 92.0")
