"""Checks that tonight is the same job as on earlier dates: the same models, baseline and population."""

from collections.abc import Iterator

from recspark.check.evidence import Evidence
from recspark.check.outcome import Outcome
from recspark.nights.history import Past
from recspark.stats.series import FEWEST_NIGHTS


def missing_models(evidence: Evidence) -> Iterator[Outcome]:
    config, past = evidence.config, evidence.past
    # A failure doesn't expire with the roster's memory.
    notices = past.nights[-1].notices if past.nights else []
    failing = {row["model"] for row in notices if (row["name"], row["status"]) == ("missing_model", "fail")}
    for model in sorted({*past.roster.missing, *failing} - {*past.tonight.models, *config.retired}):
        was_baseline = config.baseline is None and model == past.roster.usual_baseline
        # Once the roster has forgotten it, only last night's failure tells that it may have been.
        was_needed = was_baseline or (config.baseline is None and model not in past.roster.missing)
        is_gated = any(
            gate.model in (None, model) or (was_needed and gate.against == "baseline") for gate in config.gates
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


def _redefinition(past: Past) -> Iterator[Outcome]:
    """For as long as it leaves the alerts short of dates."""
    for night in reversed(past.nights[-FEWEST_NIGHTS:]):
        if mismatch := past.tonight.definition.mismatch(night.definition):
            message = (
                f"The config changed {mismatch.what} after {night.date}, so gates, alerts and trends don't compare "
                f"{mismatch.affected} across that change."
            )
            yield Outcome("not_comparable", "warn", None, message, is_new=night is past.nights[-1])
            return
