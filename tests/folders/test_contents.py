"""Which files of a folder count. `ready` and the run both go by this."""

import json

import pytest

from recspark import InputError
from recspark.config.sources import History, Truth
from recspark.errors import NotReady
from recspark.folders.contents import contents_of
from tests.data import TRUTH, write

A, B = "t/dt=2026-03-13/a.parquet", "t/dt=2026-03-14/b.parquet"
NEXT = "dt=2026-03-15/c.parquet"


@pytest.fixture
def contents(tmp_path):
    """Writes the files, those whose name ends in ! empty, and gives the contents of the path."""

    def contents(files, path="t", kind=Truth, **source):
        for name in files:
            write(tmp_path / name.rstrip("!"), "" if name.endswith("!") else "rows")
        path = f"{tmp_path}/{path}"
        return contents_of(kind(path=path, **source), path, {}.get)

    return contents


def names(found):
    return [file.location.name for file in found.files]


@pytest.mark.parametrize(
    ("files", "format"),
    [
        (["t/part-0.csv.gz", "t/part-1.CSV", "t/_SUCCESS", "t/.part-1.CSV.crc", "t/Thumbs.db"], "csv"),
        (["t/2026/03/a.jsonl.zst", "t/2026/04/b.json"], "json"),
        (["t/a.snappy.orc", "t/000000_0"], "orc"),
        (["t/dt=1/000000_0", "t/dt=1_$folder$!", "t/dt=2/b.parquet.gzip"], "parquet"),
    ],
)
def test_the_files_names_give_the_format(contents, files, format):
    found = contents(files)
    assert (found.format, len(found.files)) == (format, 2)


@pytest.mark.parametrize(
    ("files", "path", "message"),
    [
        (["t.xlsx"], "t.xlsx", "Excel"),
        (["t.tar.gz"], "t.tar.gz", "an archive"),
        (["t/a.csv", "t/a.csv.bak"], "t", "a backup"),
        (["t/a.csv", "t/b.parquet"], "t", "mixes formats"),
        (["t/a.parquet", "t/backup/a.parquet"], "t", "'backup'"),
        ([A, "t/old/dt=2026-03-13/a.parquet"], "t", "'old'"),
        *(([A, "t/_delta_log/0.json"], path, "format: delta") for path in ("t", "t/dt=2026-03-13", "*/dt=*/*.parquet")),
        (["t/2026/03/a.parquet", "t/.hoodie/hoodie.properties"], "t/2026/03", "format: hudi"),
        *(
            (["t/data/dt=1/a.parquet", "t/metadata/v1.metadata.json"], path, "format: iceberg")
            for path in ("t", "t/data", "t/data/dt={1,2}")
        ),
    ],
)
def test_refusals(contents, files, path, message):
    with pytest.raises(InputError, match=message) as error:
        contents(files, path)
    assert not isinstance(error.value, NotReady)


def test_markers_tell_whether_a_write_is_done(contents):
    assert names(contents(["t/a.csv", "t/b.csv!", "t/_SUCCESS!", "t/all.done!"], "t/*.csv")) == ["a.csv"]
    with pytest.raises(NotReady, match="tid-2"):
        contents(["u/a-tid-1-x.csv", "u/_committed_1", "u/_started_1!", "u/a-tid-2-x.csv", "u/_started_2!"], "u")


def test_a_subfolder_counts_when_it_is_asked_for(contents):
    files = ["t/a.parquet", "t/late/b.parquet"]
    assert names(contents(files, options={"recursiveFileLookup": True})) == ["a.parquet", "b.parquet"]
    assert names(contents(files, "t/*.parquet")) == ["a.parquet"]


@pytest.mark.parametrize("path", ["t", "t/dt=1", "t/*/*.parquet"])
def test_a_streaming_sink_has_only_its_committed_files(contents, tmp_path, path):
    for batch, committed in {"8": "x", "9.compact": "ab", "10": "c", ".11.tmp": "y"}.items():
        entries = [json.dumps({"path": f"file:///old/dt=1/{name}.parquet", "action": "add"}) for name in committed]
        write(tmp_path / "t/_spark_metadata" / batch, "\n".join(["v1", *entries]))
    found = contents([f"t/dt=1/{name}.parquet" for name in "abcxy"] + ["t/dt=1/z.parquet!"], path)
    assert (names(found), found.is_all) == (["a.parquet", "b.parquet", "c.parquet"], False)


@pytest.mark.parametrize(
    ("unfinished", "path", "source", "is_awaited"),
    [
        ("t/dt=2026-03-14/_temporary/0/task_1/c.parquet", "t/dt=2026-03-14", {}, True),
        ("t/.spark-staging-1/dt=2026-03-14/c.parquet", "t/dt=2026-03-14", {}, True),
        ("t/_temporary/0/task_1/dt=2026-03-14/c.parquet", "t/dt={2026-03-14,x}/*.parquet", {}, True),
        ("t/dt=2026-03-14/c.parquet._COPYING_", "t", {}, True),
        ("t/dt=2026-03-14/c.parquet!", "t", {}, True),
        ("t/_temporary/0/c.parquet", "t", {"kind": History}, False),
        ("t/dt=2026-03-14/_temporary/0/c.parquet", "t", {"kind": History}, True),
        (f"t/_temporary/0/{NEXT}", "t", {}, True),
        (f"t/_temporary/0/{NEXT}", "t", {"where": "dt = '2026-03-14' OR rating IS NOT NULL"}, True),
        (f"t/_temporary/0/{NEXT}", "t", {"kind": History, "where": "dt < '2026-03-16'"}, True),
        (f"t/_temporary/0/{NEXT}", "t", {"kind": History}, False),
        (f"t/_temporary/0/{NEXT}", "t", {"where": "rating > 0 AND DT < '2026-03-15'"}, False),
        (f"t/_temporary/0/{NEXT}", "t", {"where": "dt BETWEEN date_sub('2026-03-14', 7) AND DATE '2026-03-14'"}, False),
        (f"t/.hive-staging_1/-ext-10000/{NEXT}", "t/dt=2026-03-1[34]", {}, False),
        (f"t/{NEXT}!", "t", {"kind": History}, False),
        (f"t/{NEXT}.part", "t", {"kind": History}, False),
        (f"t/_temporary/0/{NEXT}", "t", {"kind": History, "where": "dt >= '2026-03-01'"}, False),
        ("t/2026-03-15/_temporary/0/c.parquet", "t/*", {"kind": History}, False),
        ("t/dt=2026-03-14/c.parquet.part", "t", {}, True),
        ("t/_temporary/0/c.parquet!", "t", {}, False),
    ],
)
def test_an_unfinished_write_matters_where_it_could_hold_needed_rows(contents, unfinished, path, source, is_awaited):
    if is_awaited:
        with pytest.raises(NotReady, match=r"c\.parquet"):
            contents([A, B, unfinished], path, **source)
    else:
        assert names(contents([A, B, unfinished], path, **source)) == ["a.parquet", "b.parquet"]


def test_ready_waits_for_what_a_run_refuses(cli, read_truth, tmp_path):
    write(tmp_path / A, TRUTH)
    (tmp_path / "t/dt=2026-03-13/b.parquet").symlink_to(tmp_path / "later.parquet")
    config = write(tmp_path / "c.yaml", f"output: o\ntruth: {tmp_path}/t\npredictions: dbfs:/scores")
    assert cli("ready", "--config", config)[0] == 1
    with pytest.raises(InputError, match=r"b\.parquet is a link"):
        read_truth(tmp_path / "t")

    write(tmp_path / "later.parquet", TRUTH)
    write(tmp_path / "t/dt=2026-03-13_$folder$", "")
    write(tmp_path / "t/_trash/dt=2026-03-13/a.parquet", TRUTH)
    code, out, _ = cli("ready", "--config", config)
    assert (code, "predictions is not checked" in out, len(read_truth(tmp_path / "t"))) == (0, True, 10)
