"""Checks that tonight is the same job as on earlier dates: the same models, baseline, population and split."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr

from recspark.check.evidence import Evidence
from recspark.check.outcome import Outcome
from recspark.names import listing
from recspark.nights.history import Past
from recspark.nights.night import Night
from recspark.stats.arrays import Floats
from recspark.stats.series import FEWEST_NIGHTS

SPLIT_DATES, SPLIT_P, SMALLEST_SPLIT_CHANGE = 7, 0.001, 0.005


def missing_models(evidence: Evidence) -> Iterator[Outcome]:
    config, past = evidence.config, evidence.past
    # A failure doesn't expire with the roster's memory.
    notices = past.nights[-1].notices if past.nights else []
    failing = {row["model"] for row in notices if (row["name"], row["status"]) == ("missing_model", "fail")}
    for model in sorted({*past.roster.missing, *failing} - {*past.tonight.models, *config.retired}):
        was_baseline = config.baseline is None and model == past.roster.usual_baseline
        is_gated = any(
            gate.model in (None, model) or (was_baseline and gate.against == "baseline") for gate in config.gates
        )
        message = (
            f"{model}{', the baseline,' if was_baseline else ''} has no predictions tonight, though it had on earlier "
            "dates; check the job that writes them, or list it under `retired`."
        )
        yield Outcome("missing_model", "fail" if is_gated else "warn", model, message)


def continuity_findings(evidence: Evidence) -> Iterator[Outcome]:
    past = evidence.past
    for old, new in past.roster.replaced.items():
        message = f"{new} is new and {old} is gone, so {new} is judged against the earlier dates of {old}."
        yield Outcome("replaced_model", "warn", new, message)
    if evidence.config.baseline is None and past.nights and past.nights[-1].run["baseline"] != evidence.baseline:
        message = (
            f"The baseline is {evidence.baseline} tonight, and was {past.nights[-1].run['baseline']} on "
            f"{past.nights[-1].date}; set `baseline` to choose it."
        )
        yield Outcome("baseline_changed", "warn", evidence.baseline, message)
    yield from _redefinition(past)
    yield from _split(evidence)


def _redefinition(past: Past) -> Iterator[Outcome]:
    """For as long as it leaves the alerts short of dates."""
    for night in reversed(past.nights[-FEWEST_NIGHTS:]):
        if mismatch := past.tonight.definition.mismatch(night.definition):
            message = (
                f"Since {night.date} the config changed {mismatch.what}, so gates, alerts and trends don't compare "
                f"{mismatch.affected} with dates like that one."
            )
            yield Outcome("not_comparable", "warn", None, message)
            return


def _split(evidence: Evidence) -> Iterator[Outcome]:
    """A split that moves by itself is the usual sign of a broken assignment."""
    past, models = evidence.past, evidence.tables["models"]
    arms = sorted(models.loc[models["is_arm"], "model"])
    nights = past.comparable[-SPLIT_DATES:] if arms else []
    earlier = np.array([users for night in nights if (users := _arm_users(past, night, arms)) is not None])
    if not earlier.size:
        return
    users = models.set_index("model").loc[arms, "n_users"].to_numpy(float)
    share, usual = users / users.sum(), np.median(earlier / earlier.sum(axis=1, keepdims=True), axis=0)
    error = np.sqrt(usual * (1 - usual) * (1 / users.sum() + np.pi / 2 / earlier.sum()))
    moved = np.abs(share - usual)
    if moved.max() >= SMALLEST_SPLIT_CHANGE and (2 * ndtr(-moved / error) * len(arms)).min() < SPLIT_P:
        shares = [f"{arm} {now:.1%} (was {then:.1%})" for arm, now, then in zip(arms, share, usual, strict=True)]
        message = (
            f"The experiment's split of users differs from earlier dates': {listing(shares)}; unless that was meant, "
            "the assignment or one arm's logging is broken, and the comparison with it."
        )
        yield Outcome("split_changed", "warn", None, message, float(moved.max()))


def _arm_users(past: Past, night: Night, arms: list[str]) -> Floats | None:
    """None unless they were all arms on that night too."""
    rows = {row["model"]: row for row in night.read("models", None).to_pylist()}
    found = [rows[name] for arm in arms if (name := past.name_on(night, arm)) in rows]
    if len(found) < len(arms) or not all(row["n_users"] and row["is_arm"] is not False for row in found):
        return None
    # Format 1 didn't mark arms, but between them they scored each row once.
    scored = sum(night.values(row["model"], "n")[night.slices.total] for row in found)
    if found[0]["is_arm"] is None and scored > 1.05 * night.run["n_truth"]:
        return None
    return np.array([row["n_users"] for row in found], float)
