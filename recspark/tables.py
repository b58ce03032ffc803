"""The published tables: their schemas, and the formulas that turn sums into metrics."""

import pyarrow as pa

FORMAT_VERSION = 1

TEXT, COUNT, REAL, TIME = pa.string(), pa.int64(), pa.float64(), pa.timestamp("us", "UTC")
SLICE = ["segment", "segment_value", "popularity_bucket"]


def _schema(*groups: tuple[pa.DataType, str]) -> pa.Schema:
    return pa.schema([("run_id", TEXT)] + [(name, kind) for kind, names in groups for name in names.split()])


_SLICE = (TEXT, " ".join(SLICE))

# In publishing order: `runs` is last, so its presence vouches for the others.
SCHEMAS = {
    "metrics": _schema(
        (TEXT, "model"),
        _SLICE,
        (COUNT, "n_truth n"),
        (REAL, "coverage sum_weight sum_error sum_squared_error sum_absolute_error mean_rating rating_variance"),
        (REAL, "rmse mae mse bias r2 explained_variance max_error rmse_mae_ratio error_share"),
        (REAL, "rmse_low rmse_high mae_low mae_high"),
    ),
    "models": _schema(
        (TEXT, "model"),
        (COUNT, "rank"),
        (REAL, "ranking_rmse"),
        (COUNT, "n_predictions n_unmatched n_invalid n_duplicates n_out_of_scale n_users n_items"),
        (REAL, "user_rmse user_mae item_rmse item_mae abs_error_p50 abs_error_p90 abs_error_p99 worst_1pct_share"),
        (REAL, "prediction_min prediction_max prediction_std rating_std train_rmse"),
    ),
    "comparisons": _schema(
        (TEXT, "model baseline"),
        _SLICE,
        (COUNT, "n"),
        (REAL, "rmse_diff rmse_diff_low rmse_diff_high mae_diff mae_diff_low mae_diff_high mse_diff p_value q_value"),
        (TEXT, "verdict"),
    ),
    "weak_slices": _schema(
        (TEXT, "model"), (COUNT, "rank"), _SLICE, (COUNT, "n"), (REAL, "rmse rest_rmse error_share q_value")
    ),
    "worst_errors": _schema(
        (TEXT, "model"),
        (COUNT, "rank"),
        (TEXT, "user_id item_id"),
        (REAL, "rating prediction error"),
        (TEXT, "popularity_bucket"),
    ),
    "calibration": _schema(
        (TEXT, "model"), (REAL, "bin_low bin_high"), (COUNT, "n"), (REAL, "mean_prediction mean_rating")
    ),
    "checks": _schema((TEXT, "name status model"), _SLICE, (REAL, "value threshold"), (TEXT, "message")),
    "runs": _schema(
        (COUNT, "format_version"),
        (TEXT, "status versions"),
        (TIME, "started_at finished_at"),
        (TEXT, "config config_hash baseline"),
        (COUNT, "n_truth n_truth_invalid n_truth_duplicates n_truth_in_history"),
        (REAL, "rating_min rating_max"),
        (TEXT, "popularity_source bucket_cutoffs activity_cutoffs"),
    ),
}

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


def numeric_columns(table: str) -> list[str]:
    return [field.name for field in SCHEMAS[table] if field.type in (COUNT, REAL)]
