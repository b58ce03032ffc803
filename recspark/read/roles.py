"""What each kind of source must provide, and which source a segment's values come from."""

from dataclasses import dataclass, replace

from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.config.job import Evaluation
from recspark.config.slicing import Attribute
from recspark.config.sources import History, KeyedSource, Predictions, Truth
from recspark.errors import InputError, examples
from recspark.read import values
from recspark.read.binding import Binding
from recspark.read.values import Field, Value

DEFAULT_MODEL = "default"


@dataclass(frozen=True)
class Dimension:
    """An attribute as a column of labels in one of the inputs."""

    name: str
    column: str
    source: str
    is_array: bool = False


def bind_roles(binding: Binding, config: Evaluation, keys: dict[str, str], model_column: str | None) -> None:
    source = binding.source
    if not isinstance(source, KeyedSource):
        needs_users = isinstance(source, History) and (config.overfit_check or config.uses_user_activity)
        keys = {key: key for key in source.roles[: 1 + needs_users]}
    for column, role in keys.items():
        binding.add(column, values.identifier(binding.required(role)))

    if isinstance(source, Truth):
        _bind_truth(binding, config.rating_scale)
    elif isinstance(source, Predictions):
        _bind_predictions(binding, source, model_column)
    elif isinstance(source, History):
        _bind_history(binding, source, config.overfit_check)

    if isinstance(source, KeyedSource):
        timed = source.policy == "latest"
        recency = values.instant(binding.required("timestamp"), source.timestamp_format) if timed else None
        binding.add("recency", recency or Value(F.lit(None).cast("decimal(38,9)")))
        binding.add("strict", Value(F.lit(source.policy == "error")))


def _bind_truth(binding: Binding, scale: tuple[float, float] | None) -> None:
    rating = binding.required("rating")
    binding.add_number("value", rating)
    if scale:
        low, high = scale
        slack = 1e-6 * (high - low) if isinstance(rating.type, T.FloatType) else 0  # float32 can't hold 0.1
        binding.forbid(
            lambda value: ~value.between(low - slack, high + slack),
            "value",
            f"column {rating.name!r} has ratings outside rating_scale [{low:g}, {high:g}]. "
            "Correct the scale, or leave such rows out with `where`",
        )
    _bind_amount(binding, "weight")


def _bind_predictions(binding: Binding, source: Predictions, model_column: str | None) -> None:
    binding.add_number("value", binding.required("prediction", model_column))
    binding.add("weight", Value(F.lit(1.0)))
    is_named = model_column or (source.model and source.data is not None)
    if not is_named and (model := binding.optional("model")):
        binding.add("model", values.text(replace(model, natural_type=None)))  # model 1.0 is not model 1
        unnamed = f"column {model.name!r} has rows without a model. Name them, or leave them out with `where`"
        binding.forbid(lambda name: F.coalesce(name == "", F.lit(True)), "model", unnamed)
    else:
        binding.add("model", Value(F.lit(model_column or source.model or DEFAULT_MODEL)))


def _bind_history(binding: Binding, source: History, overfit_check: bool) -> None:
    _bind_amount(binding, "count")
    if "timestamp" in source.columns:
        binding.add("time", values.instant(binding.required("timestamp"), source.timestamp_format))
    if overfit_check:
        rating = binding.optional("rating")
        binding.add(
            "value", values.number(rating, binding.source.decimal) if rating else Value(F.lit(None).cast("double"))
        )


def _bind_amount(binding: Binding, role: str) -> None:
    """How much each row counts for: 1, unless the role is mapped."""
    if role not in binding.source.columns:
        binding.add("weight", Value(F.lit(1.0)))
        return
    field = binding.required(role)
    binding.add_number("weight", field)
    negative = f"column {field.name!r} has a negative {role}. Correct it, or leave such rows out with `where`"
    binding.forbid(lambda amount: amount < 0, "weight", negative)


def bind_attribute(attribute: Attribute, column: str, bindings: list[Binding]) -> Dimension:
    if attribute.is_user_activity:
        return Dimension(attribute.name, column, "history")
    allowed = [attribute.source] if attribute.source else ["truth", "users", "items"]
    candidates = [binding for binding in bindings if binding.name in allowed]
    found: list[tuple[Binding, Field]] = [(b, field) for b in candidates if (field := b.attribute(attribute))]
    if len(found) > 1 and found[0][0].name == "truth" and _is_key(*found[0]):
        found = found[:1]
    if not found:
        available = "; ".join(f"{binding.name} has {examples(binding.table.names, 30)}" for binding in candidates)
        raise InputError(
            f"no one source has the columns for {attribute.expr or attribute.name!r}: "
            f"{available or f'{attribute.source} is not configured'}."
        )
    if len(found) > 1:
        sources = [binding.name for binding, _ in found]
        raise InputError(
            f"{attribute.name!r} is in both {' and '.join(sources)}. "
            f"Choose one, as in {{name: {attribute.name}, source: {sources[-1]}}}."
        )
    [(binding, field)] = found
    binding.add(column, values.label(field, attribute.bins, binding.source.decimal))
    return Dimension(attribute.name, column, binding.name, isinstance(field.type, T.ArrayType))


def _is_key(binding: Binding, field: Field) -> bool:
    return field.name in (binding.required("user_id").name, binding.required("item_id").name)
