"""Which models came and went, and so whose past each of tonight's models has."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from recspark.nights.night import Night

REMEMBERED_DATES = 28  # for how long a model that is gone is still expected


@dataclass(frozen=True)
class Roster:
    earlier_names: list[dict[str, str]]  # for each earlier night: tonight's model, and its name on that night
    replaced: dict[str, str]  # a model that is gone tonight, and the one that takes its place
    missing: list[str]  # expected, absent and not replaced
    usual_baseline: str | None  # the default baseline under tonight's name, even while it is missing

    @classmethod
    def of(cls, nights: Sequence[Night], models: Collection[str]) -> Roster:
        """`nights` are the earlier ones, oldest first, and `models` are tonight's."""
        successions = _successions([*(night.models for night in nights), models])

        names, earlier_names = {model: model for model in models}, []
        for replaced in reversed(successions[1:]):
            predecessors = {new: old for old, new in replaced.items()}
            names = {model: predecessors.get(name, name) for model, name in names.items()}
            earlier_names.append(names)

        usual = None
        last_seen: dict[str, int] = {}
        for position, (night, replaced) in enumerate(zip(nights, successions[1:], strict=True)):
            is_standing_in = usual is not None and usual not in [*night.models, *night.config.get("retired", [])]
            if "baseline" not in night.config and not is_standing_in:
                usual = night.run["baseline"]
            usual = replaced.get(usual or "", usual)
            last_seen |= dict.fromkeys(night.models, position)
            last_seen = {model: seen for model, seen in last_seen.items() if model not in replaced}
        expected = {model for model, seen in last_seen.items() if len(nights) - seen <= REMEMBERED_DATES}
        return cls(earlier_names[::-1], successions[-1], sorted(expected - set(models)), usual)


def _successions(nights: list[Collection[str]]) -> list[dict[str, str]]:
    """For each night: the models of the night before that were replaced, and by which."""
    successions, expected, before = [], set[str](), set[str]()
    for models in map(set, nights):
        # A model that comes back from an absence is not new.
        replaced = _pair_up(before - models, models - expected)
        successions.append(replaced)
        expected, before = (expected - set(replaced)) | models, models
    return successions


def _pair_up(gone: set[str], new: set[str]) -> dict[str, str]:
    """One for one or, among several, those whose names differ only in their digits."""
    if len(gone) == len(new) == 1:
        return dict(zip(gone, new, strict=True))
    gone_by_stem, new_by_stem = _by_stem(gone), _by_stem(new)
    return {
        old[0]: new_by_stem[stem][0] for stem, old in gone_by_stem.items() if len(old) == len(new_by_stem[stem]) == 1
    }


def _by_stem(models: set[str]) -> defaultdict[str, list[str]]:
    stems = defaultdict(list)
    for model in models:
        stems[re.sub(r"\d+", "0", model)].append(model)
    return stems
