"""The CSV parser, which needs no engine."""

import bz2
import csv
import gzip
import io

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recspark import InputError
from recspark.config.sources import Truth
from recspark.read.delimited import parse_csv
from recspark.read.kinds import converted, kind_of
from recspark.storage.location import Location
from tests.data import write

CLEAN = "user_id,item_id,rating\n007,10,4.5\n张三,20,3\n"
ROWS = [("007", "10", "4.5"), ("张三", "20", "3")]
NAMES = {"names": ["user_id", "item_id", "rating"]}
SAVED = {
    "clean": (CLEAN, {}),
    "bom and crlf": ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 1).replace("5\n", "5\r"), {}),
    **{f"separator {each!r}": (CLEAN.replace(",", each), {}) for each in (";", "\t", "|", "::")},
    "own separator": (CLEAN.replace(",", "§"), {"options": {"delimiter": "§"}}),
    "stray spaces": (' User ID , itemId , RATING\n 007 , "10" , 4.5 \n张三 ,20,3\n', {}),
    "quotes": ('"user_id",item_id,rating,"my\nnote"\n"007",10,"4.5","a, ""b""\nc\\"\n张三,20,3,\n', {}),
    "escapes": ('user_id,item_id,rating,x\n007,10,4.5,"\\"a\\", \\\\"\n张三,20,3,\n', {"options": {"escape": "\\"}}),
    "no quotes": ('user_id,item_id,rating,x\n007,10,4.5,"a\n张三,20,3,b\n', {"options": {"quote": ""}}),
    "a quote inside a cell": ('user_id\titem_id\trating\tx\n007\t10\t4.5\t"Jaws" is great\n张三\t20\t3\tx\n', {}),
    "empty rows": ("\n" + CLEAN.replace("\n", "\n\n,,\n  \n,\n"), {}),
    "joined files": (CLEAN.replace("4.5\n", "4.5\n\ufeffuser_id,item_id,rating\n"), {}),
    "no header": (CLEAN.split("\n", 1)[1], NAMES),
    "names and a header": (CLEAN, NAMES),
    "no final newline": (CLEAN.strip(), {}),
    "title": ('\ufeffRatings, "March\n\n,,\n' + CLEAN, {}),
    "comments": (
        '@a "b\n' + CLEAN.replace("user_id", "@").replace("5\n", "5\n@1,2,3\n"),
        NAMES | {"options": {"comment": "@"}},
    ),
    "utf-32": (CLEAN.encode("utf-32"), {}),
    "utf-16": (CLEAN.encode("utf-16"), {}),
    "utf-16 without a mark": (CLEAN.encode("utf-16-be"), {"options": {"charset": "UTF-16BE"}}),
    "gb18030": (CLEAN.encode("gb18030"), {"options": {"encoding": "GB18030"}}),
}


def parse(folder, content, name="r.csv", **source):
    path = write(folder / name, content)
    rows = parse_csv(Location.of(path), Truth(path=path, **source), ["user_id"], folder).rows
    return list(zip(*(cells.to_pylist() for cells in rows.columns[:3]), strict=True))


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(tmp_path, name):
    content, source = SAVED[name]
    assert parse(tmp_path, content, **source) == ROWS


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("r.TSV.GZ", gzip.compress),
        ("r.csv.bz2", bz2.compress),
        ("r.csv.zst", lambda raw: pa.compress(raw, "zstd", True)),
    ],
)
def test_compressed_files_are_read_whole_or_refused(tmp_path, name, pack):
    assert parse(tmp_path, pack(CLEAN.encode()), name) == ROWS
    long = CLEAN + "".join(f"{user},1,3\n" for user in range(100_000))
    with pytest.raises(InputError, match="truncated or corrupt"):
        parse(tmp_path, pack(long.encode())[:-20], name)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.text('a"; \n\\é', max_size=6)), min_size=1),
    st.sampled_from(",|\t"),
)
def test_what_pythons_writer_wrote_comes_back(tmp_path_factory, rows, separator):
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows([("user_id", "item_id", "note"), *rows])
    found = parse(tmp_path_factory.mktemp("csv"), content.getvalue())
    assert found == [(str(user), str(item), note.strip() or None) for user, item, note in rows]


@pytest.mark.parametrize(
    ("content", "source", "message"),
    [
        (CLEAN + "1,2,3,4\n", {}, "r.csv doesn't fit the header, with 4 cells for 3 columns: '1,2,3,4'"),
        ("Title\n" + CLEAN + "1,2\n", {}, "doesn't fit the header"),
        (CLEAN + "1,2," + "x," * 10_000, {}, "doesn't fit the header"),
        ('user_id,item_id,note\n1,1,"Best ever\n2,1,ok\n', {}, "a quote seems"),
        ('user_id,item_id,note\n1,1,"Best ever\n2,1,ok\n3,1,on a 12"\n', {}, "a quote seems"),
        ('user_id,item_id,note,rating\n1,1,"Best,3\n2,1,on a 12",4\n', {}, "a quote seems"),
        ('user_id\titem_id\tnote\trating\na\tb\t"Great\t4\nc\td\tfine"\t3\n', {}, "a quote seems"),
        ('user_id\titem_id\trating\n"2"\t"20"\t"3.', {"options": {"multiLine": True}}, "never to close"),
        (gzip.compress(CLEAN.encode(), mtime=0), {}, "packed with gzip"),
        (CLEAN, {"options": {"quote": "''"}}, "one ASCII character"),
        (CLEAN.encode("utf-16-le"), {}, "not UTF-8.*encoding"),
        (CLEAN, {"options": {"encoding": "latin-99"}}, "latin-99"),
        (b"PK\x03\x04\x14\x00", {}, "zip archive or a workbook"),
        ("1,2\n", NAMES, "`names` lists 3 columns"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(tmp_path, content, source, message):
    with pytest.raises(InputError, match=message) as error:
        parse(tmp_path, content, **source)
    assert len(str(error.value)) < 600


@pytest.mark.parametrize(
    ("chunks", "decimal", "expected"),
    [
        ([["1", "NA"], ["-20", None]], ".", [1, None, -20, None]),
        ([["1"], ["\\N"], ["+2.5e1", ".5", "5."]], ".", [1, None, 25, 0.5, 5]),
        ([["1,5", "nan"]], ",", [1.5, None]),
        ([["True", "FALSE"]], ".", [True, False]),
        *(
            (chunks, ".", None)
            for chunks in ([["94107"], ["02134"]], [["12e345"]], [["NA"]], [["1"], ["true"]], [[str(2**63)]])
        ),
        ([["1.000"]], ",", None),
    ],
)
def test_every_value_decides_a_columns_kind(chunks, decimal, expected):
    cells = pa.chunked_array(chunks, pa.string())
    kind = kind_of(cells, decimal)
    assert (None if kind == "string" else converted(cells, kind, decimal)[0].to_pylist()) == expected
