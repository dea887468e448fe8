"""Runs the papers' systems with small encoders, and then makes the tables of docs/results.md.

It makes the runs that results/ lacks, so it can be stopped and started again.
"""

import argparse
import json
import multiprocessing
import os
import re
import sys
from collections.abc import Sequence
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

import torch

from benchmarks import COSMOSQA_DEV, DATA, MCSCRIPT_TRAIN, STORY_CLOZE_DEV, STORY_CLOZE_TEST, tables
from benchmarks.run import RUNS, Run, execute
from gdin_allennlp.commands import restore
from gdin_allennlp.schema import Json

SOURCES = {
    "story_cloze_dev": STORY_CLOZE_DEV,
    "story_cloze_test": STORY_CLOZE_TEST,
    "cosmosqa_dev": COSMOSQA_DEV,
    "mcscript_train": MCSCRIPT_TRAIN,
    "mcscript_dev": DATA / "mcscript/with_types/dev-data.xml",
    "mcscript_test": DATA / "mcscript/test-data.xml",
}
"""Their scenes are restored once, for all the runs."""
BUILDER = "dataset_reader.instance_builder"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SEEDS = (1, 2, 3)


def scenes(name: str) -> str:
    return str(RUNS / "scenes" / f"{name}.jsonl")


def story_cloze(name: str, config: str | None = None, **options: Any) -> Run:
    train, test = scenes("story_cloze_dev"), scenes("story_cloze_test")
    config = f"story_cloze/{config or name}"
    return Run(f"story_cloze/{name}", config, train, {"test": test}, **options)


def controls(*names: str) -> dict[str, dict]:
    zeroed = {"model.zero_scene": True}
    return {n: zeroed if n == "zero_scene" else {f"{BUILDER}.control": n} for n in names}


def flat(name: str, overrides: Json, **options: Any) -> Run:
    """From raw text, so with the config's own knowledge."""
    train, tests = str(STORY_CLOZE_DEV), {"test": str(STORY_CLOZE_TEST)}
    config = "story_cloze/minilm_flat"
    return Run(f"{config}_{name}", config, train, tests, overrides=overrides, **options)


def mcscript(name: str) -> Run:
    """Only the systems with a transformer wait for scenes."""
    sources = (f"mcscript_{split}" for split in ("train", "dev", "test"))
    train, dev, test = (scenes(one) if "minilm" in name else str(SOURCES[one]) for one in sources)
    return Run(f"mcscript/{name}", f"mcscript/{name}", train, {"dev": dev, "test": test}, dev)


def cosmosqa(name: str) -> Run:
    file = scenes("cosmosqa_dev")
    return Run(
        f"cosmosqa/{name}", f"cosmosqa/{name}", f"{file}#train", {"heldout": f"{file}#heldout"}
    )


def mctest(name: str) -> Run:
    train, dev = (str(DATA / f"mctest/mc500.{split}.tsv") for split in ("train", "dev"))
    return Run(f"mctest/{name}", f"mctest/{name}", train, {"dev": dev})


RULES = ("sliding_window", "improved_sliding_window")
ALL = [
    *map(mcscript, ("minilm_gdin", "minilm_lm")),
    *(mcscript(f"gated_attention{kind}") for kind in ("", "_lstm", "_no_matches")),
    *map(cosmosqa, ("minilm_gdin", "minilm_lm")),
    *(story_cloze("minilm_lm", seed=seed) for seed in SEEDS),
    story_cloze(
        "minilm_gdin", controls=controls("other_knowledge", "no_coreference", "zero_scene")
    ),
    *(story_cloze("minilm_gdin", seed=seed) for seed in SEEDS[1:]),
    *map(story_cloze, ("minilm_flat", "minilm_plane")),
    *(
        story_cloze(f"minilm_{variant}_{name}", f"minilm_{variant}", overrides=overrides)
        for variant, name, overrides in [
            ("gdin", "loops_1", {"model.scene_encoder.loops": 1}),
            ("gdin", "loops_3", {"model.scene_encoder.loops": 3}),
            ("gdin", "frozen", {f"{BUILDER}.knowledge_encoder": MINILM}),
            ("gdin", "no_knowledge", {f"{BUILDER}.control": "no_knowledge"}),
            ("lm", "choices_only", {f"{BUILDER}.choices_only": True}),
        ]
    ),
    flat("learnt", {}, controls=controls("no_knowledge", "other_knowledge")),
    flat("higher_rate", {"trainer.optimizer.lr": 2e-4}),
    flat("no_knowledge", {f"{BUILDER}.control": "no_knowledge"}),
    story_cloze("roberta_base_lm"),
    *map(mcscript, RULES),
    *map(mctest, RULES),
]


def _work(run: Run, overrides: dict, jobs: int) -> None:
    log = RUNS / f"{run.key}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a") as stream:
        for standard in (sys.stdout, sys.stderr):
            os.dup2(stream.fileno(), standard.fileno())
    torch.set_num_threads(max(1, torch.get_num_threads() // jobs))
    execute(run, overrides, jobs)


def execute_all(runs: Sequence[Run], overrides: Json, jobs: int = 1) -> None:
    """Those that have no result yet, each in a process of its own."""
    todo = [run for run in runs if not run.result.exists()]
    spawn, running, failed = multiprocessing.get_context("spawn"), dict[Any, Any](), []
    for name, source in SOURCES.items():
        if not Path(scenes(name)).exists() and any(scenes(name) in repr(run) for run in todo):
            process = spawn.Process(target=restore.run, args=(str(source), scenes(name)))
            process.start()
            process.join()
    while todo or running:
        while todo and len(running) < jobs:
            run = todo.pop(0)
            process = spawn.Process(target=_work, args=(run, overrides, jobs))
            process.start()
            running[process.sentinel] = (process, run)
        for sentinel in wait(list(running)):
            process, run = running.pop(sentinel)
            process.join()
            failed += [f"{RUNS / run.key}.log"] * bool(process.exitcode)
            print(run.key, "failed" if process.exitcode else "is done", flush=True)
    if failed:
        sys.exit(f"Some runs failed. See {', '.join(failed)}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the runs whose name has this")
    parser.add_argument("--jobs", type=int, default=1, help="how many runs go at once")
    parser.add_argument("--overrides", default="{}", help="for every run, as for `allennlp train`")
    args = parser.parse_args()
    runs = [run for run in ALL if re.search(args.pattern, run.key)]
    try:
        execute_all(runs, json.loads(args.overrides), args.jobs)
    finally:
        tables.main()


if __name__ == "__main__":
    main()
