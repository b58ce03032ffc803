"""All the checks of a date, with the news first."""

from dataclasses import replace

from recspark.check.alerts import alerts
from recspark.check.continuity import continuity_findings, missing_models
from recspark.check.evidence import Evidence
from recspark.check.experiment import changed_split, unassigned_users
from recspark.check.findings import model_findings
from recspark.check.gates import apply_gates
from recspark.check.inputs import input_findings, similar_values
from recspark.check.outcome import Outcome
from recspark.check.standings import standing_findings
from recspark.names import ALERTS
from recspark.nights.history import Past
from recspark.tables import SLICE

NEWS_DATES = 7  # a finding that hovers at its threshold is not news each time that it returns
_SEVERITY = ["fail", "warn", "skip", "pass"]


def deciding_checks(evidence: Evidence) -> list[Outcome]:
    """Among them, every check that can fail a date."""
    findings = model_findings(evidence.tables["metrics"], evidence.tables["models"], evidence.past.tonight.run)
    return [*missing_models(evidence), *unassigned_users(evidence), *apply_gates(evidence), *findings]


def all_checks(evidence: Evidence) -> list[Outcome]:
    tables, past = evidence.tables, evidence.past
    outcomes = [
        *alerts(evidence.changes),
        *continuity_findings(evidence),
        *changed_split(evidence),
        *input_findings(past.tonight.run),
        *similar_values(tables["metrics"], past.tonight.run),
        *deciding_checks(evidence),
        *standing_findings(tables["metrics"], tables["models"], tables["comparisons"]),
    ]
    return sorted(_with_news(outcomes, past), key=lambda outcome: (_SEVERITY.index(outcome.status), not outcome.is_new))


def _with_news(outcomes: list[Outcome], past: Past) -> list[Outcome]:
    fresh = {at for at, outcome in enumerate(outcomes) if outcome.status in ("fail", "warn") and outcome.is_new is None}
    notices = set(fresh)
    for age, night in enumerate(reversed(past.nights[-NEWS_DATES:])):
        if not fresh:
            break
        seen = {tuple(row[column] for column in ("name", "status", "model", *SLICE)) for row in night.notices}
        for at in list(fresh):
            outcome = outcomes[at]
            model = past.name_on(night, outcome.model) if outcome.model in past.tonight.models else outcome.model
            key = outcome.name, outcome.status, model, outcome.segment, outcome.segment_value, outcome.popularity_bucket
            is_event = outcome.status == "fail" or outcome.name in ALERTS  # news again after one night without it
            if key in seen and not (is_event and age):
                fresh.remove(at)
    return [replace(outcome, is_new=at in fresh) if at in notices else outcome for at, outcome in enumerate(outcomes)]
