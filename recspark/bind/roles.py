"""What each kind of source must provide, and which source a segment's values come from."""

from dataclasses import dataclass

from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.bind import labels, times, values
from recspark.bind.arrays import unnested
from recspark.bind.binding import Binding
from recspark.bind.values import Value
from recspark.config.job import Evaluation
from recspark.config.slicing import Attribute
from recspark.config.sources import History, KeyedSource, Predictions, Truth
from recspark.errors import InputError, examples
from recspark.read.table import Field

DEFAULT_MODEL = "default"


@dataclass(frozen=True)
class Dimension:
    """An attribute as a column of labels in one of the inputs."""

    name: str
    column: str
    source: str
    is_array: bool = False


def bind_roles(binding: Binding, config: Evaluation, model_column: str | None) -> None:
    """All but the extra keys, whose rule depends on the other sources."""
    source = binding.source
    needs_users = isinstance(source, History) and (config.overfit_check or config.uses_user_activity)
    ids = source.roles[: 2 if isinstance(source, KeyedSource) or needs_users else 1]
    roles = [binding.required(role) for role in ids]
    if isinstance(source, KeyedSource):
        roles.append(binding.required("rating" if isinstance(source, Truth) else "prediction", model_column))
    binding.table = unnested(binding.label, binding.table, roles)
    for role in ids:
        binding.add_id(role, binding.required(role))

    if isinstance(source, Truth):
        _bind_truth(binding, config.rating_scale)
    elif isinstance(source, Predictions):
        _bind_predictions(binding, source, model_column)
    elif isinstance(source, History):
        _bind_history(binding, source, config.overfit_check)

    if isinstance(source, KeyedSource):
        is_timed = source.policy == "latest"
        binding.add("recency", _time(binding, source) if is_timed else Value(F.lit(None).cast(times.INSTANT)))
        binding.add("strict", Value(F.lit(source.policy == "error")))


def bind_key(column: str, fields: list[tuple[Binding, Field]], is_only_key: bool) -> None:
    """An extra key, in truth and all predictions. If one of them holds it as a time, it is an instant in all."""

    def pattern(binding: Binding, field: Field) -> str | None:
        is_unclaimed = "timestamp" not in binding.source.columns
        return (
            getattr(binding.source, "timestamp_format", None) if is_unclaimed or _is_timestamp(binding, field) else None
        )

    is_declared_text = any(binding.source.declared_type(field.name) == "string" for binding, field in fields)
    is_time = any(times.is_temporal(f) or _is_timestamp(b, f) or (is_only_key and pattern(b, f)) for b, f in fields)
    for binding, field in fields:
        if is_time and not is_declared_text:
            found = times.instant(field, pattern(binding, field), binding.table.is_text)
            binding.add(column, Value(times.as_key(found.column), found.rules))
        else:
            binding.add_id(column, field)
            if isinstance(field.type, T.StringType) and not is_declared_text:
                binding.columns[column] = times.text_as_key(binding.columns[column])


def _is_timestamp(binding: Binding, field: Field) -> bool:
    return "timestamp" in binding.source.columns and binding.required("timestamp").name == field.name


def _time(binding: Binding, source: KeyedSource | History) -> Value:
    return times.instant(binding.required("timestamp"), source.timestamp_format, binding.table.is_text)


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
        binding.add("model", Value(F.trim(values.text(model))))  # model 1.0 is not model 1
        unnamed = f"column {model.name!r} has rows without a model. Name them, or leave them out with `where`"
        binding.forbid(lambda name: F.coalesce(name == "", F.lit(True)), "model", unnamed)
        if source.model:
            overridden = f"its `model` is {source.model!r}, but column {model.name!r} names others. Drop the name"
            binding.forbid(lambda name: name != source.model, "model", overridden)
    else:
        binding.add("model", Value(F.lit(model_column or source.model or DEFAULT_MODEL)))


def _bind_history(binding: Binding, source: History, overfit_check: bool) -> None:
    _bind_amount(binding, "count")
    if "timestamp" in source.columns:
        binding.add("time", _time(binding, source))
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
    binding.add(column, labels.label(field, attribute.bins, binding.source.decimal))
    return Dimension(attribute.name, column, binding.name, isinstance(field.type, T.ArrayType))


def _is_key(binding: Binding, field: Field) -> bool:
    return field.name in (binding.required("user_id").name, binding.required("item_id").name)
