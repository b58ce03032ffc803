"""The job from night to night, on variations of one measured result, so that no night needs Spark."""

import datetime as dt
import json
import uuid

from recspark.config.definition import Definition
from recspark.config.job import Job
from recspark.config.load import parse
from recspark.evaluation import judged
from recspark.nights.history import History
from recspark.publish.writer import publish
from tests import data


class Nightly:
    def __init__(self, store, result):
        self.store, self.result, self.date = store, result, data.DATE
        self.config = json.loads(result.runs["config"].item()) | {"output": store.root.uri}
        del self.config["baseline"]

    def __call__(self, nights=1, models=None, scale=1.0, rows=1, days=1, **config):
        """Judges and publishes the next nights, and returns the last. `models` maps names to the result's models."""
        for _ in range(nights):
            self.date += dt.timedelta(days)
            result = self._judged(parse(Job, self.config | config), models or {"als": "als"}, scale, rows)
            publish(self.store, self.date, result)
        return result

    def _judged(self, job, models, scale, rows):
        names = {measured: name for name, measured in models.items()}
        tables = {
            name: table[table["model"].isin(names)].assign(model=lambda kept: kept["model"].map(names))
            for name, table in vars(self.result).items()
            if "model" in table
        }
        metrics = tables["metrics"]
        tables["metrics"] = data.scaled(metrics, scale(metrics) if callable(scale) else scale, rows)
        history = History.read(self.store, self.date, Definition.of(job.as_stored, self.date), job.days_looked_back)
        baseline = job.baseline or history.default_baseline(models)
        compared = tables["comparisons"].assign(baseline=baseline)
        tables["comparisons"] = compared[compared["model"] != baseline]

        run_id = uuid.uuid4().hex
        run = self.result.runs.iloc[0].to_dict() | dict.fromkeys(
            ["n_truth_in_history", "history_overlap", "arms_match"]
        )
        run |= {"run_id": run_id, "config": json.dumps(job.as_stored), "baseline": baseline}
        return judged(
            {name: table.assign(run_id=run_id) for name, table in tables.items()}, run, job, self.date, history
        )


def checks(result, name):
    return result.checks[result.checks["name"] == name]


def statuses(result, name):
    return checks(result, name).set_index("model")["status"].to_dict()
