"""Checks that an experiment still divides the users as it did on earlier dates."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr

from recspark.check.evidence import Evidence
from recspark.check.findings import LOWEST_COVERAGE
from recspark.check.outcome import Outcome
from recspark.names import listing
from recspark.nights.history import Past
from recspark.nights.night import Night
from recspark.stats.arrays import Floats

SPLIT_DATES, SPLIT_P, SMALLEST_SPLIT_CHANGE = 7, 0.001, 0.005
SHRUNK_TO = 0.75  # of the arms' usual share of truth


def unassigned_users(evidence: Evidence) -> Iterator[Outcome]:
    """An arm's coverage counts only its own users, so it can't show that a scoring job lost whole users."""
    share, models = evidence.past.tonight.run["arms_match"], evidence.tables["models"]
    if share is None or share >= LOWEST_COVERAGE:
        return
    earlier = [known for night in evidence.past.comparable[-SPLIT_DATES:] if (known := night.run["arms_match"])]
    usual = float(np.median(earlier or [share]))
    message = f"{1 - share:.1%} of the ratings are by users whom no arm scored, and count in no arm's coverage"
    if share >= SHRUNK_TO * usual:
        yield Outcome("unassigned_users", "warn", None, f"{message}.", share, LOWEST_COVERAGE)
        return
    arms = [None, *models.loc[models["is_arm"], "model"]]
    is_gated = any(gate.metric == "coverage" and gate.model in arms for gate in evidence.config.gates)
    message += f"; it was {1 - usual:.1%} on earlier dates, so check the jobs that write the predictions."
    yield Outcome("arms_shrank", "fail" if is_gated else "warn", None, message, share, SHRUNK_TO * usual)


def changed_split(evidence: Evidence) -> Iterator[Outcome]:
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
    if found[0]["is_arm"] is None:  # format 1 didn't mark arms, but between them they scored each row once
        scored = sum(night.values(row["model"], "n")[night.slices.total] for row in found)
        if scored > 1.05 * night.run["n_truth"]:
            return None
    return np.array([row["n_users"] for row in found], float)
