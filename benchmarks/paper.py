"""Runs Tables 1 to 5 of Tian et al. (2020) over several seeds, and prints ours beside theirs.

It makes the runs that results/paper/ lacks, so it can be stopped and started again.
"""

import argparse
import json
import re

from benchmarks import COSMOSQA_DEV, DATA, STORY_CLOZE_DEV, STORY_CLOZE_TEST, paper_tables, tables
from benchmarks.run import Run
from benchmarks.study import BUILDER, execute_all
from gdin_allennlp.schema import Json

_FILES = {
    "story_cloze": (STORY_CLOZE_DEV, STORY_CLOZE_TEST),
    # Its test labels are not public, so dev is the test, and no epoch is picked on it.
    "cosmosqa": (DATA / "cosmosqa/train.csv", COSMOSQA_DEV),
}


def run_of(config: str, seed: int, knowledge: Json | None) -> Run:
    train, test = _FILES[config.partition("/")[0]]
    has_knowledge = knowledge and not config.endswith("_lm")
    overrides = {f"{BUILDER}.restorer.knowledge": knowledge} if has_knowledge else {}
    name = f"paper/{paper_tables.name_of(config)}"
    return Run(name, config, str(train), {"test": str(test)}, seed=seed, overrides=overrides)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the configs that have this")
    parser.add_argument("--table", type=int, nargs="+", choices=paper_tables.TABLES)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--knowledge", type=json.loads, help="a source, in place of COMET")
    parser.add_argument("--overrides", type=json.loads, default={}, help="for every run")
    args = parser.parse_args()
    rows = (row for n in args.table or paper_tables.TABLES for row in paper_tables.TABLES[n])
    configs = dict.fromkeys(row.config for row in rows if re.search(args.pattern, row.config))
    seeds = range(1, args.seeds + 1)
    try:
        execute_all([run_of(c, s, args.knowledge) for s in seeds for c in configs], args.overrides)
    finally:
        tables.main()
        print(paper_tables.table("paper"))


if __name__ == "__main__":
    main()
