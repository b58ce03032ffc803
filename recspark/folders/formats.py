"""What a file's name says about its format."""

from dataclasses import dataclass

from recspark.config.sources import Source
from recspark.errors import InputError
from recspark.storage.listing import DataFile

TEXT_FORMATS = ("csv", "json")
FILE_FORMATS = (*TEXT_FORMATS, "parquet", "orc", "avro")

_FORMATS = {
    **{format: format for format in FILE_FORMATS},
    **dict.fromkeys(["tsv", "psv", "tab", "txt", "dat"], "csv"),
    **dict.fromkeys(["jsonl", "ndjson"], "json"),
    **dict.fromkeys(["parq", "pq"], "parquet"),
}
_COMPRESSIONS = {"gz": "gzip", "gzip": "gzip", "bz2": "bz2", "zst": "zstd", "zstd": "zstd"}
_HADOOP_CODECS = ("deflate", "snappy", "lz4")
_UNREAD = {
    ("xlsx", "xlsm", "xlsb", "xls", "ods"): "an Excel or OpenDocument workbook. Save its sheet as CSV",
    ("zip", "tar", "tgz", "7z", "rar"): "an archive. Unpack it",
    ("xz", "lzma", "lzo", "br"): "compressed in a way that recspark doesn't read. Unpack it, or use gzip or zstd",
    ("feather", "arrow", "ipc"): "an Arrow file. Write it as Parquet",
    ("pkl", "pickle", "npy", "npz", "h5", "hdf5", "rds"): "a file of Python or R objects. Write it as Parquet",
    ("db", "sqlite", "sqlite3", "duckdb"): "a database. Export its table as Parquet",
    ("md", "html", "pdf", "yaml", "yml", "log"): "a document. Move it, or name the data files with a glob",
}


@dataclass(frozen=True)
class Name:
    extension: str
    compression: str | None = None  # as Arrow calls it
    has_hadoop_codec: bool = False  # which only Spark can unpack

    @classmethod
    def of(cls, path: str) -> Name:
        *_, inner, last = ["", "", *path.rstrip("/").rpartition("/")[2].lower().split(".")[1:]]
        is_packed = last in (*_COMPRESSIONS, *_HADOOP_CODECS)
        return cls(inner if is_packed else last, _COMPRESSIONS.get(last), last in _HADOOP_CODECS)


def declared_format(source: Source) -> str | None:
    return source.format and _FORMATS.get(source.format.lower(), source.format)


def format_of(source: Source, files: list[DataFile]) -> str:
    """Files without a known extension go with the others, or with their folder's name. Otherwise they are Parquet."""
    declared = declared_format(source)
    named: dict[str, DataFile] = {}
    for file in files:
        extension = Name.of(file.location.name).extension
        for extensions, what in _UNREAD.items():
            if extension in extensions and not (declared and extension == "log"):
                raise InputError(f"{file.location} is {what}.")
        if extension in _FORMATS:
            named.setdefault(_FORMATS[extension], file)
    if len(named) > 1 and (not declared or set(named) != set(TEXT_FORMATS)):
        one, other = (file.location for file in list(named.values())[:2])
        raise InputError(f"it mixes formats: {one} and {other}. Name the files that hold its rows with a glob.")
    return declared or next(iter(named), None) or _FORMATS.get(Name.of(source.path or "").extension, "parquet")
