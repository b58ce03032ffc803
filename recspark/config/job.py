"""The whole config."""

import hashlib
import json
from collections import Counter
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from recspark.config.base import PathText, Section, Text, as_list, require
from recspark.config.gates import Gate
from recspark.config.slicing import Attribute, Popularity, Segment, segment_name
from recspark.config.sources import History, Items, KeyedSource, Predictions, Source, Truth, Users
from recspark.names import simplified, user_segments
from recspark.redaction import redact_config, secrets_in


class Evaluation(Section):
    """What to compute, from which inputs."""

    truth: Truth
    predictions: Annotated[list[Predictions], BeforeValidator(as_list), Field(min_length=1)]
    history: History | None = None
    users: Users | None = None
    items: Items | None = None
    columns: dict[str, Text] = {}
    keys: list[Text] = []
    rating_scale: tuple[float, float] | None = None
    clip: bool = False
    popularity: Popularity = Popularity()
    segments: list[Segment] = []
    baseline: Text | None = None
    retired: list[Text] = []
    worst_errors: int = Field(default=100, ge=0, le=10_000)
    overfit_check: bool = False
    gates: list[Gate] = []
    scratch: PathText | None = None

    @field_validator("rating_scale")
    @classmethod
    def _scale_rises(cls, scale: tuple[float, float] | None) -> tuple[float, float] | None:
        require(scale is None or scale[0] < scale[1], "give the lowest rating, then the highest")
        return scale

    @field_validator("keys")
    @classmethod
    def _keys_are_extra(cls, keys: list[str]) -> list[str]:
        names = [simplified(name) for name in (*keys, *{*Truth.roles, *Predictions.roles} - {"timestamp"})]
        require(len(set(names)) == len(names), "list each key once, and only those beyond user_id and item_id")
        return keys

    @field_validator("segments")
    @classmethod
    def _one_meaning_per_name(cls, segments: list[list[Attribute]]) -> list[list[Attribute]]:
        """A cross may refer by name to an attribute that another segment defines."""
        defined: dict[str, Attribute] = {}
        for part in (part for segment in segments for part in segment if not part.is_bare_name):
            require(defined.setdefault(part.name, part) == part, f"{part.name!r} has two definitions")
        names = Counter(map(segment_name, segments))
        require(max(names.values(), default=1) == 1, f"{max(names, key=names.__getitem__, default='')!r} is repeated")
        require(all(len({p.name for p in parts}) == len(parts) for parts in segments), "a cross repeats one part")
        return [[defined.get(part.name, part) for part in segment] for segment in segments]

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        problems = [
            f"{name}.columns: unknown role {role!r}; the roles are {', '.join(source.roles)}"
            for name, source in self.sources.items()
            for role in source.columns
            if role not in source.roles and not (role in self.keys and isinstance(source, Truth | Predictions))
        ]
        roles = list(dict.fromkeys([*Truth.roles, *Predictions.roles, *History.roles, *self.keys]))
        problems += [
            f"columns: unknown role {role!r}; the roles are {', '.join(roles)}"
            for role in self.columns
            if role not in roles
        ]
        problems += [
            f"{name}: `latest` needs `columns: {{timestamp: ...}}`"
            for name, source in self.sources.items()
            if isinstance(source, KeyedSource) and source.duplicates == "latest"
            if "timestamp" not in self.columns | source.columns
        ]
        if self.clip and not self.rating_scale:
            problems.append("clip: needs `rating_scale`")
        if self.overfit_check and not self.history:
            problems.append("overfit_check: needs `history`")
        if self.uses_user_activity and not self.history:
            problems.append("segments: `user_activity` needs `history`")
        if self.worst_errors == 0 and user_segments(self.model_dump()):
            problems.append("segments: `worst_errors: 0` promises to write no user id, so user_id can't be a segment")
        require(not problems, "\n  ".join(problems))
        return self

    @property
    def sources(self) -> dict[str, Source]:
        """Every source, under the name that messages call it by."""
        several = len(self.predictions) > 1
        predictions = {f"predictions[{i}]" if several else "predictions": p for i, p in enumerate(self.predictions)}
        optional = {"history": self.history, "users": self.users, "items": self.items}
        return {"truth": self.truth, **predictions, **{name: source for name, source in optional.items() if source}}

    def shared_columns(self, source: Source) -> dict[str, str]:
        """The top-level `columns` for those of the source's roles that it doesn't map itself."""
        roles = [*source.roles, *(self.keys if isinstance(source, KeyedSource) else [])]
        return {role: name for role, name in self.columns.items() if role in roles and role not in source.columns}

    @property
    def secrets(self) -> frozenset[str]:
        return frozenset(secrets_in(self.model_dump()))

    @property
    def as_stored(self) -> dict[str, Any]:
        """For the `runs` table: plain data without defaults and secrets."""
        return dict(redact_config(self.model_dump(mode="json", exclude_defaults=True)))

    @property
    def fingerprint(self) -> str:
        """Tells apart any two configs, even those that are stored alike."""
        whole = json.dumps(self.model_dump(mode="json", exclude_defaults=True)).encode()
        stored = json.dumps(self.as_stored).encode()
        # A quick hash would let a reader of the tables try out passwords.
        digest = (
            hashlib.sha256(whole).digest() if whole == stored else hashlib.scrypt(whole, salt=stored, n=2**14, r=8, p=5)
        )
        return digest.hex()[:16]

    @property
    def days_looked_back(self) -> int:
        """By gates `against: previous`."""
        return max((gate.days for gate in self.gates if gate.against == "previous"), default=0)

    @property
    def attributes(self) -> list[Attribute]:
        return list({part.name: part for segment in self.segments for part in segment}.values())

    @property
    def uses_user_activity(self) -> bool:
        return any(attribute.is_user_activity for attribute in self.attributes)


class Job(Evaluation):
    """An evaluation, and where to publish it."""

    output: PathText

    @field_validator("output")
    @classmethod
    def _one_place_for_all_dates(cls, output: str) -> str:
        require("{date" not in output, "leave the date out: every table has a folder per date")
        return output
