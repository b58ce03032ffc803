"""Finds the arms of an experiment: models that share no users, or next to none."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.align.pivot import NO_ARM, Aligned, position_of
from recspark.bind.inputs import Inputs
from recspark.read.table import stack

MOST_SHARED = 0.05  # of the smaller model's users: in a real experiment, a few switch arms
# A model that broke and scored a handful of users is no arm, unless all of truth is a handful.
_FEWEST_USERS, _SMALLEST_SHARE = 10, 0.1


@dataclass(frozen=True)
class Experiment:
    """The pairs of models that have different users. There are none on an ordinary night."""

    pairs: frozenset[frozenset[str]] = frozenset()

    @property
    def arms(self) -> set[str]:
        return {model for pair in self.pairs for model in pair}

    def separates(self, one: str, other: str) -> bool:
        return frozenset([one, other]) in self.pairs


def find_experiment(aligned: Aligned, reach: Mapping[str, int], users: int) -> Experiment:
    """Of truth's `users`, a model's `reach` is how many it made a valid prediction for."""
    models = aligned.blocks.models
    large = [model for model in models if reach[model] >= min(_FEWEST_USERS, _SMALLEST_SHARE * users)]
    allowed = {(a, b): MOST_SHARED * min(reach[a], reach[b]) for a, b in combinations(large, 2)}
    # Most nights end here: two models that each reach most users must share many.
    candidates = [(a, b) for (a, b), most in allowed.items() if reach[a] + reach[b] - users <= most]
    if not candidates:
        return Experiment()

    raters = aligned.rows.where("block = 0 AND rating IS NOT NULL").select("user_id")
    scored = _scored_users(aligned, {model for pair in candidates for model in pair})
    groups = _models_by_user(scored.join(raters, "user_id", "left_semi"), "models").groupBy("models").count()
    pairs = groups.withColumn("a", F.explode("models")).withColumn("b", F.explode("models")).where("a < b")
    shared = {(models[a], models[b]): count for a, b, count in pairs.groupBy("a", "b").sum("count").collect()}
    return Experiment(frozenset(frozenset(pair) for pair in candidates if shared.get(pair, 0) <= allowed[pair]))


def with_owners(aligned: Aligned, inputs: Inputs, experiment: Experiment) -> Aligned:
    """Adds `owners`: the positions of the models whose coverage and rank the row counts for."""
    if not experiment.arms:
        return aligned
    models = aligned.blocks.models
    predictions = stack([source.frame.select("user_id", "model", "value") for source in inputs.predictions])
    failed = predictions.where(F.col("value").isNull() & F.col("model").isin(*experiment.arms))
    scored_by = _models_by_user(_scored_users(aligned, experiment.arms), "scored_by")
    failed_by = _models_by_user(failed.select("user_id", position_of(models).alias("model")), "failed_by")

    # A user for whom one arm gave only NaNs is that arm's, or skipping hard users would cost an arm nothing.
    arms = F.expr(f"coalesce(scored_by, if(size(failed_by) = 1, failed_by, NULL), array({NO_ARM}))")
    others = [F.lit(position) for position, model in enumerate(models) if model not in experiment.arms]
    rows = aligned.rows.join(scored_by, "user_id", "left").join(failed_by, "user_id", "left")
    rows = rows.withColumn("owners", F.concat(arms, F.array(*others)) if others else arms)
    return replace(aligned, rows=rows.drop("scored_by", "failed_by"), has_owners=True)


def _scored_users(aligned: Aligned, models: set[str]) -> DataFrame:
    positions = [position for position, model in enumerate(aligned.blocks.models) if model in models]
    return aligned.by_model(aligned.rows, "user_id").where(F.col("model").isin(positions))


def _models_by_user(rows: DataFrame, name: str) -> DataFrame:
    return rows.groupBy("user_id").agg(F.sort_array(F.collect_set(F.col("model").cast("int"))).alias(name))
