"""Times `gdin restore` and `allennlp predict` on some stories, and on ten times as many.

The model is the tiny one in fixtures/, so that the encoder does not hide our own costs.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from benchmarks import ROOT

ARCHIVE = ROOT / "fixtures/format_1/model.tar.gz"
BIN = Path(sys.executable).parent


def cost(*command: object) -> tuple[float, float]:
    """Seconds, and peak gigabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def main() -> None:
    lines = (ROOT / "gdin_allennlp/demo/train.jsonl").read_text().splitlines()
    costs: dict[str, dict[int, tuple[float, float]]] = {"gdin restore": {}, "allennlp predict": {}}
    for count in (1, 400, 4000):
        with tempfile.TemporaryDirectory() as name:
            os.environ["GDIN_CACHE"] = name
            source, scenes = Path(name, "in.jsonl"), Path(name, "scenes.jsonl")
            with source.open("w") as stream:
                for number, record in enumerate(map(json.loads, islice(cycle(lines), count))):
                    passage = record["passage"]
                    text = passage if isinstance(passage, str) else " ".join(passage)
                    print(
                        json.dumps({**record, "passage": f"{text[:-1]}, on day {number}."}),
                        file=stream,
                    )
            costs["gdin restore"][count] = cost(
                BIN / "gdin", "restore", source, "-o", scenes, ARCHIVE
            )
            more = 1 if count == 1 else 5
            scenes.write_text(scenes.read_text() * more)
            options = ("--output-file", Path(name, "out"), "--batch-size", 64, "--silent")
            costs["allennlp predict"][count * more] = cost(
                BIN / "allennlp", "predict", ARCHIVE, scenes, *options
            )
    print("| Command | Records | Seconds after start-up | Peak GB |\n|---|---|---|---|")
    for command, by_count in costs.items():
        start_up, _ = by_count.pop(1)
        for count, (seconds, peak) in by_count.items():
            print(f"| `{command}` | {count:,} | {seconds - start_up:.1f} | {peak:.2f} |")


if __name__ == "__main__":
    main()
