"""Numbers as people read them."""

from math import isnan

NOTHING = "-"


def number(value: float | None, sign: str = "") -> str:
    if value is None or isnan(value):
        return NOTHING
    return f"{value:{sign}.3f}" if value == 0 or 1e-3 <= abs(value) < 1e6 else f"{value:{sign}.1e}"


def percent(value: float | None) -> str:
    if value is None or isnan(value):
        return NOTHING
    return f"{min(value, 0.999) if value < 1 else value:.1%}"  # nearly all must not read as all


def count(value: float | None) -> str:
    return NOTHING if value is None or isnan(value) else f"{value:,.0f}"


def interval(low: float | None, high: float | None, sign: str = "") -> str:
    return NOTHING if number(low) == NOTHING else f"{number(low, sign)} to {number(high, sign)}"
