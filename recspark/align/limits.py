"""The sizes past which a run is refused."""

from collections.abc import Mapping

from recspark.errors import InputError

MAX_MODELS = 256
MAX_SLICES = 100_000


def check_slices(values: Mapping[str, int], slices: int) -> None:
    """`values` counts each segment's values; `slices` is how many slices they are known to make."""
    if slices > MAX_SLICES:
        widest = max(values, key=values.__getitem__)
        raise InputError(
            f"segments: {widest!r} has {values[widest]:,} values, which makes at least {slices:,} slices; "
            f"the limit is {MAX_SLICES:,}. Drop the segment, or group its values with `bins` or `expr`."
        )
