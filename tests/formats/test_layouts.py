"""Published layouts, in files that Hugging Face `datasets` really writes. The rows are ours."""

import datasets
import pytest

from gdin_allennlp.errors import InputError
from gdin_allennlp.formats import RecordFile
from tests.support import write_jsonl

SENTENCES = ("Al ran.", "He fell.", "Bo came.", "She helped.")
ENDINGS = ("he's glad.", 'he says "no".', "he melts.", "he flies.", "he sings.")
SOCIAL = {"context": "Al ran.", "question": "Why?"} | {
    f"answer{letter}": ending for letter, ending in zip("ABC", ENDINGS, strict=False)
}
LAYOUTS = {
    "Story Cloze": (
        {f"input_sentence_{n}": text for n, text in enumerate(SENTENCES, start=1)}
        | {"sentence_quiz1": ENDINGS[0], "sentence_quiz2": ENDINGS[1], "answer_right_ending": 2},
        (SENTENCES, "", ENDINGS[:2], 1),
    ),
    "CosmosQA with a fifth answer": (
        {"id": "a", "context": "Al ran.", "question": "Why?", "label": 4}
        | {f"answer{n}": ending for n, ending in enumerate(ENDINGS)},
        ("Al ran.", "Why?", ENDINGS, 4),
    ),
    "Social IQa": ({**SOCIAL, "label": "1"}, ("Al ran.", "Why?", ENDINGS[:3], 0)),
    "SWAG test": (
        {"video-id": "v", "startphrase": "Al ran. Then", "sent1": "Al ran.", "sent2": "Then"}
        | {f"ending{n}": ending for n, ending in enumerate(ENDINGS[:4])}
        | {"label": -1},
        ("Al ran.", "Then", ENDINGS[:4], None),
    ),
    "HellaSwag": (
        {"ind": 3, "ctx_a": "Al ran.", "ctx_b": "", "ctx": "Al ran.", "endings": ENDINGS[:4]}
        | {"label": "3"},
        ("Al ran.", "", ENDINGS[:4], 3),
    ),
}


def read(path):
    return [(r.passage, r.question, r.choices, r.label) for r in RecordFile(path)]


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_is_read_from_each_kind_of_file(tmp_path, name):
    row, expected = LAYOUTS[name]
    data = datasets.Dataset.from_list([row, row])
    data.to_json(tmp_path / "a.json")
    data.to_csv(tmp_path / "a.csv")
    data.to_parquet(tmp_path / "a.parquet")
    data.to_parquet(tmp_path / "download")
    data.save_to_disk(tmp_path / "saved")
    files = [*tmp_path.glob("a.*"), tmp_path / "download", *tmp_path.glob("saved/*.arrow")]
    assert [read(path) for path in files] == [[expected] * 2] * 5


def test_social_iqas_labels_are_beside_it_and_count_from_one(tmp_path):
    path = write_jsonl(tmp_path / "dev.jsonl", [SOCIAL] * 2)
    (tmp_path / "dev-labels.lst").write_text("3\n1\n")
    assert [label for *_, label in read(path)] == [2, 0]
    (tmp_path / "dev-labels.lst").write_text("3\n")
    with pytest.raises(InputError, match="1 labels for 2 records"):
        read(path)
