"""Reserved labels, the rule by which a name finds its column, and names in sentences."""

import re
from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import Any

ALL = "all"
MISSING = "(missing)"
COLD = "cold"
USER_ACTIVITY = "user_activity"
# The findings that tell of something that happened, where the others tell how things stand.
ALERTS = {"regression", "drift", "traffic_shift", "missing_model", "baseline_changed", "split_changed", "arms_shrank"}


def simplified(name: str) -> str:
    """`userId`, ` User ID` and `user_id` all simplify to the same text."""
    return re.sub(r"[\s_]+", "", name).casefold()


def cross_label(parts: list[str]) -> str:
    """Join with `/`, escaped so that different parts never give the same label."""
    if len(parts) == 1:
        return parts[0]
    return "/".join(part.replace("\\", "\\\\").replace("/", "\\/") for part in parts)


def user_segments(config: Mapping[str, Any]) -> set[str]:
    """The segments whose values are user ids, or have one as a part. `config` is a config as plain data."""
    sources = [config.get(name) or {} for name in ("truth", "users")]
    columns = {simplified(source.get("columns", {}).get("user_id", "user_id")) for source in sources} | {"userid"}
    segments = config.get("segments", [])
    parts = [part for segment in segments for part in segment]
    ids = {part["name"] for part in parts if simplified(part.get("expr") or part["name"]) in columns}
    # The search for weak slices also tries each part alone, and every pair.
    names = {part["name"] for part in parts}
    searched = [*([name] for name in names), *map(list, permutations(names, 2))]
    crosses = [*searched, *([part["name"] for part in segment] for segment in segments)]
    return {cross_label(cross) for cross in crosses if ids & set(cross)}


def describe_slice(segment: str, value: str, bucket: str) -> str:
    parts = [f"{segment} = {value}"] if segment != ALL else []
    parts += [f"{bucket} items"] if bucket != ALL else []
    return ", ".join(parts) or "all rows"


def listing(names: Sequence[str], most: int = 5) -> str:
    """As in a sentence: "a, b and c", or "a, b and 7 more"."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most + 1 else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
