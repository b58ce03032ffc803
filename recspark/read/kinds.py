"""Tells from all its values whether a column of text holds numbers or flags, and converts it."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from recspark.read.spelling import GAP

# 02134 may be a postcode and 12e345 a hash, so neither makes a column one of numbers.
SPELLINGS = {
    "bigint": r"^(0|-?[1-9][0-9]*)$",
    "double": r"^[+-]?((0|[1-9][0-9]*)([eE][+-][0-9]+)?|((0|[1-9][0-9]*)\.[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?)$",
    "boolean": r"(?i)^(true|false)$",
}
_TYPES = {"bigint": pa.int64(), "double": pa.float64(), "boolean": pa.bool_()}
_SAMPLE = 100
_NOTHING = pa.scalar(None, pa.string())


def kind_of(column: pa.ChunkedArray, decimal: str) -> str:
    kinds = set()
    for chunk in column.chunks:
        kinds.add(_kind(_with_decimal_point(chunk.drop_null(), decimal)))
        if "string" in kinds:
            break
    found = {kind for kind in kinds if kind}
    return "double" if found == {"bigint", "double"} else found.pop() if len(found) == 1 else "string"


def converted(cells: pa.ChunkedArray, kind: str, decimal: str) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """The values, and their text. Both are null for a gap."""
    with suppress(pa.ArrowInvalid):  # most have no gaps, which spares them the pattern
        values = _with_decimal_point(cells, decimal).cast(_TYPES[kind])
        if kind != "double" or pc.all(pc.is_finite(values)).as_py():
            return values, cells
    cells = pc.if_else(pc.match_substring_regex(cells, GAP), _NOTHING, cells)
    return _with_decimal_point(cells, decimal).cast(_TYPES[kind]), cells


def _kind(cells: pa.Array) -> str | None:
    """None if there are only gaps."""
    if len(cells) > _SAMPLE:  # a few cells rule out most kinds, and a cast confirms integers quickest
        sampled = _kind(cells[:_SAMPLE])
        if sampled == "string" or (sampled == "bigint" and _are_integers(cells)):
            return sampled
        if sampled == "double" and not pc.match_substring_regex(cells, SPELLINGS["double"]).false_count:
            return sampled
    values = cells.filter(pc.invert(pc.match_substring_regex(cells, GAP)))
    if not len(values):
        return None
    fitting = (kind for kind, pattern in SPELLINGS.items() if not pc.match_substring_regex(values, pattern).false_count)
    kind = next(fitting, "string")
    return "string" if kind == "bigint" and not _are_integers(values) else kind


def _with_decimal_point(cells: pa.Array, decimal: str) -> pa.Array:
    # A stray point may be a thousands separator, so it must not pass for a decimal one.
    return pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".") if decimal == "," else cells


def _are_integers(cells: pa.Array) -> bool:
    """Of 64 bits, and in their one plain spelling."""
    try:
        return bool(cells.cast(pa.int64()).cast(pa.string()).equals(cells))
    except pa.ArrowInvalid:
        return False
