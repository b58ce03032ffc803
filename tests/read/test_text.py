"""CSV and JSON as an engine gets them."""

import json

import pandas as pd
import pytest

from recspark import InputError
from recspark.engine.session import Session
from recspark.read import reader
from tests.data import write

CLEAN = "user_id,item_id,rating\n007,10,4.5\n张三,20,3\n"
ROWS = [("007", "10", 4.5), ("张三", "20", 3.0)]
RECORDS = [{"user_id": "007", "item_id": 10, "rating": 4.5}, {"rating": 3, "item_id": "20", "user_id": "张三"}]
LINES = "".join(json.dumps(record) + "\r\n\r\n" for record in RECORDS)
LATE_LATIN_1 = ("user_id,item_id,rating,city\n" + "1,1,3,Bonn\n" * 30_000 + "2,1,4,Köln\n").encode("latin-1")


@pytest.fixture
def cluster(monkeypatch):
    """The engine is taken to be elsewhere. Call it with the size from which it reads text itself."""

    def cluster(large_bytes):
        monkeypatch.setattr(Session, "is_local", False)
        monkeypatch.setattr(reader, "LARGE_TEXT_BYTES", large_bytes)

    return cluster


@pytest.mark.parametrize("large_bytes", [None, 0, 10**6], ids=["local", "large on a cluster", "small on a cluster"])
def test_files_in_one_folder_may_differ(read_truth, cluster, tmp_path, large_bytes):
    write(tmp_path / "r/v=01/a.csv", "user_id,item_id,rating,x,X\n007,10.0,4.5,,\n,,,,\n")
    write(tmp_path / "r/v=2/b.csv", "Item ID;rating;userId\n20;3;张三\n30;1;NA\n")
    write(tmp_path / "r/v=2/empty.csv", "")
    write(tmp_path / "r/_SUCCESS", "")
    if large_bytes is not None:
        cluster(large_bytes)
    found = read_truth({"path": tmp_path / "r", "where": "rating > 2"}, "label_0", segments=["v"])
    assert found == [(*ROWS[0], "01"), (*ROWS[1], "2")]


@pytest.mark.jvm
@pytest.mark.parametrize(("name", "content"), [("r.csv", CLEAN), ("r.jsonl", LINES)])
def test_a_cluster_reads_large_files_itself(read_truth, cluster, tmp_path, monkeypatch, name, content):
    cluster(0)
    monkeypatch.delattr(reader, "read_on_driver")
    assert read_truth(write(tmp_path / name, content)) == ROWS


@pytest.mark.jvm
@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "1,2,3,4\n", "doesn't fit the header"),
        ('user_id,item_id,rating,city\n1,1,3,"Best\n2,1,3,ok\n', "a quote seems"),
        (LATE_LATIN_1, "'city' is not UTF-8"),
    ],
    ids=["ragged", "quote", "encoding"],
)
def test_a_cluster_refuses_what_the_driver_would(read_truth, cluster, tmp_path, content, message):
    cluster(0)
    where = "rating > 0" if content == CLEAN + "1,2,3,4\n" else "city <> 'Köln'"
    with pytest.raises(InputError, match=f"truth .*r.csv.*{message}"):
        read_truth({"path": write(tmp_path / "r.csv", content), "where": where})


@pytest.mark.jvm
@pytest.mark.slow
def test_a_cluster_never_skips_the_second_record_of_a_late_line(read_truth, cluster, tmp_path):
    cluster(0)
    line = json.dumps(RECORDS[0] | {"note": '"}{"'})
    assert len(read_truth(write(tmp_path / "whole.jsonl", f"{line}\n" * 5_000))) == 5_000
    with pytest.raises(InputError, match="two JSON records"):
        read_truth(write(tmp_path / "joined.jsonl", f"{line}\n" * 5_000 + line * 2))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "content"), [("r.csv", "Title\n" + CLEAN), ("r.json", json.dumps(RECORDS, indent=1))])
def test_what_people_saved_is_never_left_to_a_cluster(read_truth, cluster, tmp_path, name, content):
    cluster(0)
    assert read_truth(write(tmp_path / name, content)) == ROWS


def test_sql_sees_numbers_flags_and_decoded_text(read_truth, tmp_path):
    rows = "user_id;item_id;rating;age;bot;city\n1;1;3,5;9;False;Köln\n2;1;4;100;False;Köln\n"
    rows += "3;1;4;NA;False;Köln\n4;1;4;9;True;Köln\n5;1;4;9;False;Bonn"
    source = {
        "path": write(tmp_path / "r.csv", rows.encode("cp1252")),
        "options": {"encoding": "latin-1"},
        "decimal": ",",
    }
    found = read_truth(
        source | {"where": "rating > 3 AND NOT bot AND city = 'Köln'"},
        "label_0",
        segments=[{"name": "old", "expr": "age > 20"}],
    )
    assert found == [("1", "1", 3.5, "false"), ("2", "1", 4, "true"), ("3", "1", 4, "(missing)")]


def test_a_filter_matches_accents_however_they_are_stored(read_truth, tmp_path):
    path = write(tmp_path / "r.csv", "user_id,item_id,rating,city\nZoe\u0308,1,3,Ko\u0308ln\n2,1,3,Köln\n3,1,3,Bonn")
    assert read_truth({"path": path, "where": "city\u00a0= 'Ko\u0308ln'"}) == [("2", "1", 3), ("Zoe\u0308", "1", 3)]


def test_bytes_that_dont_decode_matter_only_where_they_are_used(read_truth, tmp_path):
    path = write(tmp_path / "r.csv", LATE_LATIN_1)
    assert read_truth({"path": path, "where": "rating = 4"}) == [("2", "1", 4)]
    with pytest.raises(InputError, match=r"'city' of .*r.csv is not UTF-8.*encoding"):
        read_truth({"path": path, "where": "city <> 'Köln'"})
    with pytest.raises(InputError, match=r"is not ascii text\. Check"):
        read_truth({"path": path, "options": {"encoding": "ascii"}}, segments=["city"])


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        json.dumps(RECORDS),
        "".join(json.dumps(each | {"x": float("nan"), "X": {}}, indent=2) for each in RECORDS),
    ],
    ids=["lines", "array", "stream"],
)
def test_json(read_truth, tmp_path, content):
    assert read_truth(write(tmp_path / "r.json", content.encode("utf-16"))) == ROWS


def test_json_files_may_differ_in_what_they_nest(read_truth, tmp_path):
    extras = [
        {"x": {"a": 1, "hash": 2**64 - 1}, "tags": [1], "odd": {"a": 1}},
        {"x": {"a": None}, "tags": [], "odd": 1},
    ]
    for name, record, extra in zip("ab", RECORDS, extras, strict=True):
        write(tmp_path / f"r/{name}.json", json.dumps(record | extra))
    found = read_truth(tmp_path / "r", "label_0", "label_1", segments=["x.a", "tags"])
    assert found == [(*ROWS[0], "1", ["1"]), (*ROWS[1], "(missing)", ["(missing)"])]


def test_a_filter_spares_other_partitions_and_may_name_a_gap(read_truth, tmp_path):
    write(tmp_path / "r/hour=09/a.csv", CLEAN + "1,1,NA\n")
    write(tmp_path / "r/hour=10/a.csv", CLEAN + "half a ro")
    assert read_truth({"path": tmp_path / "r", "where": "hour < 10 AND rating <> 'NA'"}) == ROWS


def test_json_keeps_late_fractions_big_ids_and_nested_values(read_truth, tmp_path):
    records = [{"user_id": 1, "item": {"id": 1}, "rating": 3, "v": "1"}] * 30_000
    records += [
        {"user_id": 2**70 + 1, "item": {"id": 2.0}, "rating": 3.5, "v": "1.0"},
        {"user_id": 3, "rating": float("nan"), "v": "2"},
    ]
    source = {
        "path": write(tmp_path / "r.jsonl", "\n".join(map(json.dumps, records))),
        "columns": {"item_id": "item.id"},
    }
    assert read_truth(source | {"where": "v <> '1'"}) == [(str(2**70 + 1), "2", 3.5), ("3", "None", None)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.csv", CLEAN + "1,2,4f\n", "'rating' has text that is not a number. Correct it.*'4f'"),
        ("r.csv", CLEAN.replace(",", ";").replace(".", ","), "decimal: .*'4,5'"),
        ("r.csv", "1,2,2\n4,5,6\n", "give `names`"),
        ("r.csv", "user_id,userId,item_id,rating\n1,1,2,3\n", "could be 'user_id', 'userId'"),
        ("r.csv", "user_id,item_id,rating,Rating\n1,1,2,3\n", "two columns named 'rating'"),
        ("r.csv", "\n", "no data"),
        ("r.csv", "user_id,item_id,rating\n1.23457E+17,1,3\n", "rounded"),
        ("r.jsonl", LINES[:-12], "r.jsonl is malformed"),
        ("r.json", "[]", "no data"),
        ("r.json", json.dumps(RECORDS)[:-1] + ",\n", "never closes"),
        *(
            ("r.json", pd.DataFrame(RECORDS * 900).to_json(orient=o), "records")
            for o in ("columns", "index", "split", "values")
        ),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(read_truth, tmp_path, name, content, message):
    with pytest.raises(InputError, match=message) as error:
        read_truth(write(tmp_path / name, content))
    assert len(str(error.value)) < 800
