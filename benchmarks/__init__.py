"""Measurements that the docs report. Most modules are commands: `python -m benchmarks.NAME`."""

import os
import platform
import re
from pathlib import Path

import torch

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("GDIN_DATA", "data"))
STORY_CLOZE_DEV = DATA / "story_cloze/cloze_test_val__spring2016 - cloze_test_ALL_val.csv"
STORY_CLOZE_TEST = DATA / "story_cloze/cloze_test_test__spring2016 - cloze_test_ALL_test.csv"
ATOMIC_TRAIN = DATA / "atomic/atomic_trn_sample.tsv"
COSMOSQA_DEV = DATA / "cosmosqa/valid.csv"
MCSCRIPT_TRAIN = DATA / "mcscript/train-data.xml"


def hardware() -> str:
    if torch.cuda.is_available():
        return torch.cuda.get_device_name()
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{name[1] if name else platform.processor()}, {torch.get_num_threads()} threads"
