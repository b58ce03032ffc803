"""Where each input comes from, and which of its columns play which role."""

import datetime as dt
import os
import re
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from recspark.config.base import PathText, Section, SqlText, Text, require
from recspark.config.dates import expand
from recspark.names import simplified


class Source(Section):
    roles: ClassVar[tuple[str, ...]] = ()

    path: PathText | None = None
    table: Text | None = None
    data: Any = Field(default=None, exclude=True, repr=False)
    format: Text | None = None
    options: dict[str, str] = Field(default={}, repr=False)
    where: SqlText | None = None
    columns: dict[str, Text] = {}
    names: list[Text] | None = None
    types: dict[str, Literal["string", "bigint", "double"]] = {}
    decimal: Literal[".", ","] = "."

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, value: Any) -> Any:
        if isinstance(value, str | os.PathLike):
            return {"path": value}
        return {"data": value} if is_dataframe(value) else value

    @field_validator("options", mode="before")
    @classmethod
    def _options_as_text(cls, options: Any) -> Any:
        if not isinstance(options, dict):
            return options
        return {key: str(value).lower() if isinstance(value, bool) else value for key, value in options.items()}

    @field_validator("path")
    @classmethod
    def _no_credentials(cls, path: str | None) -> str | None:
        # Spark would copy the path into its logs and its UI.
        require(not re.search(r"://[^/@]*:.*@", path or ""), "set credentials in Spark's settings, not in the path")
        return path

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        require(self.data is None or is_dataframe(self.data), "`data` must be a Spark or pandas DataFrame")
        origins = sum(origin is not None for origin in (self.path, self.table, self.data))
        connector = origins == 0 and self.format and self.options
        require(origins == 1 or connector, "give either `path` or `table`")
        return self

    def on(self, date: dt.date) -> Self:
        """This source with its date templates filled in."""
        templated = {"path": self.path, "table": self.table, "where": self.where}
        return self.model_copy(update={key: expand(text, date) for key, text in templated.items() if text})

    def option(self, *names: str) -> str | None:
        """Its value under any of these names, in any letter case, as Spark takes it."""
        found = (value for key, value in self.options.items() if key.lower() in map(str.lower, names))
        return next((value.lower() if value.lower() in ("true", "false") else value for value in found), None)

    def declared_type(self, column: str) -> str | None:
        return next((kind for name, kind in self.types.items() if simplified(name) == simplified(column)), None)

    @property
    def origin(self) -> str:
        return self.path or self.table or self.format or "DataFrame"


class KeyedSource(Source):
    duplicates: Literal["error", "latest", "mean"] | None = None
    timestamp_format: Text | None = None

    @property
    def policy(self) -> str:
        return self.duplicates or ("latest" if "timestamp" in self.columns else "error")


class Truth(KeyedSource):
    roles = ("user_id", "item_id", "rating", "weight", "timestamp")


class Predictions(KeyedSource):
    roles = ("user_id", "item_id", "prediction", "model", "timestamp")

    model: Text | None = None
    model_columns: list[Text] = []

    @model_validator(mode="after")
    def _one_way_to_name_models(self) -> Self:
        named_otherwise = self.model or {"model", "prediction"} & set(self.columns)
        require(not (self.model_columns and named_otherwise), "`model_columns` already names models and predictions")
        return self


class History(Source):
    roles = ("item_id", "user_id", "rating", "count", "timestamp")

    timestamp_format: Text | None = None


class Users(Source):
    roles = ("user_id",)


class Items(Source):
    roles = ("item_id",)


def is_dataframe(value: object) -> bool:
    # By name, so that loading a config imports neither pandas nor Spark.
    return any(
        kind.__name__ == "DataFrame" and kind.__module__.startswith(("pandas", "pyspark.sql"))
        for kind in type(value).__mro__
    )
