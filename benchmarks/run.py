"""Trains a config with the real commands, tests it, and writes its file in results/."""

import argparse
import json
import platform
import re
import resource
import subprocess
import sys
import time
from pathlib import Path

import torch

from benchmarks import ROOT


def allennlp(*arguments: object) -> None:
    command = [sys.executable, "-m", "allennlp", *map(str, arguments), "--file-friendly-logging"]
    subprocess.run(command, check=True)


def hardware() -> str:
    if torch.cuda.is_available():
        return torch.cuda.get_device_name()
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{name[1] if name else platform.processor()}, {torch.get_num_threads()} threads"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("tests", nargs="+", metavar="NAME=FILE", help="the files to evaluate on")
    parser.add_argument("--overrides", default="{}", help="as for `allennlp train`")
    args = parser.parse_args()
    name = f"{args.config.parent.name}/{args.config.stem}"
    folder = Path("runs") / name
    start = time.perf_counter()
    allennlp("train", args.config, "-s", folder, "--overrides", args.overrides)
    # Linux counts in kilobytes, and macOS in bytes.
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    result = {
        "config": name,
        "overrides": json.loads(args.overrides),
        "seed": json.loads((folder / "config.json").read_text()).get("random_seed"),
        "hardware": hardware(),
        "training_minutes": round((time.perf_counter() - start) / 60, 1),
        "peak_memory_gb": round(peak / (1e9 if sys.platform == "darwin" else 1e6), 1),
        "metrics": {},
    }
    for test in args.tests:
        split, _, file = test.partition("=")
        output, device = folder / f"{split}.json", 0 if torch.cuda.is_available() else -1
        archive = folder / "model.tar.gz"
        allennlp("evaluate", archive, file, "--output-file", output, "--cuda-device", device)
        result["metrics"][split] = {"file": file, **json.loads(output.read_text())}
    path = ROOT / "results" / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(result, indent=2) + "\n")


if __name__ == "__main__":
    main()
