"""`gdin demo`: trains on the stories in the package, and shows what the model read."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from gdin_allennlp.commands import show
from gdin_allennlp.commands.configs import shipped_configs
from gdin_allennlp.errors import GdinError
from gdin_allennlp.schema import Json, Scene, passage_text

_PACKAGE = Path(__file__).parents[1]
_MARKER = "README.txt"
_ABOUT = "Made by `gdin demo`, which replaces it when run again. The stories are model-written.\n"


def run(folder: Path) -> None:
    marker = folder / _MARKER
    is_ours = marker.is_file() and marker.read_bytes() == _ABOUT.encode()
    if folder.exists() and any(folder.iterdir()) and not is_ours:
        raise GdinError(f"{folder} has files that the demo could overwrite. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    marker.write_bytes(_ABOUT.encode())
    for stories in (_PACKAGE / "demo").glob("*.jsonl"):
        shutil.copy(stories, folder)
    config = shipped_configs() / "jsonl" / "recommended.jsonnet"
    data = {f"{part}_data_path": str(folder / f"{part}.jsonl") for part in ("train", "validation")}
    model, predictions = folder / "model", folder / "predictions.jsonl"
    _allennlp("train", config, "-s", model, "--force", "--overrides", json.dumps(data))
    _allennlp(
        *("predict", model / "model.tar.gz", folder / "unseen.jsonl"),
        *("--output-file", predictions, "--batch-size", 32, "--silent"),
    )
    results = [json.loads(line) for line in predictions.read_text().splitlines()]
    print(f"\n{describe(results[0])}\n")
    right = sum(result["prediction"] == result["label"] for result in results)
    print(f"Right on {right} of {len(results)} unseen stories, where guessing gets half.")
    print(f"All predictions are in {predictions}, and the model in {model / 'model.tar.gz'}.")
    page = folder / "predictions.html"
    print(f"\n$ gdin show {shlex.join([str(predictions), '-o', str(page)])}", flush=True)
    show.run(str(predictions), str(page))


def _allennlp(*arguments: object) -> None:
    words = [str(argument) for argument in arguments]
    print(f"\n$ allennlp {shlex.join(words)}", flush=True)
    environment = {"ALLENNLP_LOG_LEVEL": "WARNING", **os.environ}
    # Without -P, a user's file in the current folder could be imported in place of a library.
    if subprocess.run([sys.executable, "-P", "-m", "allennlp", *words], env=environment).returncode:
        raise GdinError(f"`allennlp {words[0]}` failed. Its message is above.")


def describe(prediction: Json) -> str:
    """A prediction's scene and choices, for a terminal."""
    scene = Scene.from_json(prediction["scene"], passage_text(prediction["passage"]))
    weights = prediction["event_weights"][prediction["prediction"]]
    lines = []
    for number, (event, weight) in enumerate(zip(scene.events, weights, strict=True), start=1):
        lines.append(f"{number}. {event.text}  (weight {weight:.2f})")
        for role, person in (("PersonX", event.person_x), ("PersonY", event.person_y)):
            if person:
                alias = "" if person.text == person.name else f" = {person.name}"
                lines.append(f"     {role:<9}{person.text}{alias}")
        lines += [f"     {relation:<9}{text}" for relation, text in event.knowledge.items()]
    lines += ["", "The knowledge is a model's guess. Under each choice is what moved it most.", ""]
    for number, choice in enumerate(prediction["choices"]):
        mark = "->" if number == prediction["prediction"] else "  "
        lines.append(f"{mark} {prediction['probs'][number]:4.0%}  {choice}")
        lines += [
            f"{one['effect']:>+14.2f}  {one['text']}" for one in prediction["evidence"][number]
        ]
    return "\n".join(lines)
