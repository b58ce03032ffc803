"""Stores that can't run here, stood in for by a local folder that has the same quirk."""

import pytest
from pyarrow import fs

from recspark import InputError
from recspark.publish.store import Store
from recspark.publish.writer import check_writable
from recspark.storage.location import Location
from tests.data import DATE, write


class Quirky:
    def __init__(self, **quirks):
        vars(self).update(quirks)

    def __getattr__(self, name):
        return getattr(fs.LocalFileSystem(), name)


def test_folders_without_marker_objects_are_listed_on_gcs(tmp_path):
    write(tmp_path / "dt=1/hour=0/a.parquet", "rows")
    write(tmp_path / "b.parquet", "rows")
    only_objects = Quirky(
        get_file_info=lambda what: [info for info in fs.LocalFileSystem().get_file_info(what) if info.is_file]
    )
    found = Location(only_objects, str(tmp_path), "gs://bucket").list()
    assert [(info.base_name, info.is_file) for info in found] == [("b.parquet", True), ("dt=1", False)]


def test_an_hdfs_outage_is_not_an_absent_file():
    def get_file_info(what):
        if isinstance(what, str):
            return fs.FileInfo(what, fs.FileType.NotFound)
        if what.allow_not_found:
            return []
        raise FileNotFoundError if what.base_dir == "/absent" else OSError(255, "HDFS list directory failed")

    assert not Location(Quirky(get_file_info=get_file_info), "/absent", "hdfs:///absent").exists()
    with pytest.raises(OSError, match="HDFS"):
        Location(Quirky(get_file_info=get_file_info), "/down", "hdfs:///down").exists()


@pytest.mark.parametrize("uri", ["hdfs:///data/t", "hdfs:/data/t"])
def test_hdfs_without_a_host_is_the_default_one(monkeypatch, uri):
    monkeypatch.setattr(fs, "HadoopFileSystem", lambda *address: address)
    location = Location.of(uri)
    assert (location.filesystem, location.path, location.uri) == (("default", 0), "/data/t", "hdfs:///data/t")


def test_a_store_that_cant_move_files_is_refused_before_the_run(tmp_path):
    def move(*_):
        raise NotImplementedError

    with pytest.raises(InputError, match="hierarchical namespace"):
        check_writable(Store(Location(Quirky(move=move), str(tmp_path), "abfss://c@a/out")), DATE)
    assert list(tmp_path.iterdir()) == []


def test_a_private_store_is_in_the_environments_region_unless_spark_names_one(monkeypatch):
    monkeypatch.delenv("AWS_REGION", raising=False)
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
    settings = {"fs.s3a.endpoint": "http://127.0.0.1:9"}
    assert Location.of("s3a://bucket/out", settings.get).filesystem.region == "eu-west-1"
    settings["fs.s3a.endpoint.region"] = "eu-north-1"
    assert Location.of("s3a://bucket/out", settings.get).filesystem.region == "eu-north-1"
