"""Measurements that the docs report. Each module is a command: `python -m benchmarks.NAME`."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("GDIN_DATA", "data"))
STORY_CLOZE_DEV = DATA / "story_cloze/cloze_test_val__spring2016 - cloze_test_ALL_val.csv"
COSMOSQA_DEV = DATA / "cosmosqa/valid.csv"
MCSCRIPT_TRAIN = DATA / "mcscript/train-data.xml"
