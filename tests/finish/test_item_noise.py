"""Equal models whose errors vary by item. A verdict speaks of these items, and a finding says when that matters."""

import numpy as np
import pandas as pd
import pytest

from recspark.finish.comparisons import comparisons_table, paired_differences
from recspark.finish.weak_slices import weak_slices
from tests import data
from tests.data import PAIR
from tests.finish import simulation

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ITEMS, ITEM_SPREAD = 400, 0.35


@pytest.mark.slow
def test_a_lead_that_other_items_would_undo_gets_a_finding(evaluate):
    rng = np.random.default_rng(0)
    truth = data.ratings(rng, users=3_000, items=ITEMS, rows=30_000)
    noise = rng.normal(0, 0.8, len(truth))
    errors = {f"m{k}": noise + rng.normal(0, ITEM_SPREAD, ITEMS)[truth["item_id"]] for k in range(6)}
    errors["really_better"] = 0.7 * errors["m0"]
    result = evaluate(truth, pd.concat([data.predict(truth, *model) for model in errors.items()]))

    compared = result.comparisons.query("popularity_bucket == 'all'").set_index("model")
    decided = set(compared.query("verdict != 'inconclusive'").index)
    assert set(result.checks.query("name == 'item_noise'")["model"]) == decided - {"really_better"} != set()

    per_item = truth[PAIR].assign(n=1, own=errors["m1"] ** 2, baseline=errors["m0"] ** 2).groupby("item_id").sum()
    draws = rng.multinomial(len(per_item), np.full(len(per_item), 1 / len(per_item)), 2_000)
    n, own, baseline = (draws @ per_item[column].to_numpy() for column in ("n", "own", "baseline"))
    bootstrap = np.std(np.sqrt(own / n) - np.sqrt(baseline / n))
    assert compared.loc["m1", "item_margin"] == pytest.approx(1.96 * bootstrap, rel=0.15)


@pytest.mark.simulation
def test_verdicts_and_weak_slices_are_true_of_these_items():
    rng, verdicts, weak = np.random.default_rng(1), [], []
    bucket = np.digitize(np.arange(ITEMS), [12, 150])
    for _ in range(300):
        rows = simulation.rows(rng, 660)
        item = data.popular_items(rng, ITEMS, len(rows))
        rows["bucket"], shared = bucket[item], simulation.errors(rng, rows)
        own, baseline = rng.normal(0, ITEM_SPREAD, (2, ITEMS))
        sets = simulation.slices(rows, shared + own[item], shared + baseline[item])

        def expected(effect, name, inside=True):
            """What the items add to the MSE in a bucket, or outside it, over all the users there could be."""
            chosen = (bucket == ["head", "torso", "tail"].index(name)) == inside if name != "all" else bucket >= 0
            return np.average(effect[chosen] ** 2, weights=1 / np.arange(3, ITEMS + 3)[chosen])

        for row in comparisons_table(paired_differences(sets[0], 1).assign(model="m"), "b").itertuples():
            is_worse = expected(own, row.popularity_bucket) > expected(baseline, row.popularity_bucket)
            verdicts.append(np.nan if row.verdict == "inconclusive" else is_worse == (row.verdict == "worse"))
        for name in weak_slices(sets, 1)["popularity_bucket"]:
            weak.append(name != "all" and expected(own, name) > expected(own, name, inside=False))
    decided = np.isfinite(verdicts)
    print(f"{decided.mean():.1%} of slices get a verdict, and {np.nanmean(verdicts):.1%} of those are true")
    print(f"{len(weak)} weak slices in 300 models, of which {sum(weak)} are true")
    assert np.nanmean(verdicts) >= 0.95
    assert len(weak) - sum(weak) <= 0.01 * 300
