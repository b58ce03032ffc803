"""Where each model sits in the aligned rows.

A row has a column per model, which pairs them without a join. Past a handful of models the row is repeated
in blocks of that many columns, so that plans stay small and the work stays linear in the models.
Slot 0 of every block is the baseline.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import pandas as pd

from recspark.errors import InputError, examples

_MOST_CHALLENGERS_PER_BLOCK = 5


@dataclass(frozen=True)
class Seat:
    model: str
    block: int
    slot: int


@dataclass(frozen=True)
class Blocks:
    models: list[str]  # the baseline first

    @classmethod
    def of(cls, models: list[str], baseline: str) -> Blocks:
        if baseline not in models:
            raise InputError(
                f"baseline: there is no model {baseline!r}. The models are {examples(sorted(models), 20)}."
            )
        return cls(sorted(models, key=lambda model: (model != baseline, model)))

    @property
    def count(self) -> int:
        return max(1, ceil((len(self.models) - 1) / _MOST_CHALLENGERS_PER_BLOCK))

    @property
    def challengers(self) -> int:
        """Per block."""
        return ceil((len(self.models) - 1) / self.count)

    @property
    def slots(self) -> range:
        return range(1 + self.challengers)

    def __iter__(self) -> Iterator[Seat]:
        yield Seat(self.models[0], 0, 0)
        for position, model in enumerate(self.models[1:]):
            block, slot = divmod(position, self.challengers)
            yield Seat(model, block, slot + 1)

    def per_model(self, by_block: pd.DataFrame) -> pd.DataFrame:
        """Turn a row per `block` with columns `name_<slot>` into a row per model with columns `name`."""
        rows = by_block.set_index("block").to_dict("index")
        names = [str(column).removesuffix("_0") for column in by_block.columns if str(column).endswith("_0")]
        seated = {s.model: {name: rows[s.block][f"{name}_{s.slot}"] for name in names} for s in self}
        return pd.DataFrame.from_dict(seated, orient="index")
