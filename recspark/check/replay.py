"""Replays a config's gates on the published dates. It starts no Spark and writes nothing."""

import datetime as dt
import json
from collections.abc import Iterator
from dataclasses import dataclass

from recspark.check.evidence import Evidence
from recspark.check.outcome import Outcome
from recspark.check.verdict import deciding_checks
from recspark.config.job import Evaluation
from recspark.config.slicing import segment_name
from recspark.nights.history import MOST_DATES_SEARCHED, History
from recspark.nights.night import Night, published_nights
from recspark.publish.store import Store


@dataclass(frozen=True)
class Replay:
    date: dt.date
    failures: list[Outcome]
    caveats: list[str]  # where the date's tables can't answer for this config

    @property
    def status(self) -> str:
        return "fail" if self.failures else "pass"

    @property
    def failed(self) -> list[str]:
        return list(dict.fromkeys(failure.name for failure in self.failures))


def backtest(store: Store, config: Evaluation) -> Iterator[Replay]:
    earlier = list[Night]()  # newest first
    for night in published_nights(store, store.dates() or [store.latest()]):
        history = History.taken_from(earlier, night.date, night.definition, config.days_looked_back)
        replayable, caveats = _replayable(config, night)
        tables = {name: night.read(name, None).to_pandas() for name in ("metrics", "models", "comparisons")}
        checks = deciding_checks(Evidence(replayable, tables, history.before(night)))
        replay = Replay(night.date, [check for check in checks if check.status == "fail"], caveats)

        # Later dates must see this one as these gates would have left it.
        night.passed, night.notices = not replay.failures, list(map(vars, replay.failures))
        earlier = [night, *earlier[: max(len(history.nights), MOST_DATES_SEARCHED)]]
        yield replay


def _replayable(config: Evaluation, night: Night) -> tuple[Evaluation, list[str]]:
    """Without the gates that need what the config would compute and that date didn't. A misspelt name still fails."""
    segments = set(map(segment_name, config.segments)) - set(night.definition.segments)
    buckets = set(config.popularity.buckets) - set(json.loads(night.run["bucket_cutoffs"]))
    gates, caveats = [], []
    for gate in config.gates:
        if gate.segment in segments or gate.popularity_bucket in buckets:
            caveats.append(f"{gate.check_name} is left out, as its slices were not computed")
        elif gate.against == "baseline" and config.baseline not in (None, night.run["baseline"]):
            caveats.append(f"{gate.check_name} is left out, as the baseline was not {config.baseline}")
        else:
            gates.append(gate)
    return config.model_copy(update={"gates": gates}), caveats
