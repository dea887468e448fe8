"""Paths, and running the real commands in this process, as AllenNLP is slow to import."""

import json
import logging
import os
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import allennlp.commands
import pytest
from allennlp.common import Params

from gdin_allennlp.commands import main
from gdin_allennlp.knowledge import KnowledgeSource

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "fixtures"
CONFIGS = ROOT / "training_config"
STORIES = FIXTURES / "stories.jsonl"
KNOWLEDGE = FIXTURES / "knowledge.tsv"
DATA = Path(os.environ.get("GDIN_DATA", "no data"))
STRAY = r".*(?:WARNING - (?!gdin_allennlp)|Warning:|Loading weights|LOAD REPORT).*"
"""A line from the libraries below us that an ordinary run must not print."""

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="GDIN_DATA names no folder")


@contextmanager
def _logging_restored():
    root = logging.getLogger()
    handlers, level = root.handlers[:], root.level
    try:
        with mock.patch.object(sys, "excepthook", sys.excepthook):
            yield
    finally:
        root.handlers[:] = handlers
        root.setLevel(level)


def run_allennlp(*arguments):
    with mock.patch.object(sys, "argv", ["allennlp", *map(str, arguments)]), _logging_restored():
        allennlp.commands.main()


def run_gdin(*arguments):
    main.main([str(argument) for argument in arguments])


def failure(command, *arguments):
    """The message that a command exits with."""
    with pytest.raises(SystemExit) as exit:
        command(*arguments)
    return str(exit.value)


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def small_config(encoder, name="jsonl/minilm_gdin", knowledge=KNOWLEDGE):
    """A shipped config, with a tiny encoder and the fixtures."""
    config = Params.from_file(CONFIGS / f"{name}.jsonnet").as_dict(quiet=True)
    builder = config["dataset_reader"]["instance_builder"]
    builder["model_name"] = config["model"]["embedder"]["model_name"] = str(encoder)
    if "knowledge_encoder" in builder:
        builder["knowledge_encoder"] = str(encoder)
    if "restorer" in builder:
        builder["restorer"]["knowledge"] = {"type": "retrieval", "path": str(knowledge)}
    if "matcher" in config["model"]:
        source = {"type": "regression", "path": str(knowledge), "embedder": str(encoder)}
        builder["restorer"] = {"knowledge": source}
        config["model"]["matcher"].update(dim=16, pretrained=False)
    config["model"].pop("initializer", None)
    config.pop("validation_data_path", None)
    config["train_data_path"] = str(STORIES)
    config["data_loader"]["batch_size"] = 3
    config["trainer"].update(num_epochs=2, cuda_device=-1, num_gradient_accumulation_steps=1)
    config["trainer"]["optimizer"]["lr"] = 0.01
    return config


def train(config, folder, *options):
    path = folder.with_name(f"{folder.name}.json")
    path.write_text(json.dumps(config))
    run_allennlp("train", path, "-s", folder, *options)
    return folder / "model.tar.gz"


def predict(archive, source, output, *options):
    run_allennlp("predict", archive, source, "--output-file", output, "--silent", *options)
    return read_jsonl(output)


class FixedAnswers(KnowledgeSource):
    """Gives each relation one answer, and remembers what it was asked."""

    def __init__(self, key=None, **answers):
        defaults = {"xIntent": "to help", "xEffect": "gets tired", "oEffect": "smiles"}
        self.answers = {**defaults, "xAttr": "kind", **answers}
        self.asked = []
        self.key = key

    def answer(self, queries):
        self.asked += queries
        return [self.answers[query.relation] for query in queries]

    def fingerprint(self):
        return self.key
