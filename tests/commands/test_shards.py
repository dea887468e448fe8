import os
import subprocess

from tests.support import ROOT

# It answers with its input, and fails on a shard that has the line "stop" while that file is there.
STAND_IN = """#!/bin/sh
echo "$3" >> calls
[ -e stop ] && grep -qx stop "$3" && exit 1
cp "$3" "$5"
"""


def test_the_recipe_skips_finished_shards_and_keeps_the_order(tmp_path):
    (tmp_path / "allennlp").write_text(STAND_IN)
    (tmp_path / "allennlp").chmod(0o755)
    for name, text in {"my input": "1\n2\n3\nstop\n5\n", "model": "weights", "stop": ""}.items():
        (tmp_path / name).write_text(text)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "LINES_IN_A_SHARD": "2"}
    command = [ROOT / "examples/predict_in_shards.sh", "model", "my input", "my output"]
    assert subprocess.run(command, cwd=tmp_path, env=environment).returncode
    assert not (tmp_path / "my output").exists()
    (tmp_path / "stop").unlink()
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "my output").read_text() == (tmp_path / "my input").read_text()
    assert len((tmp_path / "calls").read_text().splitlines()) == 3 + 1
