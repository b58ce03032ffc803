import numpy as np
import pandas as pd

from tests import data


def test_skipping_hard_rows_buys_no_rank_and_no_verdict(evaluate):
    rng = np.random.default_rng(0)
    truth = data.ratings(rng)
    error = rng.normal(0, 0.8, len(truth))
    models = [
        data.predict(truth, "honest", error),
        data.predict(truth, "a_skipper", error)[abs(error) < 1],
        data.predict(truth, "a_sly_skipper", error)[abs(error) < np.quantile(abs(error), 0.998)],
        data.predict(truth, "better_with_gaps", error / 2).sample(frac=0.97, random_state=0),
        data.predict(truth, "poor", error * 3),
    ]
    result = evaluate(truth, pd.concat(models), baseline="honest")
    assert list(result.models["model"]) == ["better_with_gaps", "honest", "a_sly_skipper", "a_skipper", "poor"]
    assert set(result.comparisons.query("model == 'a_skipper'")["verdict"]) == {"inconclusive"}


def test_skipping_a_heavy_row_buys_no_rank(evaluate):
    rng = np.random.default_rng(0)
    truth = data.ratings(rng, rows=200).assign(w=1.0)
    error = rng.normal(0, 0.7, len(truth))
    truth.loc[0, "w"], error[0] = 200, 1.5
    predictions = pd.concat([data.predict(truth, "whole", error), data.predict(truth, "skipper", 1.2 * error)[1:]])
    result = evaluate({"data": truth, "columns": {"weight": "w"}}, predictions)
    assert list(result.models["model"]) == ["whole", "skipper"]
