"""Picks out, among the slices that got worse, the few that account for the others."""

import numpy as np

from recspark.changes.measure import Change
from recspark.stats.arrays import Floats

MOST_CAUSES = 5
_OWN_PART = 0.6  # of its rise, that a slice must keep once the causes before it are taken out


@np.errstate(all="ignore")
def causes(change: Change) -> list[int]:
    """Positions of slices, the main cause first. A broken device lifts every country too, and only it is named."""
    slices, share = change.slices, np.nan_to_num(change.now.share)
    is_open = change.is_alarming.copy()
    rise = np.nan_to_num((1 + change.rise / change.expected_rmse) ** 2 - 1)  # of the MSE, as a share of it
    left, found = rise, list[int]()
    while is_open.any() and len(found) < MOST_CAUSES:
        # The slice whose rise alone fits all the rows best, by least squares.
        cause = int(np.argmax(np.where(is_open, np.sqrt(share) * left, -np.inf)))
        whole = int(slices.parent[cause])
        buckets = slices.has_bucket & (slices.parent == whole)
        if is_open[whole] and (is_open & buckets).sum() > 1:  # "TVs", not "head items on TVs" and "tail items on TVs"
            cause = whole
        found.append(cause)
        left = left - _overlap(change, cause) * left[cause]
        is_open &= (left > _OWN_PART * rise) & ~(buckets & (cause == whole))
        is_open[cause] = False
    return found


def _overlap(change: Change, cause: int) -> Floats:
    """The share of each slice's rows that lie in `cause`, taking different segments to be independent."""
    slices, share = change.slices, np.nan_to_num(change.now.share)
    segment, value, bucket = slices.key(cause)
    overlap = np.ones(len(slices))
    if slices.has_segment[cause]:
        overlap *= np.where(slices.segment == segment, slices.value == value, share[slices.parent[cause]])
    if slices.has_bucket[cause]:
        overlap *= np.where(slices.has_bucket, slices.bucket == bucket, share[cause] / share[slices.parent[cause]])
    return overlap
