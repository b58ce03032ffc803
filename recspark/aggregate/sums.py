"""The sums in a cell of the cube, as SQL. They are taken in two steps, by `scorers` and then over it."""

from pyspark.sql import Column
from pyspark.sql import functions as F

from recspark.align.pivot import Aligned

_OWNER_BITS = 16  # where they start in `scorers`


def named(aggregates: dict[str, str]) -> list[Column]:
    return [F.expr(aggregate).alias(name) for name, aggregate in aggregates.items()]


def scorers(aligned: Aligned) -> str:
    """A number with a bit for each model that scored the row, and in an experiment for each that owns it."""
    bits = [f"if(error_{slot} IS NULL, 0, {1 << slot})" for slot in aligned.blocks.slots]
    if aligned.has_owners:
        bits += [f"if({aligned.owns(slot)}, {1 << _OWNER_BITS + slot}, 0)" for slot in aligned.blocks.slots]
    return " + ".join(bits)


def row_sums(aligned: Aligned) -> dict[str, str]:
    """Every paired sum follows from these, so a row updates less than half as many sums as a cell has."""
    sums = {"n": "count(1)"} | ({"weight": "sum(weight)"} if aligned.is_weighted else {})
    values = {"offset": "offset", "offset_squared": "offset * offset"}
    for slot in aligned.blocks.slots:
        error = f"error_{slot}"
        values |= {error: error, f"squared_{slot}": f"{error} * {error}", f"absolute_{slot}": f"abs({error})"}
        sums[f"largest_{slot}"] = f"max(abs({error}))"
    return sums | {name: f"sum({aligned.weighted(value)})" for name, value in values.items()}


def cell_sums(aligned: Aligned) -> dict[str, str]:
    def scored_by(slots: set[int], column: str) -> str:
        bits = sum(1 << slot for slot in slots)
        return f"sum(if((scorers & {bits}) = {bits}, {column}, 0))"

    counts = ["n", "weight"] if aligned.is_weighted else ["n"]
    of_ratings = [*counts, "offset", "offset_squared"]
    sums = {f"all_{name}": f"sum({name})" for name in of_ratings}
    for slot in aligned.blocks.slots:
        own = {name: scored_by({slot}, name) for name in of_ratings}
        if aligned.has_owners:
            own |= {f"truth_{name}": scored_by({_OWNER_BITS + slot}, name) for name in of_ratings}
        own |= {name: f"sum({name}_{slot})" for name in ("error", "squared", "absolute")}
        own["largest"] = f"max(largest_{slot})"
        if slot:
            own |= {f"paired_{name}": scored_by({0, slot}, name) for name in counts}
            for name in ("squared", "absolute"):
                own[f"paired_{name}"] = scored_by({0, slot}, f"{name}_{slot}")
                own[f"baseline_{name}"] = scored_by({0, slot}, f"{name}_0")
        sums |= {f"sum_{name}_{slot}": aggregate for name, aggregate in own.items()}
    return sums
