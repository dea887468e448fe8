"""A wheel in an environment of its own, which borrows only the other libraries from this one."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.support import KNOWLEDGE, ROOT, STORIES, STRAY, read_jsonl

NO_NETWORK = (
    "import socket, sys; socket.getaddrinfo = lambda *a, **k: sys.exit('it used the network')\n"
)


@pytest.fixture
def run(tmp_path):
    def run(program, *arguments, **environment):
        command = [tmp_path / "env/bin" / program, *map(str, arguments)]
        result = subprocess.run(
            command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr[-3000:]
        return result.stdout + result.stderr

    return run


def test_a_wheel_fetches_for_offline_use_trains_predicts_and_uninstalls(tmp_path, run, empty_cache):
    source, pip = tmp_path / "source", [sys.executable, "-m", "pip", "-q"]
    for name in ("gdin_allennlp", "training_config"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, source], check=True)
    shutil.rmtree(source)
    venv.create(tmp_path / "env")
    pip += ["--python", tmp_path / "env/bin/python"]
    subprocess.run([*pip, "install", "--no-deps", *tmp_path.glob("*.whl")], check=True)
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    run("gdin", "configs")
    (tmp_path / "mine.jsonnet").write_text(
        "(import 'training_config/lib/experiment.libsonnet')("
        "data='jsonl', encoder='sentence-transformers/all-MiniLM-L6-v2', variant='gdin', lr=1e-4, "
        f"epochs=1, knowledge={{path: {json.dumps(str(KNOWLEDGE))}}})"
        f" + {{train_data_path: {json.dumps(str(STORIES))}}}"
    )
    hub = {"HF_HUB_CACHE": str(tmp_path / "hub")}
    run("gdin", "setup", "--config", "mine.jsonnet", **hub)
    assert list(tmp_path.glob("hub/*all-MiniLM-L6-v2/snapshots/*/model.safetensors"))
    (packages / "no_network.pth").write_text(NO_NETWORK)
    for command in (
        ("train", "mine.jsonnet", "-s", "run"),
        ("predict", "run/model.tar.gz", STORIES, "--output-file", "out.jsonl", "--batch-size", 4),
    ):
        printed = run("python", "-m", "allennlp", *command, HF_HUB_OFFLINE="1", **hub)
        assert re.findall(STRAY, printed) == []
    run("gdin", "show", "out.jsonl", "-o", "out.html")
    assert len(read_jsonl(tmp_path / "out.jsonl")) == (tmp_path / "out.html").read_text().count(
        "<svg"
    )

    for name in ("borrowed.pth", "no_network.pth"):
        (packages / name).unlink()
    subprocess.run([*pip, "uninstall", "-y", "gdin-allennlp"], check=True)
    assert run("python", "-c", "pass") == "" and not list(packages.glob("*"))
