import tarfile
from collections import Counter

import pytest

from gdin_allennlp.errors import InputError, MissingResourceError
from gdin_allennlp.knowledge.placeholders import standardise
from gdin_allennlp.knowledge.triples import BUILT_IN, find_files, read_triples
from gdin_allennlp.schema import RELATIONS
from tests.support import DATA, needs_data

EXPECTED = [
    ("PersonX waves", "xAttr", "friendly"),
    ("PersonX waves", "xEffect", 'says "hi", loudly'),
]
ATOMIC_2019 = """event,oEffect,xAttr,xEffect,prefix,split
PersonX waves,"[""none""]","[""friendly""]","[""says \\""hi\\"", loudly""]",[],trn
"""


def read(path):
    return list(read_triples(find_files(path)))


@pytest.mark.parametrize(
    "content",
    [
        "PersonX waves\txAttr\tfriendly\n"
        'PersonX waves\txEffect\tsays "hi", loudly\nx\toEffect\tNONE',
        "\ufeffMy base\r\n\r\nperson x waves\tXATTR\tfriendly.\r\n"
        'X waves\txeffect\t"says ""hi"", loudly"',
        'PersonX waves,xAttr,friendly\nPersonX waves,xEffect,"says ""hi"", loudly"\n',
        "Tail;Head;Relation\nfriendly;PersonX waves;xAttr\n"
        '"says ""hi"", loudly";PersonX waves;xEffect',
        ATOMIC_2019,
    ],
    ids=["ATOMIC 2020", "from a spreadsheet", "commas", "a header", "ATOMIC 2019"],
)
def test_each_layout_gives_the_same_triples(tmp_path, content):
    (tmp_path / "k.txt").write_bytes(content.encode())
    assert read(tmp_path / "k.txt") == EXPECTED


def test_atomics_download_gives_its_training_split_only(tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "atomic_data.tgz", "w:gz") as download:
        for split, text in (("trn", ATOMIC_2019), ("tst", ATOMIC_2019.replace("waves", "leaks"))):
            (tmp_path / split).write_text(text)
            download.add(tmp_path / split, f"v4_atomic_{split}.csv")
    monkeypatch.setattr("allennlp.common.file_utils.CACHE_DIRECTORY", tmp_path / "downloads")
    assert read(tmp_path / "atomic_data.tgz") == EXPECTED


def test_a_sample_of_train_is_not_read_with_the_test_split_beside_it(tmp_path):
    (tmp_path / "atomic_trn_sample.tsv").write_text("".join("\t".join(t) + "\n" for t in EXPECTED))
    (tmp_path / "v4_atomic_tst.csv").write_text(ATOMIC_2019.replace("waves", "leaks"))
    assert read(tmp_path) == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("PersonX waves\txAttr\tkind\nPersonX sits\txAttr\n", "line 2: there are 2 cells"),
        ("PersonX waves\txAttr\tkind\nPersonX sits\txIntend\tto rest", "line 2: xIntend is none"),
        ("kind\txAttr\tPersonX waves\n", "line 1: the events seem to come last"),
    ],
)
def test_a_bad_line_is_an_error_with_its_number(tmp_path, content, cause):
    (tmp_path / "k.tsv").write_text(content)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "k.tsv")


def test_a_missing_base_says_how_to_get_one(tmp_path):
    with pytest.raises(MissingResourceError, match=r"allenai\.org/data/atomic"):
        read(tmp_path / "absent.tsv")


@pytest.mark.parametrize(
    ("written", "standard"),
    [
        ("person x helps personY", "PersonX helps PersonY"),
        ("takes X's hat and Person Ys coat", "takes PersonX's hat and PersonY's coat"),
        ("thanks perosnx", "thanks PersonX"),
        ("gets an x-ray in person yesterday", "gets an x-ray in person yesterday"),
    ],
)
def test_placeholders_get_one_spelling(written, standard):
    assert standardise(written) == standard


def test_the_built_in_base_has_thousands_of_events_with_several_answers_each():
    triples = read(BUILT_IN)
    answers = Counter((triple.event, triple.relation) for triple in triples)
    assert len({event for event, _ in answers}) > 2000
    assert {relation for _, relation in answers} == set(RELATIONS)
    assert min(answers.values()) >= 2


@needs_data
def test_published_atomic_files_have_their_published_events():
    # Three of its 2,204 events have no answer but "none".
    assert len({t.event for t in read(DATA / "atomic/v4_atomic_dev.csv")}) == 2201
    assert {t.relation for t in read(DATA / "atomic2020/test_by_relation/xIntent.tsv")} == {
        "xIntent"
    }
