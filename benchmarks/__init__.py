"""Measurements that the docs report. Each module is a command: `python -m benchmarks.NAME`."""

import os
from pathlib import Path

DATA = Path(os.environ.get("GDIN_DATA", "data"))
STORY_CLOZE_DEV = DATA / "story_cloze/cloze_test_val__spring2016 - cloze_test_ALL_val.csv"
STORY_CLOZE_TEST = DATA / "story_cloze/cloze_test_test__spring2016 - cloze_test_ALL_test.csv"
COSMOSQA_DEV = DATA / "cosmosqa/valid.csv"
MCSCRIPT_TRAIN = DATA / "mcscript/train-data.xml"
