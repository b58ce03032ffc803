"""Picks a source's columns by role, and gathers the rules that their values must keep."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recspark.bind import values
from recspark.bind.ids import identifier
from recspark.bind.values import Rule, Value
from recspark.config.slicing import Attribute
from recspark.config.sources import Source
from recspark.engine.failures import first_line, is_bad_sql
from recspark.errors import InputError, examples
from recspark.names import USUAL_NAMES, simplified
from recspark.read.table import Field, Table, words_in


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
        self.usual_names: dict[str, str] = {}  # role: the column that was taken for it without a mapping

    def add(self, name: str, value: Value) -> Column:
        self.columns[name] = value.column
        self.rules += value.rules
        return value.column

    @property
    def label(self) -> str:
        return f"{self.name} ({self.source.origin})"

    def add_id(self, name: str, field: Field) -> None:
        is_declared_text = self.source.declared_type(field.name) == "string"
        self.add(name, Value(field.column) if is_declared_text else identifier(field, self.source.decimal))

    def add_number(self, name: str, field: Field) -> Column:
        return self.add(name, values.number(field, self.source.decimal))

    def forbid(self, broken: Callable[[Column], Column], name: str, message: str) -> None:
        self.rules.append(Rule(broken(self.columns[name]), self.columns[name], message))

    def optional(self, role: str) -> Field | None:
        is_there = role in self.source.columns or self.table.find(role)
        return self.required(role) if is_there else None

    def required(self, role: str, name: str | None = None) -> Field:
        name = name or self.source.columns.get(role)
        field = self.table.find(name, is_mapped=True) if name else self.table.find(role) or self._usual(role)
        if field is None:
            remedy = "Correct `columns`." if name else f"Say which one it is with `columns: {{{role}: ...}}`."
            may_lack_header = self.table.is_text and not self.source.names and role == self.source.roles[0]
            hint = "If it is CSV without a header, give `names`." if may_lack_header else ""
            raise InputError(
                f"no column {name or role!r}. It has {examples(self.table.names, 20)}. {remedy} {hint}".strip()
            )
        if field.name in self.table.incomplete:
            raise InputError(f"only some of its files have the column {field.name!r}. Narrow the path, or add it.")
        return field

    def _usual(self, role: str) -> Field | None:
        taken = [*self.source.columns.values(), *getattr(self.source, "model_columns", [])]
        usual = set(map(simplified, USUAL_NAMES.get(role, []))) - set(map(simplified, taken))
        candidates = [name for name in self.table.names if simplified(name) in usual]
        if len(candidates) > 1:
            raise InputError(f"{role} could be {examples(candidates)}. Say which with `columns: {{{role}: ...}}`.")
        if not candidates:
            return None
        self.usual_names[role] = candidates[0]
        return self.table.find(candidates[0], is_mapped=True)

    def attribute(self, attribute: Attribute) -> Field | None:
        """The attribute's values here, or None if it needs a column that this source lacks."""
        name = attribute.expr or attribute.name
        field = self.table.find(self.source.columns.get(name, name))
        if field or not attribute.expr:
            return field
        self.table.refuse_unusable(words_in(attribute.expr))
        try:
            expression = F.expr(attribute.expr)
            kind = self.table.frame.select(expression).schema[0].dataType
        except Exception as error:
            if not is_bad_sql(error):
                raise
            if re.search(r"UNRESOLVED_COLUMN|attribute .* is missing|cannot resolve attribute", str(error)):
                return None
            raise InputError(f"segment {attribute.name!r} has a bad `expr`: {first_line(error)}") from None
        return Field(attribute.name, expression, kind)

    def finish(self) -> Input:
        problem = example = F.lit(None).cast("string")
        for rule in reversed(self.rules):
            problem = F.when(rule.broken, rule.message).otherwise(problem)
            example = F.when(rule.broken, rule.example.cast("string")).otherwise(example)
        columns = {**self.columns, "problem": problem, "example": example}
        frame = self.table.frame.select(*(column.alias(name) for name, column in columns.items()))
        frame.schema  # noqa: B018 - Spark Connect analyses a plan only when asked
        return Input(self.name, self.source.origin, frame)
