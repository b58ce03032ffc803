"""Applies a `where` to a partition's values, with no rows and no Spark."""

import datetime as dt
from collections.abc import Mapping
from contextlib import suppress

import duckdb
import sqlglot
from sqlglot import exp

# Functions that mean the same in DuckDB as in Spark. A condition with any other decides nothing here.
_PORTABLE = (exp.Connector, exp.Cast, exp.TsOrDsAdd, exp.TsOrDsToDate, exp.DateAdd, exp.DateSub)


class PartitionFilter:
    def __init__(self, where: str) -> None:
        self._engine = duckdb.connect(config={"enable_external_access": False, "autoinstall_known_extensions": False})
        self._terms: list[exp.Expr] = []
        with suppress(sqlglot.errors.SqlglotError):
            condition = sqlglot.parse_one(where, dialect="spark").unnest()
            terms = condition.flatten() if isinstance(condition, exp.And) else [condition]
            self._terms = [
                term
                for term in terms
                if all(isinstance(part, _PORTABLE) for part in term.find_all(exp.Func, exp.Query))
            ]

    def selects(self, partition: Mapping[str, str | None]) -> bool | None:
        """Whether the partition passes every condition that its values decide. None if they decide none."""
        values = {column.lower(): value for column, value in partition.items()}
        verdicts = []
        for term in self._terms:
            columns = {column.name.lower() for column in term.find_all(exp.Column)}
            if columns and columns <= set(values):
                verdicts.append(self._verdict(term, values))
        decided = [verdict for verdict in verdicts if verdict is not None]
        return all(decided) if decided else None

    def _verdict(self, term: exp.Expr, values: Mapping[str, str | None]) -> bool | None:
        """Spark converts a partition's text to whatever it is compared with. DuckDB must be given each type in turn."""
        for convert in (str, int, dt.date.fromisoformat):
            with suppress(ValueError, duckdb.Error):
                filled = exp.select(term.copy())
                for column in list(filled.find_all(exp.Column)):
                    value = values[column.name.lower()]
                    column.replace(exp.convert(None if value is None else convert(value)))
                [[verdict]] = self._engine.sql(
                    filled.sql("duckdb", unsupported_level=sqlglot.ErrorLevel.IGNORE)
                ).fetchall()
                return bool(verdict)
        return None
