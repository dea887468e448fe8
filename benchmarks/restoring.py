"""Sentences a second for `gdin restore` with the default source, cold and warm."""

import os
import tempfile
import time

from benchmarks import COSMOSQA_DEV, STORY_CLOZE_DEV
from gdin_allennlp.commands import restore
from gdin_allennlp.formats import RecordFile
from gdin_allennlp.scenes import SceneRestorer


def main() -> None:
    """Cold includes loading the models, but not importing the libraries."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GDIN_CACHE"] = folder
        start = time.perf_counter()
        SceneRestorer().restore("Mia lost her keys. Raj found them.")
        print(f"The first scene, with an empty cache: {time.perf_counter() - start:.1f} s\n")
    lines = ["| Data | Sentences | Cold, a second | Warm, a second | Ratio |", "|---" * 5 + "|"]
    for name, path in (("Story Cloze dev", STORY_CLOZE_DEV), ("CosmosQA dev", COSMOSQA_DEV)):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["GDIN_CACHE"] = folder
            seconds = []
            for _ in ("cold", "warm"):
                start = time.perf_counter()
                restore.run(str(path), f"{folder}/scenes.jsonl")
                seconds.append(time.perf_counter() - start)
            scenes = {
                record.passage: record.scene for record in RecordFile(f"{folder}/scenes.jsonl")
            }
        count = sum(len(scene.events) for scene in scenes.values() if scene)
        cold, warm = (count / time_taken for time_taken in seconds)
        lines.append(f"| {name} | {count:,} | {cold:,.0f} | {warm:,.0f} | {warm / cold:.0f} |")
    print(*lines, sep="\n")


if __name__ == "__main__":
    main()
