import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gdin_allennlp
from benchmarks import tables
from tests.support import ROOT, STORIES, read_jsonl, run_allennlp, run_gdin

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_in_a_page_runs_and_its_files_exist(page, archive, empty_cache, monkeypatch):
    monkeypatch.chdir(empty_cache.parents[1])
    text = page.read_text()
    for code in re.findall(r"(?s)```python\n(.*?)```", text):
        exec(code.replace("runs/demo/model/model.tar.gz", archive.as_posix()), {})
    links = [page.parent / link for link in re.findall(r"\]\(([\w/-]+\.(?:md|png|svg))", text)]
    configs = [ROOT / path for path in re.findall(r"training_config/[a-z_]+/\w+\.jsonnet", text)]
    assert [path for path in links + configs if not path.exists()] == []


def commands(page):
    return re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs" / page).read_text())


@pytest.fixture
def home(tiny_encoder, tmp_path, monkeypatch):
    """A clone with a user's files. Tiny encoders stand in for the configs' own."""
    monkeypatch.chdir(tmp_path)
    for name in ("training_config", "examples"):
        shutil.copytree(ROOT / name, name)
    for config in tmp_path.rglob("*.*sonnet"):
        text = config.read_text().replace("sentence-transformers/all-MiniLM-L6-v2", tiny_encoder())
        text = text.replace("cross-encoder/nli-deberta-v3-xsmall", tiny_encoder("nli"))
        config.write_text(text.replace("dim=384", "dim=16"))
    for name in ("mine", "test", "new"):
        shutil.copy(STORIES, f"{name}.jsonl")
    run_allennlp("train", "training_config/jsonl/zero_shot.jsonnet", "-s", "runs/demo/model")
    Path("quiz.csv").write_text("Story,A,B,C,Answer\nAl ran.,Yes,No,Maybe,B\nBo sat.,Yes,No,,A\n")


def run(block):
    lines = re.sub(r"\\\n|\n(?=  )", " ", block).splitlines()
    for line in lines:
        program, *arguments = shlex.split(line, comments=True)
        if program in ("allennlp", "gdin"):
            {"allennlp": run_allennlp, "gdin": run_gdin}[program](*arguments)
        else:
            path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
            subprocess.run(line, shell=True, check=True, env=os.environ | {"PATH": path})


@pytest.mark.usefixtures("home")
def test_the_commands_in_the_manual_run(capsys):
    show, compare, control = commands("looking.md")
    for block in (*commands("own-data.md"), show, control, compare, *commands("install.md")):
        run(block)
    for block in (
        *commands("performance.md"),
        commands("scenes.md")[0].replace("stories", "new").replace("runs/sc", "runs/mine"),
    ):
        run(block)
    whole, sharded = read_jsonl("out.jsonl"), read_jsonl("all.jsonl")
    assert [p["answer"] for p in sharded] == [
        p["answer"] for p in whole
    ] and "scene" not in sharded[0]
    capsys.readouterr()
    for block in commands("composing.md"):
        run(block)
    before, after = re.findall(r'"probs": \[.*?\]', capsys.readouterr().out)
    assert before != after


def test_the_public_names_are_those_that_the_manual_lists():
    listed = (ROOT / "docs/composing.md").read_text().partition("| For | Names |")[2]
    assert sorted(re.findall(r"`(\w+)`", listed)) == gdin_allennlp.__all__
    assert all(getattr(gdin_allennlp, name).__name__ == name for name in gdin_allennlp.__all__)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_each_link_leads_to_a_heading(page):
    for file, anchor in re.findall(r"\]\(([\w/-]+\.md)?#([\w-]+)\)", page.read_text()):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / file if file else page).read_text())
        assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.name)
def test_the_tables_show_the_result_files(page):
    assert tables.with_tables(page.read_text()) == page.read_text()
