"""One date's tables in memory."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from recspark.names import ALL
from recspark.tables import COUNT, REAL, TABLES


@dataclass(frozen=True)
class Result:
    """One pandas DataFrame per table, with the published columns."""

    metrics: pd.DataFrame
    models: pd.DataFrame
    comparisons: pd.DataFrame
    weak_slices: pd.DataFrame
    worst_errors: pd.DataFrame
    calibration: pd.DataFrame
    changes: pd.DataFrame
    checks: pd.DataFrame
    runs: pd.DataFrame

    @property
    def passed(self) -> bool:
        """Whether no check failed."""
        return bool(self.runs["status"].item() == "pass")


def overall(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of a sliced table that cover all the data."""
    return table[(table["segment"] == ALL) & (table["popularity_bucket"] == ALL)]


def to_arrow(name: str, rows: pd.DataFrame) -> pa.Table:
    """Exactly the table's columns and types. Undefined numbers are null, and an absent column is a KeyError."""
    schema, arrays = TABLES[name].schema, []
    for field in schema:
        if rows.empty or rows[field.name].isna().all():
            arrays.append(pa.nulls(len(rows), field.type))
        elif field.type in (COUNT, REAL):
            values = rows[field.name].to_numpy(float, na_value=np.nan)
            arrays.append(pa.array(values, mask=~np.isfinite(values)).cast(field.type))
        else:
            arrays.append(pa.array(rows[field.name], from_pandas=True).cast(field.type))
    return pa.Table.from_arrays(arrays, schema=schema)


def conform(name: str, rows: pd.DataFrame, run_id: str) -> pd.DataFrame:
    """The rows as a reader of the published table would get them."""
    conformed: pd.DataFrame = to_arrow(name, rows.assign(run_id=run_id)).to_pandas()
    return conformed
