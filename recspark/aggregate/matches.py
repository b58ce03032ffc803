"""How much of truth the other sources know."""

import pandas as pd

from recspark.aggregate.cube import IN_AN_ARM
from recspark.align.lookups import Lookup, no_match
from recspark.bind.inputs import Inputs


def matched_shares(inputs: Inputs, lookups: list[Lookup], cells: pd.DataFrame) -> dict[str, float]:
    """The share of truth's rows by source of labels, and in `arms`. No row at all would look like a result."""
    # The cuboid with the fewest rows counts each once: others repeat a row for each element of an array.
    counts = cells.columns.intersection(["all_n", IN_AN_ARM, *(lookup.marker for lookup in lookups)])
    sums = cells[cells["block"] == 0].groupby("cuboid")[counts].sum()
    rows = sums.loc[sums["all_n"].idxmin()]
    shares = {"arms": float(rows[IN_AN_ARM] / rows["all_n"])} if IN_AN_ARM in rows else {}
    for lookup in lookups:
        # Holding out whole users is a common split, so history need not know any of them.
        if lookup.source is inputs.history and lookup.keys == ["user_id"]:
            continue
        if not rows[lookup.marker]:
            raise no_match(inputs.truth, [lookup.source], {key: inputs.keys[key] for key in lookup.keys})
        shares[lookup.source.name] = float(rows[lookup.marker] / rows["all_n"])
    return shares
