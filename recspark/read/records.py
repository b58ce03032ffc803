"""Parses JSON with DuckDB: one record per line, a stream of records, or an array of them."""

import json
import re
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType

from recspark.config.sources import Source
from recspark.errors import InputError
from recspark.read.decoding import Parsed, as_file, decoded, on_disk
from recspark.read.table import repeated_names
from recspark.storage.location import Location

_STRUCTURE = """
    SELECT json_group_structure(example), sum(records) FROM (
        SELECT any_value(json) AS example, count(*) AS records FROM read_json_objects($path, format = 'auto')
        GROUP BY json_structure(json))
"""
_NESTED_TYPES = {"UBIGINT": "HUGEINT", "BIGINT": "HUGEINT", "DOUBLE": "DOUBLE", "BOOLEAN": "BOOLEAN"}
_MOST_KEYS = 1_000  # an object with more is a map, or a whole column
_MOST_LEVELS = 20
_RECORDS = 'It must hold records, an object per row, as pandas writes with `orient="records"`.'


def parse_json(file: Location, source: Source, folder: Path) -> Parsed | None:
    """None for a file with no records."""
    with (
        as_file(decoded(file, source), folder) as path,
        duckdb.connect(config={"temp_directory": str(folder)}) as parser,
    ):
        if _is_unclosed_array(path):
            raise InputError(f"{file} is malformed JSON: its array never closes. It may have been cut short.")
        try:
            return _parsed(parser, path, file, folder)
        except (duckdb.InvalidInputException, OSError, RecursionError) as error:
            if not re.search("JSON|maximum_object_size", str(error)):
                raise
            said = re.sub(r'^.*? file "[^"]*",? | Try .*', "", str(error).splitlines()[0])[:200].strip(". ")
            said = re.sub(r"at byte \d+ in (line|record)\S*", r"near \1", said)
            raise InputError(f"{file} is malformed JSON, {said}. {_RECORDS}") from None


def _parsed(parser: duckdb.DuckDBPyConnection, path: str, file: Location, folder: Path) -> Parsed | None:
    [(described, count)] = parser.execute(_STRUCTURE, {"path": path}).fetchall()
    if not count:
        return None
    structure = json.loads(described)
    if not isinstance(structure, dict) or _is_one_object_of_columns(structure, count):
        raise InputError(f"{file} is JSON of another shape. {_RECORDS}")
    unusable = repeated_names(list(structure), file)
    types = {name: _type(kind, 0) for name, kind in structure.items() if name and name not in unusable}
    if not types:
        return None
    columns = {name: "VARCHAR" if kind is None else str(kind) for name, kind in types.items()}
    batches = parser.read_json(path, columns=columns, format="auto", records="true").to_arrow_reader(500_000)
    rows = on_disk(batches.schema, batches, folder)
    for position, name in enumerate(types):
        if types[name] is None:  # another file may know its type
            rows = rows.set_column(position, name, pa.nulls(len(rows)))
    return Parsed(rows, unusable, {name for name, kind in structure.items() if kind == "VARCHAR"})


def _is_unclosed_array(path: str) -> bool:
    """DuckDB takes one that was cut after a comma for whole."""
    with pa.memory_map(path) as text:
        start, end = text.read(1024), text.read_at(1024, max(text.size() - 1024, 0))
    return bool(start.lstrip().startswith(b"[") and not end.rstrip().endswith(b"]"))


def _is_one_object_of_columns(structure: dict[str, Any], records: int) -> bool:
    keys = [list(kind) if isinstance(kind, dict) else None for kind in structure.values()]
    is_table = {"columns", "data"} <= set(structure) or all(each and each == keys[0] for each in keys)
    return (records == 1 and is_table) or len(structure) > _MOST_KEYS * records


def _type(structure: Any, level: int) -> DuckDBPyType | None:
    """None where the file has no value at all. A record's own single values are text, for `kinds` to judge."""
    if structure == "NULL":
        return None
    if isinstance(structure, list) and level < _MOST_LEVELS:
        element = _type(structure[0], level + 1)
        return None if element is None else duckdb.list_type(element)
    if isinstance(structure, dict) and level < _MOST_LEVELS and len(structure) <= _MOST_KEYS:
        repeated = repeated_names(list(structure), "")
        types = {name: _type(kind, level + 1) for name, kind in structure.items() if name and name not in repeated}
        fields = {name: kind for name, kind in types.items() if kind is not None}
        return duckdb.struct_type(fields) if fields else None
    return duckdb.sqltype(_NESTED_TYPES.get(str(structure), "VARCHAR") if level else "VARCHAR")
