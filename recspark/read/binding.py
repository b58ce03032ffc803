"""Picks a source's columns by role, and gathers the rules that their values must keep."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recspark.config.slicing import Attribute
from recspark.config.sources import Source
from recspark.engine.failures import BAD_SQL, first_line
from recspark.errors import InputError, examples
from recspark.read import values
from recspark.read.table import Table
from recspark.read.values import Field, Rule, Value


@dataclass(frozen=True)
class Input:
    """A source with fixed column names. Where a row breaks a rule, `problem` and `example` say which and how."""

    name: str
    origin: str
    frame: DataFrame

    def __str__(self) -> str:
        return f"{self.name} ({self.origin})"

    def refuse_broken_rows(self) -> None:
        """Raise for the rows that have a `problem`, once a count has shown that there are some."""
        broken = self.frame.where("problem IS NOT NULL").select("problem", "example").limit(1000).collect()
        shown = examples(row.example for row in broken if row.problem == broken[0].problem)
        raise InputError(f"{self}: {broken[0].problem}. Found: {shown}.")


class Binding:
    """Collects the columns of one Input."""

    def __init__(self, name: str, source: Source, table: Table) -> None:
        self.name, self.source, self.table = name, source, table
        self.rules: list[Rule] = []
        self.columns: dict[str, Column] = {}

    def add(self, name: str, value: Value) -> Column:
        self.columns[name] = value.column
        self.rules += value.rules
        return value.column

    def add_number(self, name: str, field: Field) -> Column:
        return self.add(name, values.number(field, self.source.decimal))

    def forbid(self, broken: Callable[[Column], Column], name: str, message: str) -> None:
        self.rules.append(Rule(broken(self.columns[name]), self.columns[name], message))

    def optional(self, role: str) -> Field | None:
        return self.required(role) if role in self.source.columns or self.table.find(role) else None

    def required(self, role: str, name: str | None = None) -> Field:
        name = name or self.source.columns.get(role, role)
        field = self.table.find(name)
        if field is None:
            no_header = " If the file has no header, give `names`." if self.table.is_text else ""
            raise InputError(
                f"no column {name!r}. It has {examples(self.table.names, 30)}. "
                f"Say which one it is with `columns: {{{role}: ...}}`.{no_header}"
            )
        if field.name in self.table.incomplete:
            raise InputError(f"only some of its files have the column {field.name!r}. Narrow the path, or add it.")
        return field

    def attribute(self, attribute: Attribute) -> Field | None:
        """The attribute's values here, or None if it needs a column that this source lacks."""
        name = attribute.expr or attribute.name
        field = self.table.find(self.source.columns.get(name, name))
        if field or not attribute.expr:
            return field
        try:
            expression = F.expr(attribute.expr)
            kind = self.table.frame.select(expression).schema[0].dataType
        except BAD_SQL as error:
            if re.search(r"UNRESOLVED_COLUMN|attribute .* is missing|cannot resolve attribute", str(error)):
                return None
            raise InputError(f"segment {attribute.name!r} has a bad `expr`: {first_line(error)}") from None
        return Field(attribute.name, expression, kind, self.table.is_text)

    def finish(self) -> Input:
        problem = example = F.lit(None).cast("string")
        for rule in reversed(self.rules):
            problem = F.when(rule.broken, rule.message).otherwise(problem)
            example = F.when(rule.broken, rule.example.cast("string")).otherwise(example)
        columns = {**self.columns, "problem": problem, "example": example}
        frame = self.table.frame.select(*(column.alias(name) for name, column in columns.items()))
        frame.schema  # noqa: B018 - Spark Connect analyses a plan only when asked
        return Input(self.name, self.source.origin, frame)
