"""One model's RMSE by segment value and popularity bucket."""

from collections import defaultdict
from dataclasses import dataclass
from math import log

from recspark.names import ALL
from recspark.present.snapshot import Row

_MOST_SEGMENTS, _LARGEST, _WORST = 12, 10, 5
_DARKEST_RATIO = 1.6


@dataclass(frozen=True)
class HeatMap:
    segment: str
    n_values: int
    rows: dict[str, dict[str, Row]]  # by segment value, then bucket


def heat_maps(metrics: list[Row], overall_rmse: float) -> list[HeatMap]:
    """Each cell gains `heat`, from -1 (far below the overall RMSE) to 1 (far above)."""
    segments: dict[str, dict[str, dict[str, Row]]] = defaultdict(lambda: defaultdict(dict))
    for row in metrics:
        if row["segment"] != ALL:
            ratio = row["rmse"] / overall_rmse if row["rmse"] and overall_rmse else 1
            row["heat"] = max(-1, min(1, log(ratio) / log(_DARKEST_RATIO)))
            segments[row["segment"]][row["segment_value"]][row["popularity_bucket"]] = row

    maps = []
    for segment, values in list(segments.items())[:_MOST_SEGMENTS]:
        totals = sorted((cells[ALL] for cells in values.values()), key=lambda row: -row["n_truth"])
        by_excess = sorted(
            totals[_LARGEST:], key=lambda row: overall_rmse**2 * row["sum_weight"] - row["sum_squared_error"]
        )
        shown = sorted(totals[:_LARGEST] + by_excess[:_WORST], key=lambda row: -(row["rmse"] or 0))
        maps.append(
            HeatMap(segment, len(values), {row["segment_value"]: values[row["segment_value"]] for row in shown})
        )
    return maps
