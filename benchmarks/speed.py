"""Times us beside allennlp-models' `transformer_mc`, with the same encoder, batches and threads.

On a CPU each system runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import gc
import json
import multiprocessing
import os
import random
import resource
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch
from allennlp.commands.train import TrainModel
from allennlp.common import Params
from allennlp.common.plugins import import_plugins
from allennlp.data import DatasetReader, Instance
from allennlp.predictors import Predictor
from allennlp.training import TrainerCallback
from allennlp_models.mc.dataset_readers.transformer_mc import TransformerMCReader
from more_itertools import chunked

from benchmarks import MCSCRIPT_TRAIN, ROOT, STORY_CLOZE_DEV, hardware
from gdin_allennlp.data.word_pieces import WordPieces
from gdin_allennlp.formats import RecordFile
from gdin_allennlp.models.predictor import ChoicePredictor
from gdin_allennlp.modules.node_embedder import embed_scene, encode_knowledge
from gdin_allennlp.schema import Json, Record

DATA = {"story_cloze": STORY_CLOZE_DEV, "mcscript": MCSCRIPT_TRAIN}
SYSTEMS = ("peer", "lm", "gdin", "frozen")
TRAINING_BATCH, PREDICTION_BATCH, WARM_UP_STEPS = 16, 32, 2


def as_peer_input(record: Record) -> Json:
    return {"prefix": record.text, "alternatives": record.choice_texts}


@DatasetReader.register("peer")
class PeerReader(TransformerMCReader):
    def _read(self, file_path: str) -> Iterator[Instance]:
        for record in RecordFile(file_path):
            yield self.text_to_instance("", *as_peer_input(record).values(), record.label)


@TrainerCallback.register("stopwatch")
class Stopwatch(TrainerCallback):
    def __init__(self, serialization_dir: str) -> None:
        super().__init__(serialization_dir)
        self.times: list[float] = []

    def on_batch(self, *args: object, **kwargs: object) -> None:
        self.times.append(now())


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def config(system: str, encoder: str, train: Path, amp: bool) -> Params:
    variant = "lm" if system in ("peer", "lm") else "gdin"
    params = Params.from_file(ROOT / f"training_config/story_cloze/minilm_{variant}.jsonnet").params
    builder = params["dataset_reader"]["instance_builder"]
    builder["model_name"] = params["model"]["embedder"]["model_name"] = encoder
    if system == "frozen":
        builder["knowledge_encoder"] = encoder
    if system == "peer":
        params["dataset_reader"] = {"type": "peer", "transformer_model_name": encoder}
        params["model"] = {"type": "transformer_mc", "transformer_model": encoder}
        params["trainer"]["optimizer"]["type"] = "adamw"
    params["trainer"].update(num_epochs=1, use_amp=amp, checkpointer=None)
    params["trainer"]["callbacks"] = [{"type": "stopwatch"}]
    params.update(train_data_path=str(train), data_loader={"batch_size": TRAINING_BATCH})
    return Params({key: value for key, value in params.items() if not key.endswith("_seed")})


def measure(system: str, encoder: str, folder: Path, amp: bool) -> dict[str, float]:
    """Seconds for each record, and gigabytes."""
    params = config(system, encoder, folder / "train.jsonl", amp)
    reader = DatasetReader.from_params(params["dataset_reader"].duplicate())
    loop = TrainModel.from_params(
        params, serialization_dir=tempfile.mkdtemp(dir=folder), local_rank=0
    )
    loop.run()
    times = loop.trainer._callbacks[0].times[WARM_UP_STEPS - 1 :]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1e3
    result = {
        "training": (times[-1] - times[0]) / (len(times) - 1) / TRAINING_BATCH,
        "memory": (torch.cuda.max_memory_allocated() if torch.cuda.is_available() else peak) / 1e9,
    }
    if system == "frozen":
        return result
    if system == "gdin":
        result["graph"] = graph_seconds(loop.model, loop.trainer.data_loader)
    records, model = list(RecordFile(folder / "predict.jsonl")), loop.model.eval()
    if system == "peer":
        predictor = Predictor.by_name("transformer_mc")(model, reader)
        # The peer gets its whole input sorted by length, which spares it most padding.
        inputs = [as_peer_input(record) for record in sorted(records, key=length_of(encoder))]
    else:
        predictor, inputs = ChoicePredictor(model, reader), [dict(r.fields) for r in records]

    def seconds(batches: list[list[Json]]) -> float:
        start = now()
        for batch in batches:
            predictor.predict_batch_json(batch)
        return (now() - start) / sum(map(len, batches))

    # Other passages load the models, so that the first pass restores these from raw text.
    others = list(RecordFile(folder / "warm_up.jsonl"))
    seconds([[as_peer_input(r) if system == "peer" else dict(r.fields) for r in others]])
    batches = list(chunked(inputs, PREDICTION_BATCH))
    raw, cached = seconds(batches), seconds(batches)
    latency = statistics.median(seconds([[one]]) for one in inputs[:: len(inputs) // 16])
    return {**result, "raw": raw, "cached": cached, "latency": latency}


def graph_seconds(model: Any, loader: Any) -> float:
    """GDIN's own part of training, for each record: from the transformer's states to the scene."""
    times = []
    for batch in loader:
        with torch.no_grad():
            states = model.embedder(**batch["tokens"]["tokens"])
            knowledge = encode_knowledge(model.embedder, batch["scene"]["knowledge"])
        scene, start = batch["scene"] | {"knowledge": knowledge.requires_grad_()}, now()
        nodes = embed_scene(model.embedder, states.requires_grad_(), scene)
        model.scene_encoder(*nodes).sum().backward()
        times.append(now() - start)
    return statistics.mean(times[WARM_UP_STEPS:]) / TRAINING_BATCH


def length_of(encoder: str) -> Callable[[Record], int]:
    pieces = WordPieces(encoder)

    def length(record: Record) -> int:
        return max(map(len, pieces.with_choices(record.text, record.choice_texts, "").pieces))

    return length


def write_samples(data: str, encoder: str, folder: Path, steps: int) -> None:
    """Training batches as the `bucket` sampler makes them, and a run of records to predict."""
    records, draw, length = list(RecordFile(DATA[data])), random.Random(1), length_of(encoder)
    count = 2 * TRAINING_BATCH * steps
    to_predict, warm_up, rest = records[:count], records[-8:], records[count + 20 : -30]
    rest.sort(key=lambda record: length(record) * draw.uniform(0.9, 1.1))
    batches = draw.sample(list(chunked(rest, TRAINING_BATCH))[:-1], steps + WARM_UP_STEPS)
    train = [record for batch in batches for record in batch]
    for name, sample in {"train": train, "predict": to_predict, "warm_up": warm_up}.items():
        lines = (json.dumps(record.fields) + "\n" for record in sample)
        (folder / f"{name}.jsonl").write_text("".join(lines))
    reader = config("gdin", encoder, folder, False)["dataset_reader"]
    list(DatasetReader.from_params(reader).read(folder / "train.jsonl"))


def in_own_process(function: Callable[..., Any], *arguments: Any) -> Any:
    if torch.cuda.is_available():  # CUDA does not survive a fork, and counts its own peak.
        gc.collect()
        torch.cuda.reset_peak_memory_stats()
        return function(*arguments)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--data", nargs="+", default=list(DATA), choices=DATA)
    parser.add_argument("--steps", type=int, default=8, help="timed training steps")
    parser.add_argument("--gpu", action="store_true", help="in mixed precision, or not at all")
    parser.add_argument("--name", help="write results/speed/NAME.json")
    args = parser.parse_args()
    if args.gpu and not torch.cuda.is_available():
        return print("Skipped: there is no GPU.")
    import_plugins()
    figures = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["GDIN_CACHE"] = name
        for data in args.data:
            in_own_process(write_samples, data, args.encoder, folder, args.steps)
            figures[data] = {
                system: in_own_process(measure, system, args.encoder, folder, args.gpu)
                for system in SYSTEMS
            }
    for data, systems in figures.items():
        for system, own in systems.items():
            whole = {**systems["peer"], "graph": own["training"]}
            ratios = (f"{k} {v:.4f} ({v / whole[k]:.2f})" for k, v in own.items())
            print(f"{data:<12}{system:<7}", *ratios)
    if args.name:
        path = ROOT / f"results/speed/{args.name}.json"
        path.parent.mkdir(exist_ok=True)
        settings = {"encoder": Path(args.encoder).name, "steps": args.steps, "amp": args.gpu}
        result = {**settings, "hardware": hardware(), "figures": figures}
        path.write_text(json.dumps(result, indent=2) + "\n")


if __name__ == "__main__":
    main()
