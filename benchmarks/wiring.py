"""Whether a model reads its scene at all, on made-up stories whose answer is nowhere else.

One of two people gets an effect drawn by lot, which only the scene has. The four choices give
that effect or another to that person or to the other. The test's effects are not in training.
"""

import argparse
import json
import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import ROOT, hardware
from benchmarks.run import run_allennlp
from gdin_allennlp.scenes import SceneRestorer
from gdin_allennlp.scenes.asking import Detail
from gdin_allennlp.schema import Json, Scene
from gdin_allennlp.storage.files import read_lines, write_whole

RESULT = ROOT / "results/wiring.json"
_PEOPLE = {
    "She": "Anna Clara Emma Julia Laura Maria Nora Sofia".split(),
    "He": "Adam David Henry James Kevin Oscar Peter Simon".split(),
}
_PLACES = "market station library harbor museum park bakery office".split()
_ACTS = [
    *("opened a box", "sat on a bench", "looked at a map", "picked up a stone"),
    *("pressed a button", "walked to the door", "read a sign", "lifted a lid"),
]


def effects(unseen: bool) -> list[str]:
    lines = (ROOT / "pretraining/wording/effects.txt").read_text().splitlines()
    plain = [line for line in lines if not {"PersonY", "PersonY's", "their"} & set(line.split())]
    return plain[unseen::2]


def made_up_records(count: int, unseen: bool) -> Iterator[Json]:
    lot, pool = random.Random(unseen), effects(unseen)
    restorer = SceneRestorer(relations=[])
    for _ in range(count):
        people = [(pronoun, lot.choice(names)) for pronoun, names in _PEOPLE.items()]
        lot.shuffle(people)
        sentences = [f"{people[0][1]} met {people[1][1]} at the {lot.choice(_PLACES)}."]
        actors = lot.sample([*people, lot.choice(people)], 3)
        for actor, act in zip(actors, lot.sample(_ACTS, 3), strict=True):
            sentences.append(f"{lot.choice(actor)} {act}.")
        events = list(restorer.restore(sentences, Detail(choices=False)).events)
        number, (effect, other) = lot.randrange(3), lot.sample(pool, 2)
        right = f"{actors[number][1]} {effect}"
        events[number + 1] = replace(events[number + 1], knowledge={"xEffect": right})
        choices = [f"{name} {one}." for _, name in people for one in (effect, other)]
        lot.shuffle(choices)
        yield {
            "passage": sentences,
            "choices": choices,
            "label": choices.index(f"{right}."),
            "scene": Scene(tuple(events)).to_json(),
        }


def write_records(path: Path, count: int, unseen: bool) -> Path:
    with write_whole(path) as stream:
        stream.writelines(json.dumps(record) + "\n" for record in made_up_records(count, unseen))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("configs", nargs="*", default=["recommended", "minilm_gdin"])
    folder = Path("runs/wiring")
    train = write_records(folder / "train.jsonl", 300, unseen=False)
    test = write_records(folder / "test.jsonl", 300, unseen=True)
    results = json.loads(RESULT.read_text()) if RESULT.exists() else {}
    for name in parser.parse_args().configs:
        config, run = ROOT / f"training_config/jsonl/{name}.jsonnet", folder / name
        overrides = json.dumps({"train_data_path": str(train)})
        run_allennlp("train", config, "-s", run, "--force", "--overrides", overrides)
        output = ("--output-file", run / "test.jsonl", "--batch-size", 32, "--silent")
        run_allennlp("predict", run / "model.tar.gz", test, *output)
        rows = [json.loads(line) for line in read_lines(run / "test.jsonl")]
        right = sum(row["prediction"] == row["label"] for row in rows)
        results[name] = {"right": right, "records": len(rows), "hardware": hardware()}
        RESULT.write_text(json.dumps(results, indent=2) + "\n")
        print(name, results[name])


if __name__ == "__main__":
    main()
