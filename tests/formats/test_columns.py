import csv
import datetime
import json
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gdin_allennlp.errors import InputError, SettingsError
from gdin_allennlp.formats import RecordFile
from gdin_allennlp.formats.columns import ColumnMap
from tests.support import (
    FIXTURES,
    STORIES,
    predict,
    read_jsonl,
    run_gdin,
    small_config,
    train,
    write_jsonl,
)

EXPECTED = [
    ("Zoë was born, at last.", "When?", ("1990", "1991", "Never"), 1),
    ("Al ran.\nHe fell.", "Who fell?", ("Al", "Bo"), 0),
]
MAP = {"passage": "Story", "question": "Ask", "choices": ["A", "B", "C"], "label": "Answer"}
LABELS = {"from_0": [1, 0], "from_1": [2.0, 1.0], "letter": ["b", "(A)"], "text": [1991, "al"]}


def read(path, columns=None, labels=None):
    records = RecordFile(path, columns=ColumnMap(columns, labels))
    return [(r.passage, r.question, r.choices, r.label) for r in records]


def rows(labels):
    return [
        {
            "Story": "Zoë was born, at last.",
            "Ask": "When?",
            "A": 1990,
            "B": 1991,
            "C": "Never",
            "Answer": labels[0],
        },
        {
            "Story": "Al ran.\nHe fell.",
            "Ask": "Who fell?",
            "A": "Al",
            "B": "Bo",
            "C": None,
            "Answer": labels[1],
        },
    ]


def save(path, table, above=()):
    cells = [*above, list(table[0]), *(list(row.values()) for row in table)]
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8-sig", newline="") as stream:
            csv.writer(stream, delimiter=";").writerows(cells)
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        book.active.append(["Notes: see the next sheet."])
        sheet = book.create_sheet()
        for row in cells:
            sheet.append(row)
        book.save(path)
    elif path.suffix == ".parquet":
        as_text = [
            {k: v if v is None or isinstance(v, list) else str(v) for k, v in r.items()}
            for r in table
        ]
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(as_text), path)
    else:
        write_jsonl(path, table)
    return path


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
@pytest.mark.parametrize("labels", LABELS)
def test_every_format_and_kind_of_label_gives_the_same_records(tmp_path, suffix, labels):
    path = save(tmp_path / f"my data{suffix}", rows(LABELS[labels]), above=[["Story"], []])
    lower_case = json.loads(json.dumps(MAP).lower())
    assert read(path, MAP, labels) == read(path, lower_case, labels) == EXPECTED
    if labels != "from_1":
        assert read(path, MAP) == EXPECTED


@pytest.mark.parametrize("cell", ['["Yes", "No"]', "['Yes', 'No']"])
def test_a_table_with_our_own_names_needs_no_map(tmp_path, cell):
    one = save(tmp_path / "a.csv", [{"Passage": "Al ran.", "Choices": cell, "Label": "No"}])
    row = {"passage": "Al ran.", "Choice 2": "No", "Choice 1": "Yes", "label": "B"}
    assert (
        read(one) == read(save(tmp_path / "b.xlsx", [row])) == [("Al ran.", "", ("Yes", "No"), 1)]
    )


def test_sentences_may_be_columns_and_choices_nested(tmp_path):
    row = {"s1": "Al ran.", "s2": "He fell.", "choices": {"text": ["Yes", "No"]}, "key": "A"}
    columns = {"passage": ["s1", "s2"], "choices": "choices.text", "label": "key"}
    (record,) = RecordFile(write_jsonl(tmp_path / "a.jsonl", [row]), columns=ColumnMap(columns))
    assert (record.passage, record.choices, record.label) == (
        ("Al ran.", "He fell."),
        ("Yes", "No"),
        0,
    )
    assert record.fields["input_choices"] == row["choices"] and record.fields["key"] == "A"


def test_our_own_records_pass_any_map_untouched():
    assert read(STORIES, MAP) == read(STORIES, {"label": "key"}, "letter") == read(STORIES)


def test_a_nan_is_no_choice(tmp_path):
    table = [{**row, "C": row["C"] or float("nan")} for row in rows([1, 0])]
    assert read(save(tmp_path / "a.jsonl", table), MAP) == EXPECTED


def test_parquets_other_types_become_json(tmp_path):
    row = {
        "passage": "Al ran.",
        "choices": ["a", "b"],
        "label": float("nan"),
        "day": datetime.date(2020, 1, 2),
    }
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), tmp_path / "a.parquet")
    (record,) = RecordFile(tmp_path / "a.parquet")
    assert record.label is None and record.fields["day"] == "2020-01-02"


def test_a_published_table_may_be_a_workbook(tmp_path):
    table = list(csv.DictReader((FIXTURES / "story_cloze.csv").open()))
    assert read(save(tmp_path / "a.xlsx", table)) == read(FIXTURES / "story_cloze.csv")


@pytest.mark.parametrize(
    ("table", "labels", "cause"),
    [
        (rows([1, 2]), None, "line 3.*Do they count from 1"),
        (rows([1, 1]) * 10, None, "no label is 0, so they may count from 1"),
        (rows([1, 0]), "from_1", 'line 3.*"0", which as "from_1" is none of 2 choices'),
        (rows(["Z", "A"]), None, 'line 2: the label is "Z"'),
        ([{**rows([0, 0])[0], "A": 1, "B": 0}], None, "a choice's text and another's place"),
        ([{**rows([0, 0])[0], "B": None}], None, "line 2: choice 2 .* is empty"),
        ([{"Story": "Al ran.", "Ask": "?", "A": "a", "B": "b"}], None, "needs the column C"),
        ([{"Story": "Al ran.", "A": "a", "B": "b", "C": "c"}], None, '"Ask" is missing'),
    ],
    ids=range(8),
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, table, labels, cause):
    table = [{**row, "Story": row["Story"].replace("\n", " ")} for row in table]
    with pytest.raises(InputError, match=cause):
        read(save(tmp_path / "a.csv", table), MAP, labels)


@pytest.mark.parametrize(
    ("columns", "labels"), [({"story": "a"}, None), ({"label": [1]}, None), ({}, "1")]
)
def test_a_bad_map_is_refused(columns, labels):
    with pytest.raises(SettingsError):
        ColumnMap(columns, labels)


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_a_cut_file_is_a_short_error(tmp_path, suffix):
    path = save(tmp_path / f"a{suffix}", rows([1, 0]))
    path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(InputError, match="not a readable"):
        read(path, MAP)


def test_a_workbook_with_two_tables_or_xml_entities_is_refused(tmp_path):
    path = save(tmp_path / "a.xlsx", rows([1, 0]))
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as target:
        for name in source.namelist():
            entity = b'<!DOCTYPE a [<!ENTITY e "tea">]>' * ("sheet2" in name)
            target.writestr(name, entity + source.read(name))
    with pytest.raises(InputError, match="not a readable XLSX"):
        read(tmp_path / "b.xlsx", MAP)
    book = openpyxl.load_workbook(path)
    book.copy_worksheet(book.worksheets[1])
    book.save(path)
    with pytest.raises(InputError, match="several sheets hold a table"):
        read(path, MAP)


cells = (
    st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=8)
    .map(str.strip)
    .filter(bool)
)


@given(st.lists(cells, min_size=2, max_size=3, unique=True), st.data())
def test_any_answers_text_finds_its_choice(tmp_path, choices, data):
    label = data.draw(st.integers(0, len(choices) - 1))
    row = {
        "Story": "Al ran.",
        "Ask": "?",
        **dict(zip("ABC", [*choices, ""], strict=False)),
        "Answer": choices[label],
    }
    assert read(save(tmp_path / "a.csv", [row]), MAP, "text") == [
        ("Al ran.", "?", tuple(choices), label)
    ]


def test_a_model_trained_through_a_map_reads_that_table_our_records_and_its_own_output(
    tiny_encoder, tmp_path
):
    table = save(tmp_path / "a.xlsx", rows([2, 1]))
    config = {**small_config(tiny_encoder()), "train_data_path": str(table)}
    config["dataset_reader"].update(columns=MAP, labels="from_1")
    archive = train(config, tmp_path / "run")
    first = predict(archive, table, tmp_path / "first.jsonl")
    assert [(p["label"], p["Answer"]) for p in first] == [(1, "2"), (0, "1")]
    run_gdin("restore", table, "-o", tmp_path / "scenes.jsonl", archive)
    for name in ("first.jsonl", "scenes.jsonl"):
        assert predict(archive, tmp_path / name, tmp_path / "again") == first
    labels = [record["label"] for record in read_jsonl(STORIES)]
    assert [p["label"] for p in predict(archive, STORIES, tmp_path / "out")] == labels
