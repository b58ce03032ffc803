"""Gives columns the types that a source declares, exactly or not at all."""

from dataclasses import replace

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.config.sources import Source
from recspark.engine.failures import refusal
from recspark.errors import InputError, examples
from recspark.names import simplified
from recspark.read.spelling import (
    EXACT_INTEGERS,
    NO_NUMBER,
    NUMBER,
    as_text,
    as_whole_number,
    has_lost_digits,
    is_exact_integer,
    with_decimal_point,
)
from recspark.read.table import Table, column


def with_declared_types(label: str, table: Table, source: Source) -> Table:
    """A value that doesn't fit is refused only where it is used."""
    known = set(map(simplified, table.names))
    if unknown := [name for name in source.types if simplified(name) not in known]:
        raise InputError(f"`types` names {examples(unknown)}, but its columns are {examples(table.names, 20)}.")
    columns = {
        field.name: _converted(label, field, kind, source.decimal)
        for field in table.frame.schema
        if (kind := source.declared_type(field.name))
    }
    return replace(table, frame=table.frame.withColumns(columns)) if columns else table


def _converted(label: str, field: T.StructField, kind: str, decimal: str) -> Column:
    value, stored = column(field.name), field.dataType.typeName()
    said = f"{label}: column {field.name!r} has ", value.cast("string"), f", which is no exact {kind}, as `types` says."
    misfit = refusal(*said).cast("string")
    if isinstance(field.dataType, T.IntegralType) or (isinstance(field.dataType, T.NumericType) and kind == "double"):
        return value.cast(kind)
    if stored in EXACT_INTEGERS and kind == "bigint":
        return F.when(is_exact_integer(value, stored), value.cast(kind)).when(
            ~F.isnan(value) & value.isNotNull(), misfit.cast(kind)
        )
    if stored in EXACT_INTEGERS:  # its last digits may be gone
        return F.when(~F.isnan(value) & (F.abs(value) >= EXACT_INTEGERS[stored]), misfit).otherwise(
            as_text(value, field.dataType)
        )
    if kind == "string":
        return as_text(value, field.dataType)
    spelled = with_decimal_point(F.trim(value.cast("string")), decimal if stored == "string" else ".")
    number = _integer(spelled) if kind == "bigint" else F.when(spelled.rlike(NUMBER), spelled)
    return F.coalesce(number, F.when(~spelled.rlike(NO_NUMBER), misfit)).cast(kind)


def _integer(spelled: Column) -> Column:
    digits = F.when(spelled.rlike(r"^[+-]?0*[0-9]{1,19}$"), spelled).when(
        ~has_lost_digits(spelled), as_whole_number(spelled)
    )
    return F.when(F.abs(digits.cast("decimal(38,0)")) <= 2**63 - 1, digits)
