"""Runs the Spark side of an evaluation, from open inputs to collected state."""

import datetime as dt
from collections.abc import Callable, Collection
from dataclasses import dataclass

import pandas as pd

from recspark.aggregate import cube, entities, groupings
from recspark.aggregate.histogram import PredictionBins, histogram
from recspark.aggregate.matches import matched_shares
from recspark.aggregate.overfit import overlap_with_history
from recspark.aggregate.overlap import overlap_by_counts, overlap_by_time
from recspark.aggregate.popularity import ACTIVITY, Buckets, item_buckets, user_buckets
from recspark.aggregate.slice_count import refuse_too_many_slices
from recspark.aggregate.worst import worst_errors
from recspark.align.arms import Experiment, find_experiment, with_owners
from recspark.align.blocks import Blocks
from recspark.align.duplicates import resolve_duplicates
from recspark.align.lookups import entity_lookups, no_match, truth_lookups
from recspark.align.pivot import TRUTH, Aligned, pivot, stacked_sources
from recspark.align.survey import Ratings, survey_labels, survey_models, survey_ratings
from recspark.bind.inputs import Inputs
from recspark.config.job import Evaluation
from recspark.engine.workspace import Workspace, together
from recspark.errors import RunError
from recspark.progress import Progress


@dataclass(frozen=True)
class State:
    """All that the driver knows of the data. Its size follows the slices and the models, never the rows."""

    blocks: Blocks
    experiment: Experiment
    ratings: Ratings
    is_weighted: bool
    truth_counts: dict[str, float | None]
    per_model: pd.DataFrame
    cuboids: list[groupings.Cuboid]
    cells: list[pd.DataFrame]
    prediction_bins: PredictionBins
    histogram: pd.DataFrame
    worst: pd.DataFrame | None
    bucket_cutoffs: dict[str, float | None]
    activity_cutoffs: dict[str, float | None] | None


def gather(
    workspace: Workspace,
    inputs: Inputs,
    config: Evaluation,
    date: dt.date,
    default_baseline: Callable[[Collection[str]], str],
    progress: Progress,
) -> State:
    progress("Checking the inputs")
    history = inputs.history
    by_activity = next((d.column for d in inputs.dimensions if d.source == "history"), None)
    ratings, model_rows, distinct, popularity, activity = together(
        lambda: survey_ratings(inputs.truth),
        lambda: survey_models(inputs.predictions),
        lambda: survey_labels(inputs),
        lambda: history and item_buckets(workspace, history, history.frame, config.popularity),
        lambda: history and by_activity and user_buckets(workspace, history, by_activity),
    )
    blocks = Blocks.of(list(model_rows), config.baseline or default_baseline(model_rows))
    input_rows = ratings.rows + sum(model_rows.values())
    partitions = workspace.size_for(input_rows)
    lookups = entity_lookups(inputs, distinct) + ([activity.lookup] if activity else [])
    sizes = {column: found.values + 1 for column, found in distinct.items()}  # one more for (missing)
    sizes |= {by_activity: len(ACTIVITY.buckets) + 1} if by_activity else {}
    refuse_too_many_slices(inputs, config.segments, lookups, sizes)

    progress(f"Joining {ratings.rows:,} ratings with {input_rows - ratings.rows:,} predictions")
    aligned, by_user, duplicates = _align(workspace, inputs, config, blocks, partitions)
    n_truth = int(by_user["n_truth"].iloc[0])
    experiment = find_experiment(aligned, blocks.per_model(by_user)["reach"].to_dict(), int(by_user["raters"].iloc[0]))
    popularity = popularity or _popularity_in_truth(workspace, inputs, config, aligned)
    lookups += [popularity.lookup, *truth_lookups(inputs, bool(duplicates.get(TRUTH)))]

    progress("Aggregating errors")
    cuboids = groupings.plan(config.segments, inputs.dimensions, sizes, len(config.popularity.buckets) + 1)
    bins = PredictionBins.spanning(*config.rating_scale or (ratings.low, ratings.high))

    def distribution() -> tuple[pd.DataFrame, pd.DataFrame | None]:
        counts = histogram(aligned, ratings, bins, config.rating_scale)
        wanted = config.worst_errors
        return counts, worst_errors(aligned, popularity.lookup, counts, wanted) if wanted else None

    cells, (counts, worst), by_item, overlap = together(
        lambda: list(cube.cells(with_owners(aligned, inputs, experiment), lookups, cuboids, ratings.centre, n_truth)),
        distribution,
        lambda: entities.per_item(aligned),
        lambda: overlap_with_history(aligned, history) if history and config.overfit_check else None,
    )
    matches = matched_shares(inputs, lookups, cells[0])
    leaked = None
    if history and popularity.latest is not None:
        leaked = overlap_by_time(inputs.truth, ratings, popularity.latest, date)
    if not leaked and matches.get("history") == 1:
        leaked = overlap_by_counts(aligned, popularity) or leaked

    per_model = pd.concat([blocks.per_model(part) for part in (by_user, by_item, overlap) if part is not None], axis=1)
    if overlap is None:
        per_model["train_rmse"] = None
    per_model["n_predictions"] = pd.Series(model_rows)
    per_model["n_duplicates"] = [duplicates.get(position, 0) for position in range(len(blocks.models))]
    per_model["n_invalid"] = per_model["n_predictions"] - per_model["keys"] - per_model["n_duplicates"]
    n_truth_invalid = ratings.rows - n_truth - duplicates.get(TRUTH, 0)
    if n_truth_invalid < 0 or per_model["n_invalid"].min() < 0:
        raise RunError("A source changed while it was being read. Run again once it is complete.")
    truth_counts = {
        "n_truth": n_truth,
        "n_truth_invalid": n_truth_invalid,
        "n_truth_duplicates": duplicates.get(TRUTH, 0),
        "n_truth_in_history": None if overlap is None else int(overlap["n_truth_in_history"].iloc[0]),
        "history_match": matches.get("history"),
        "users_match": matches.get("users"),
        "items_match": matches.get("items"),
        "arms_match": matches.get("arms"),
        "history_overlap": leaked,
    }
    cutoffs = popularity.cutoffs, activity.cutoffs if activity else None
    return State(
        blocks,
        experiment,
        ratings,
        inputs.is_weighted,
        truth_counts,
        per_model,
        cuboids,
        cells,
        bins,
        counts,
        worst,
        *cutoffs,
    )


def _align(
    workspace: Workspace, inputs: Inputs, config: Evaluation, blocks: Blocks, partitions: int
) -> tuple[Aligned, pd.DataFrame, dict[int, int]]:
    """The aligned rows, their per-user pass, and the duplicates per model position."""
    rows = workspace.keep(pivot(stacked_sources(inputs, blocks), inputs, blocks, partitions))
    aligned = Aligned(rows, blocks, partitions, inputs.is_weighted, config.rating_scale if config.clip else None)
    by_user, duplicates = entities.per_user(aligned), dict[int, int]()
    if by_user["contested"].any():
        aligned, duplicates = resolve_duplicates(workspace, inputs, aligned)
        by_user = entities.per_user(aligned)
    if not by_user.filter(like="n_users").to_numpy().any():
        raise no_match(inputs.truth, inputs.predictions, inputs.keys)
    return aligned, by_user, duplicates


def _popularity_in_truth(workspace: Workspace, inputs: Inputs, config: Evaluation, aligned: Aligned) -> Buckets:
    rows = aligned.rows.where("block = 0 AND rating IS NOT NULL")
    interactions = rows.selectExpr("item_id", "1 AS weight", "cast(NULL AS string) AS problem")
    return item_buckets(workspace, inputs.truth, interactions, config.popularity)
