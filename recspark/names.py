"""Reserved labels, and the rule by which a name finds its column."""

import re

ALL = "all"
MISSING = "(missing)"
COLD = "cold"
USER_ACTIVITY = "user_activity"


def simplified(name: str) -> str:
    """`userId`, ` User ID` and `user_id` all simplify to the same text."""
    return re.sub(r"[\s_]+", "", name).casefold()


def cross_label(parts: list[str]) -> str:
    """Join with `/`, escaped so that different parts never give the same label."""
    if len(parts) == 1:
        return parts[0]
    return "/".join(part.replace("\\", "\\\\").replace("/", "\\/") for part in parts)


def names_users(segment: str) -> bool:
    """Whether the values of this segment, or of one part of this cross, are user ids."""
    return "userid" in map(simplified, segment.split("/"))


def describe_slice(segment: str, value: str, bucket: str) -> str:
    parts = [f"{segment} = {value}"] if segment != ALL else []
    parts += [f"{bucket} items"] if bucket != ALL else []
    return ", ".join(parts) or "all rows"
