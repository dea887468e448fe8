"""Times whole commands, start-up included, each with an empty cache."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, median

from benchmarks import ROOT, hardware, workloads
from gdin_allennlp.schema import Json
from gdin_allennlp.storage.files import write_whole

BIN = Path(sys.executable).parent
ENCODER = "cross-encoder/nli-deberta-v3-xsmall"
_FEW, _SOME = 10, 200


def cost(*command: object, repeats: int = 1) -> Json:
    """The median seconds, and peak gigabytes."""
    times = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as cache:
            start = time.perf_counter()
            process = subprocess.Popen(
                [*map(str, command)],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"GDIN_CACHE": cache},
                cwd=ROOT,
            )
            _, status, usage = os.wait4(process.pid, 0)
            times.append(time.perf_counter() - start)
        if status:
            sys.exit(f"{' '.join(map(str, command))} failed.")
    return {"seconds": round(median(times), 1), "gigabytes": round(usage.ru_maxrss / 1e6, 2)}


def _predicting(archive: Path, rows: list[Json], folder: Path) -> Json:
    source, output = workloads.write(folder / "in.jsonl", rows), folder / "out.jsonl"
    ours = (BIN / "allennlp", "predict", archive, source, "--output-file", output, "--silent")
    commands = {
        "huggingface": (sys.executable, "-m", "benchmarks.peers", ENCODER, source, output),
        "ours": ours,
        "fast": (*ours, "--predictor-args", '{"fast": true}'),
    }
    figures = {}
    for name, command in commands.items():
        figures[name] = cost(*command, repeats=3 if len(rows) == _FEW else 1)
        answers = map(json.loads, output.read_text().splitlines())
        figures[name]["accuracy"] = fmean(row["prediction"] == row["label"] for row in answers)
    return figures


def _others(rows: list[Json], folder: Path) -> Json:
    source, scenes = workloads.write(folder / "in.jsonl", rows), folder / "scenes.jsonl"
    texts = workloads.write(folder / "texts.jsonl", ({"sentence": r["passage"]} for r in rows))
    return {
        "`gdin restore`": cost(BIN / "gdin", "restore", source, "-o", scenes),
        "`gdin show` on those scenes": cost(BIN / "gdin", "show", scenes, "-o", folder / "a.html"),
        "`allennlp predict` with the stock classifier": cost(
            *(BIN / "allennlp", "predict", folder / "classifier/model.tar.gz", texts),
            *("--batch-size", 32, "--silent", "--output-file", folder / "classes.jsonl"),
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=2000)
    many = parser.parse_args().records
    with tempfile.TemporaryDirectory() as name:
        folder, train = Path(name), (BIN / "allennlp", "train")
        cost(*train, "training_config/jsonl/zero_shot.jsonnet", "-s", folder / "zero")
        cost(*train, "examples/classifier.jsonnet", "-s", folder / "classifier")
        sets = {data: workloads.WORKLOADS[data]() for data in ("short", "long")}
        result = {
            "hardware": hardware(),
            "others": {n: _others(sets["short"][:n], folder) for n in (_FEW, _SOME)},
            "predicting": {
                data: {
                    n: _predicting(folder / "zero/model.tar.gz", rows[:n], folder)
                    for n in (_FEW, many)
                }
                for data, rows in sets.items()
            },
        }
    with write_whole(ROOT / "results/speed/commands.json") as stream:
        stream.write(json.dumps(result, indent=2) + "\n")


if __name__ == "__main__":
    main()
