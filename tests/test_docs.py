import re

import pytest

from benchmarks.tables import with_tables
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_in_a_page_runs_and_its_files_exist(page, archive):
    text = page.read_text()
    for code in re.findall(r"(?s)```python\n(.*?)```", text):
        exec(code.replace("runs/demo/model/model.tar.gz", archive.as_posix()), {})
    links = [page.parent / link for link in re.findall(r"\]\(([\w/]+\.md)", text)]
    configs = [ROOT / path for path in re.findall(r"training_config/[a-z_]+/\w+\.jsonnet", text)]
    assert [path for path in links + configs if not path.exists()] == []


def test_the_results_page_shows_the_result_files():
    page = (ROOT / "docs/results.md").read_text()
    assert with_tables(page) == page
