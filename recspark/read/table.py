"""A source as it was read, and how names find its columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.errors import InputError, examples
from recspark.names import simplified
from recspark.read.values import Field, as_text

# SQL sees a column in its natural type. Where that loses detail, the original stays beside it under this prefix.
VERBATIM = "__recspark_verbatim_"


def column(*path: str) -> Column:
    """A column by its literal name, whatever dots or backticks it has."""
    return F.col(".".join("`" + name.replace("`", "``") + "`" for name in path))


@dataclass(frozen=True)
class Table:
    frame: DataFrame
    incomplete: frozenset[str] = frozenset()  # columns that some of the files lack
    is_text: bool = False

    @property
    def names(self) -> list[str]:
        return [name for name in self.frame.columns if not name.startswith(VERBATIM)]

    def find(self, name: str) -> Field | None:
        """The column, or the nested field, that `name` means."""
        for path in ([name], name.split(".")):
            found: list[str] = []
            kind: T.DataType = self.frame.schema
            for step in path:
                fields = kind.fields if isinstance(kind, T.StructType) else []
                candidates = [field for field in fields if simplified(field.name) == simplified(step)]
                if len(candidates) > 1:
                    raise InputError(f"{name!r} could be {examples(c.name for c in candidates)}. Rename or drop one.")
                if not candidates:
                    break
                found.append(candidates[0].name)
                kind = candidates[0].dataType
            else:
                return self._field(found, kind)
        return None

    def _field(self, path: list[str], kind: T.DataType) -> Field:
        verbatim = VERBATIM + path[0]
        if verbatim in self.frame.columns and verbatim not in self.incomplete:
            return Field(path[0], column(verbatim), T.StringType(), self.is_text, natural_type=kind)
        return Field(".".join(path), column(*path), kind, self.is_text)


def combine(frames: Sequence[DataFrame]) -> Table:
    """Stack frames by column name, giving each column a type that holds every file's values exactly."""
    if len(frames) == 1:
        return Table(frames[0])
    layouts = [{simplified(field.name): field for field in frame.schema} for frame in frames]
    for frame, layout in zip(frames, layouts, strict=True):
        if len(layout) < len(frame.columns):
            raise InputError(f"two columns differ only in case, spaces or underscores: {', '.join(frame.columns)}")
    names = {key: field.name for layout in reversed(layouts) for key, field in layout.items()}
    types = {key: _common_type([layout[key].dataType for layout in layouts if key in layout]) for key in names}

    def conformed(field: T.StructField | None, kind: T.DataType) -> Column:
        if field is None:
            return F.lit(None).cast(kind)
        if isinstance(kind, T.StringType) and field.dataType != kind:
            return as_text(column(field.name), field.dataType)
        return column(field.name).cast(kind)

    parts = [
        frame.select(*(conformed(layout.get(key), types[key]).alias(name) for key, name in names.items()))
        for frame, layout in zip(frames, layouts, strict=True)
    ]
    incomplete = frozenset(name for key, name in names.items() if any(key not in layout for layout in layouts))
    return Table(stack(parts), incomplete)


def stack(frames: Sequence[DataFrame]) -> DataFrame:
    """Union, pairwise so that analysing hundreds of frames stays quick. By name: Sail trips on nesting by position."""
    if len(frames) <= 2:
        return reduce(lambda first, second: first.unionByName(second), frames)
    half = len(frames) // 2
    return stack(frames[:half]).unionByName(stack(frames[half:]))


def _common_type(types: list[T.DataType]) -> T.DataType:
    kinds = [kind for kind in types if not isinstance(kind, T.NullType)] or [T.StringType()]
    if all(kind == kinds[0] for kind in kinds):
        return kinds[0]
    if all(isinstance(kind, T.IntegralType) for kind in kinds):
        return T.LongType()
    if all(isinstance(kind, T.IntegralType | T.DecimalType) for kind in kinds):
        return T.DecimalType(38, max(getattr(kind, "scale", 0) for kind in kinds))
    if all(isinstance(kind, T.NumericType) for kind in kinds):
        return T.DoubleType()
    return T.ArrayType(T.StringType()) if all(isinstance(kind, T.ArrayType) for kind in kinds) else T.StringType()
