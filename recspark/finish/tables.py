"""Assembles the measured tables from the collected state."""

import numpy as np
import pandas as pd

from recspark.aggregate.popularity import BUCKET
from recspark.aggregate.state import State
from recspark.align.limits import check_slices
from recspark.finish.comparisons import comparisons_table, paired_differences, unpaired_differences, with_item_margins
from recspark.finish.distribution import calibration_table, describe
from recspark.finish.metrics import metrics_table, slice_sums
from recspark.finish.ranking import Served, ranking
from recspark.finish.rollup import Slices, roll_up
from recspark.finish.weak_slices import weak_slices
from recspark.names import ALL, COLD
from recspark.result import overall


@np.errstate(all="ignore")  # undefined values come out as NaN or infinity, and are published as null
def finish(state: State) -> dict[str, pd.DataFrame]:
    buckets = [*state.bucket_cutoffs, COLD]
    names = dict(enumerate(state.blocks.models))
    histogram = state.histogram.assign(model=state.histogram["model"].map(names))
    tables, standings = _sliced_tables(state, buckets)
    tables["models"] = _models_table(state, histogram, overall(tables["metrics"]).set_index("model"), standings)
    tables["calibration"] = calibration_table(histogram, state.prediction_bins, state.ratings.centre)
    if (worst := state.worst) is not None:
        worst = worst.assign(model=worst["model"].map(names), popularity_bucket=[buckets[b] for b in worst[BUCKET]])
        tables["worst_errors"] = worst.sort_values(["model", "rank"])
    return tables


def _sliced_tables(state: State, buckets: list[str]) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """The tables that have a row per slice, and the models' ranking."""
    baseline = state.blocks.models[0]
    sums, differences, weak, served = [], [], [], {}
    for block, cells in (group for part in state.cells for group in part.groupby("block")):
        sets = roll_up(cells.reset_index(drop=True), state.cuboids, buckets, state.is_weighted)
        _check_limit(sets)
        weight, offsets = (sets[0].overall_by_fold(name, 0).sum() for name in ("all_weight", "all_offset"))
        for seat in (seat for seat in state.blocks if seat.block == block):
            weak.append(weak_slices(sets, seat.slot).assign(model=seat.model))
            if sets[0].overall_by_fold("weight", seat.slot).any():
                served[seat.model] = Served.of(sets[0], seat.slot, offsets / weight)
            compare = unpaired_differences if state.experiment.separates(seat.model, baseline) else paired_differences
            for slices in sets:
                sums.append(slice_sums(slices, seat.slot, state.ratings.centre).assign(model=seat.model))
                if seat.slot:
                    differences.append(compare(slices, seat.slot).assign(model=seat.model))
    tables = {"metrics": metrics_table(_in_order(sums)), "weak_slices": pd.concat(weak).sort_values(["model", "rank"])}
    if differences:
        comparisons = comparisons_table(_in_order(differences), baseline)
        tables["comparisons"] = with_item_margins(comparisons, state.per_model["item_error"])
    return tables, ranking(served)


def _check_limit(sets: list[Slices]) -> None:
    published = pd.concat([slices.labels[slices.labels["is_published"]] for slices in sets])
    values = published.loc[published["popularity_bucket"] == ALL, "segment"].value_counts()
    check_slices({str(segment): count for segment, count in values.items()}, len(published))


def _in_order(parts: list[pd.DataFrame]) -> pd.DataFrame:
    rows = pd.concat(parts).assign(is_segment=lambda rows: rows["segment"] != ALL)
    return rows.sort_values(["model", "is_segment", "segment", "segment_value", "bucket_position"], ignore_index=True)


def _models_table(state: State, histogram: pd.DataFrame, totals: pd.DataFrame, standings: pd.DataFrame) -> pd.DataFrame:
    described = {model: describe(rows) for model, rows in histogram.groupby("model")}
    models = state.per_model.join(pd.DataFrame.from_dict(described, orient="index")).join(standings)
    models["tied_with_best"] = models["tied_with_best"].eq(True)
    models["is_arm"] = models.index.isin(state.experiment.arms)
    models["n_out_of_scale"] = models["n_out_of_scale"].fillna(0)
    models["n_unmatched"] = models["keys"] - totals["n"]
    models["rating_std"] = np.sqrt(totals["rating_variance"])
    return models.reset_index(names="model").sort_values(["rank", "model"])
