"""Tables that add labels to rows by key: users, items, popularity and truth's own attributes."""

from dataclasses import dataclass, field

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.align.duplicates import latest_rows, unique_labels
from recspark.align.pivot import valid_rows
from recspark.align.survey import Distinct
from recspark.bind.binding import Input
from recspark.bind.inputs import Inputs
from recspark.bind.roles import Dimension
from recspark.errors import InputError, examples
from recspark.names import MISSING

_MOST_ROWS_TO_BROADCAST = 2_000_000


@dataclass(frozen=True)
class Lookup:
    source: Input
    keys: list[str]
    frame: DataFrame  # a row per key
    rows: int | None
    defaults: dict[str, str] = field(default_factory=dict)  # label column: SQL for a key that is absent

    @property
    def marker(self) -> str:
        """A column that is null in the rows which found no match."""
        return f"in_{self.source.name}_by_{self.keys[0]}"

    def join(self, rows: DataFrame) -> DataFrame:
        table = with_key_types(self.frame.select(*self.keys, *self.defaults), self.keys, rows)
        # The aligned rows are already partitioned by user, so a join by user moves only this table.
        is_small = self.keys == ["item_id"] and self.rows is not None and self.rows <= _MOST_ROWS_TO_BROADCAST
        table = table.withColumn(self.marker, F.lit(True)).hint("broadcast" if is_small else "shuffle_hash")
        labels = {column: F.expr(f"coalesce({column}, {default})") for column, default in self.defaults.items()}
        joined = rows.join(table, self.keys, "left")
        return joined.withColumns(labels) if labels else joined


def with_key_types(table: DataFrame, keys: list[str], like: DataFrame) -> DataFrame:
    """Convert the keys to their types in `like`. Text that no integer spells becomes null, and matches nothing."""
    have, want = dict(table.dtypes), dict(like.dtypes)
    converted = {
        key: F.expr(f"cast({key} AS string)" if want[key] == "string" else integer_spelled_by(key))
        for key in keys
        if have[key] != want[key]
    }
    return table.withColumns(converted) if converted else table


def integer_spelled_by(text: str) -> str:
    return (
        f"CASE WHEN length({text}) <= 20 AND {text} RLIKE '^(0|-?[1-9][0-9]*)\\\\z' THEN try_cast({text} AS bigint) END"
    )


def entity_lookups(inputs: Inputs, distinct: dict[str, Distinct]) -> list[Lookup]:
    lookups = []
    for key, source in inputs.entities.items():
        if dimensions := [dimension for dimension in inputs.dimensions if dimension.source == source.name]:
            frame = source.frame
            if distinct[key].values < distinct[key].rows:
                frame = unique_labels(source, frame, {key: key}, {d.column: d.name for d in dimensions})
            lookups.append(Lookup(source, [key], frame, distinct[key].values, _missing(dimensions)))
    return lookups


def truth_lookups(inputs: Inputs, has_duplicates: bool) -> list[Lookup]:
    """Truth's labels skip the pivot, where text would force a slow, sort-based aggregate."""
    dimensions = [dimension for dimension in inputs.dimensions if dimension.source == inputs.truth.name]
    if not dimensions:
        return []
    keys = list(inputs.keys)
    frame = valid_rows(inputs.truth.frame, keys)
    if has_duplicates:
        latest = latest_rows(frame, keys).where("is_latest")
        frame = unique_labels(inputs.truth, latest, inputs.keys, {d.column: d.name for d in dimensions})
    return [Lookup(inputs.truth, keys, frame, None, _missing(dimensions))]


def no_match(truth: Input, others: list[Input], keys: dict[str, str]) -> InputError:
    def sample(source: Input) -> str:
        rows = source.frame.select(*keys).limit(100).collect()
        return f"\n  {source} has " + examples((row[0] if len(row) == 1 else tuple(row) for row in rows), 3)

    return InputError(
        f"No valid row of {others[0].name} matches truth on {', '.join(keys.values())}. "
        "Check that both use the same ids, columns and dates." + "".join(map(sample, [truth, *others[:3]]))
    )


def _missing(dimensions: list[Dimension]) -> dict[str, str]:
    return {d.column: f"array('{MISSING}')" if d.is_array else f"'{MISSING}'" for d in dimensions}
