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

# What public data sets and recommender libraries call each role, beside its own name.
USUAL_NAMES = {
    "user_id": ["uid", "user", "user.id", "user_id:token", "customer_id", "reviewer_id"],
    "item_id": [
        "iid",
        "item",
        "item.id",
        "item_id:token",
        "movie_id",
        "movie",
        "product_id",
        "book_id",
        "isbn",
        "asin",
    ],
    "rating": ["r_ui", "rating:float", "book_rating", "stars", "overall"],
    "prediction": ["est", "pred", "predicted", "predicted_rating"],
}
# What follows an id that is only tested, or put into one of a few groups, as by an experiment's `user_id % 2`.
_TESTED = r"[\s)]*(?:[<>=!]|%\s*\d{1,3}\b|(?:is|not|in|r?like|between)\b)"
_IN_A_MODULUS = r"\bp?mod\s*\((?:[^(),]|\((?:[^()]|\([^()]*\))*\))*,\s*\d{1,3}\s*\)"


def simplified(name: str) -> str:
    """`userId`, ` User ID`, `User-ID` and `user_id` all simplify to the same text."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def cross_label(parts: list[str]) -> str:
    """Join with `/`, escaped so that different parts never give the same label."""
    if len(parts) == 1:
        return parts[0]
    return "/".join(part.replace("\\", "\\\\").replace("/", "\\/") for part in parts)


def user_segments(config: Mapping[str, Any]) -> set[str]:
    """The segments whose values are user ids, or have one as a part. `config` is a config as plain data."""
    mappings = [section.get("columns", {}) for section in (config, config.get("truth", {}), config.get("users") or {})]
    mapped = [mapping["user_id"] for mapping in mappings if "user_id" in mapping]
    columns = set(map(simplified, ["user_id", *USUAL_NAMES["user_id"], *mapped]))
    segments = config.get("segments", [])
    parts = [part for segment in segments for part in segment]
    ids = {part["name"] for part in parts if not part.get("bins") and _shows(part.get("expr") or part["name"], columns)}
    # The search for weak slices also tries each part alone, and every pair.
    names = {part["name"] for part in parts}
    searched = [*([name] for name in names), *map(list, permutations(names, 2))]
    crosses = [*searched, *([part["name"] for part in segment] for segment in segments)]
    return {cross_label(cross) for cross in crosses if ids & set(cross)}


def _shows(expr: str, columns: set[str]) -> bool:
    """Whether the expression's values may spell out one of the columns."""
    code = re.sub(f"(?i)'[^']*'|{_IN_A_MODULUS}", "", expr)
    mentions = re.finditer(rf"(?i)(?:`(?P<quoted>[^`]*)`|(?P<word>[\w.]+))(?P<test>{_TESTED})?", code)
    shown = {simplified(found["quoted"] or found["word"] or "") for found in mentions if not found["test"]}
    return bool(columns & {*shown, simplified(expr)})


def describe_slice(segment: str, value: str, bucket: str) -> str:
    parts = [f"{segment} = {value}"] if segment != ALL else []
    parts += [f"{bucket} items"] if bucket != ALL else []
    return ", ".join(parts) or "all rows"


def describe_usual_names(taken: Mapping[str, Mapping[str, str]]) -> list[str]:
    """A sentence per source whose roles found their columns by usual names."""
    return [
        f"{source}: took {listing([f'{column} as {role}' for role, column in columns.items()])}."
        for source, columns in taken.items()
    ]


def listing(names: Sequence[str], most: int = 5) -> str:
    """As in a sentence: "a, b and c", or "a, b and 7 more"."""
    shown = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most + 1 else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
