"""The published tables: their columns, and the formulas that turn sums into metrics."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

FORMAT_VERSION = 2

TEXT, COUNT, REAL, FLAG, TIME = pa.string(), pa.int64(), pa.float64(), pa.bool_(), pa.timestamp("us", "UTC")
SLICE = ["segment", "segment_value", "popularity_bucket"]


@dataclass(frozen=True)
class Columns:
    """Columns of one type. They are null on dates of a format before `since`."""

    type: pa.DataType
    names: str
    since: int = 1


@dataclass(frozen=True)
class TableSpec:
    """A table has no rows on dates of a format before `since`. New columns go last, for readers that go by position."""

    name: str
    key: list[str]
    columns: list[Columns]
    since: int = 1

    @cached_property
    def schema(self) -> pa.Schema:
        return self.schema_in(FORMAT_VERSION)

    def schema_in(self, version: int) -> pa.Schema:
        groups = [group for group in self.columns if group.since <= version]
        return pa.schema([("run_id", TEXT)] + [(name, group.type) for group in groups for name in group.names.split()])

    @property
    def numeric_columns(self) -> list[str]:
        return [field.name for field in self.schema if field.type in (COUNT, REAL)]


_SLICE = Columns(TEXT, " ".join(SLICE))

# In publishing order: `runs` is last, so its presence vouches for the others.
_SPECS = [
    TableSpec(
        "metrics",
        key=["model", *SLICE],
        columns=[
            Columns(TEXT, "model"),
            _SLICE,
            Columns(COUNT, "n_truth n"),
            Columns(REAL, "coverage sum_weight sum_error sum_squared_error sum_absolute_error"),
            Columns(REAL, "mean_rating rating_variance"),
            Columns(REAL, "rmse mae mse bias r2 explained_variance max_error rmse_mae_ratio error_share"),
            Columns(REAL, "rmse_low rmse_high mae_low mae_high"),
        ],
    ),
    TableSpec(
        "models",
        key=["model"],
        columns=[
            Columns(TEXT, "model"),
            Columns(COUNT, "rank"),
            Columns(REAL, "ranking_rmse"),
            Columns(COUNT, "n_predictions n_unmatched n_invalid n_duplicates n_out_of_scale n_users n_items"),
            Columns(REAL, "user_rmse user_mae item_rmse item_mae"),
            Columns(REAL, "abs_error_p50 abs_error_p90 abs_error_p99 worst_1pct_share"),
            Columns(REAL, "prediction_min prediction_max prediction_std rating_std train_rmse"),
            Columns(FLAG, "tied_with_best is_arm", since=2),
        ],
    ),
    TableSpec(
        "comparisons",
        key=["model", *SLICE],
        columns=[
            Columns(TEXT, "model baseline"),
            _SLICE,
            Columns(COUNT, "n"),
            Columns(REAL, "rmse_diff rmse_diff_low rmse_diff_high mae_diff mae_diff_low mae_diff_high mse_diff"),
            Columns(REAL, "p_value q_value"),
            Columns(TEXT, "verdict"),
            Columns(TEXT, "method", since=2),
            Columns(REAL, "item_margin", since=2),
        ],
    ),
    TableSpec(
        "weak_slices",
        key=["model", "rank"],
        columns=[
            Columns(TEXT, "model"),
            Columns(COUNT, "rank"),
            _SLICE,
            Columns(COUNT, "n"),
            Columns(REAL, "rmse rest_rmse error_share q_value"),
        ],
    ),
    TableSpec(
        "worst_errors",
        key=["model", "rank"],
        columns=[
            Columns(TEXT, "model"),
            Columns(COUNT, "rank"),
            Columns(TEXT, "user_id item_id"),
            Columns(REAL, "rating prediction error"),
            Columns(TEXT, "popularity_bucket"),
        ],
    ),
    TableSpec(
        "calibration",
        key=["model", "bin_low", "bin_high"],
        columns=[
            Columns(TEXT, "model"),
            Columns(REAL, "bin_low bin_high"),
            Columns(COUNT, "n"),
            Columns(REAL, "mean_prediction mean_rating"),
        ],
    ),
    TableSpec(
        "changes",
        key=["model", *SLICE],
        since=2,
        columns=[
            Columns(TEXT, "model"),
            _SLICE,
            Columns(COUNT, "n_reference_dates"),
            Columns(REAL, "rmse reference_rmse share reference_share mix_effect error_effect"),
            Columns(REAL, "adjusted_rmse expected_rmse drift q_value"),
            Columns(TEXT, "verdict explanation"),
        ],
    ),
    TableSpec(
        "checks",
        key=[],
        columns=[
            Columns(TEXT, "name status model"),
            _SLICE,
            Columns(REAL, "value threshold"),
            Columns(TEXT, "message"),
            Columns(COUNT, "gate", since=2),
            Columns(FLAG, "is_new", since=2),
        ],
    ),
    TableSpec(
        "runs",
        key=[],
        columns=[
            Columns(COUNT, "format_version"),
            Columns(TEXT, "status versions"),
            Columns(TIME, "started_at finished_at"),
            Columns(TEXT, "config config_hash baseline"),
            Columns(COUNT, "n_truth n_truth_invalid n_truth_duplicates n_truth_in_history"),
            Columns(REAL, "rating_min rating_max"),
            Columns(TEXT, "popularity_source bucket_cutoffs activity_cutoffs"),
            Columns(REAL, "history_match users_match items_match arms_match history_overlap", since=2),
            Columns(TEXT, "usual_names", since=2),
        ],
    ),
]
TABLES = {spec.name: spec for spec in _SPECS}

# Each is valid in both `pandas.eval` and SQL, so one date and a pooled window share the same arithmetic.
FORMULAS = {
    "coverage": "n / n_truth",
    "rmse": "sqrt(sum_squared_error / sum_weight)",
    "mae": "sum_absolute_error / sum_weight",
    "mse": "sum_squared_error / sum_weight",
    "bias": "sum_error / sum_weight",
    "r2": "1 - sum_squared_error / sum_weight / rating_variance",
    "explained_variance": "1 - (sum_squared_error / sum_weight - (sum_error / sum_weight) ** 2) / rating_variance",
    "rmse_mae_ratio": "sqrt(sum_squared_error * sum_weight) / sum_absolute_error",
}
ADDITIVE = ["n_truth", "n", "sum_weight", "sum_error", "sum_squared_error", "sum_absolute_error"]
POOLED = [*ADDITIVE, *FORMULAS, "max_error"]
