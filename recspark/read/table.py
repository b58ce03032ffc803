"""A source as it was read, and how names find its columns."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.errors import InputError, examples
from recspark.names import simplified
from recspark.read.spelling import as_text

# SQL sees a column in its natural type. Where that loses detail, the original stays beside it under this prefix.
VERBATIM = "__recspark_verbatim_"


def column(*path: str) -> Column:
    """A column by its literal name, whatever dots or backticks it has."""
    return F.col(".".join("`" + name.replace("`", "``") + "`" for name in path))


@dataclass(frozen=True)
class Field:
    name: str
    column: Column
    type: T.DataType
    verbatim: Column | None = None


@dataclass(frozen=True)
class Table:
    frame: DataFrame
    incomplete: frozenset[str] = frozenset()  # columns that some of the files lack
    unusable: Mapping[str, str] = field(default_factory=dict)  # columns that the frame leaves out, and why
    is_text: bool = False
    is_slow_to_read: bool = False  # keeping the rows beats reading them again

    @property
    def names(self) -> list[str]:
        return [name for name in self.frame.columns if not name.startswith(VERBATIM)] + list(self.unusable)

    def find(self, name: str, is_mapped: bool = False) -> Field | None:
        """The column, or the nested field, that `name` means. A mapped name may choose among similar ones."""
        self.refuse_unusable([name, name.split(".")[0]])
        for path in ([name], name.split(".")):
            found: list[str] = []
            kind: T.DataType = self.frame.schema
            is_in_array = False
            for step in path:
                if isinstance(kind, T.ArrayType):
                    kind, is_in_array = kind.elementType, True
                fields = kind.fields if isinstance(kind, T.StructType) else []
                candidates = [field for field in fields if simplified(field.name) == simplified(step)]
                if len({field.name.lower() for field in candidates}) < len(candidates):
                    raise InputError(f"{name!r} could be {examples(c.name for c in candidates)}. Rename one.")
                candidates = [field for field in candidates if is_mapped and field.name == step] or candidates
                if len(candidates) > 1:
                    raise InputError(f"{name!r} could be {examples(c.name for c in candidates)}. Map it in `columns`.")
                if not candidates:
                    break
                found.append(candidates[0].name)
                kind = candidates[0].dataType
            else:
                verbatim = VERBATIM + found[0]
                is_whole = verbatim in self.frame.columns and verbatim not in self.incomplete
                kind = T.ArrayType(kind) if is_in_array else kind
                return Field(".".join(found), column(*found), kind, column(verbatim) if is_whole else None)
        return None

    def refuse_unusable(self, names: Iterable[str]) -> None:
        wanted = set(map(simplified, names))
        for name, reason in self.unusable.items():
            if simplified(name) in wanted:
                raise InputError(reason)


def words_in(sql: str) -> list[str]:
    """Those that may name a column."""
    return [
        quoted or word for quoted, word in re.findall(r"""'[^']*'|"[^"]*"|`([^`]*)`|(\w+)""", sql) if quoted or word
    ]


def repeated_names(names: Sequence[str], file: object) -> dict[str, str]:
    """Those that SQL can't tell apart, each with its refusal."""
    counts = Counter(name.lower() for name in names)
    return {name: f"{file} has two columns named {name!r}. Rename one." for name in names if counts[name.lower()] > 1}


def common_names(layouts: Sequence[Sequence[str]]) -> dict[str, str]:
    """For each name, the one that it goes by in a source whose files spell it differently."""
    ambiguous = {key for names in layouts for key, count in Counter(map(simplified, names)).items() if count > 1}
    keys = {
        name: name.lower() if simplified(name) in ambiguous else simplified(name) for names in layouts for name in names
    }
    first = {key: name for name, key in reversed(keys.items())}
    return {name: first[key] for name, key in keys.items()}


def combine(frames: Sequence[DataFrame], unusable: Mapping[str, str]) -> Table:
    """Stack frames by column name, giving each column a type that holds every file's values exactly."""
    if len(frames) == 1:
        return Table(frames[0], unusable=unusable)
    common = common_names([frame.columns for frame in frames])
    layouts = [{common[field.name]: field for field in frame.schema} for frame in frames]
    types = {
        name: _common_type([layout[name].dataType for layout in layouts if name in layout]) for name in common.values()
    }

    def conformed(field: T.StructField | None, kind: T.DataType) -> Column:
        if field is None:
            return F.lit(None).cast(kind)
        if isinstance(kind, T.StringType) and field.dataType != kind:
            return as_text(column(field.name), field.dataType)
        return column(field.name).cast(kind)

    parts = [
        frame.select(*(conformed(layout.get(name), kind).alias(name) for name, kind in types.items()))
        for frame, layout in zip(frames, layouts, strict=True)
    ]
    return Table(stack(parts), frozenset(name for name in types if any(name not in each for each in layouts)), unusable)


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
