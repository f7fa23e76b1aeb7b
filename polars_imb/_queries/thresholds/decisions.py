"""From scores and probabilities to labels, and from one prevalence to another."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from functools import partial
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_imb._queries.amounts import null_costs
from polars_imb._queries.columns import Column, parsed_label
from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.guards import guarded, refuse
from polars_imb._queries.tables import as_lists
from polars_imb._utils.columns import Schema, dtype_of, is_categorical
from polars_imb._utils.errors import ImbalanceError, listing
from polars_imb._utils.validation import check_float, check_int

Probabilities: TypeAlias = Mapping[Any, str] | str  # A name is that of a Struct with a field for each class.


def reaches(score: Column, threshold: float | pl.Expr) -> pl.Expr:
    """`score >= threshold`, with the threshold rounded as the scores were, so that a Float32 0.7 reaches 0.7."""
    if not isinstance(threshold, pl.Expr):
        if not isinstance(threshold, Real) or math.isnan(threshold):
            raise ImbalanceError(f"`threshold` must be a number or an expression, got {threshold!r}")
        if score.may_round and 2**53 <= abs(threshold) < 2**126:
            return score.expr.cast(pl.Int128) >= pl.lit(math.ceil(threshold), pl.Int128)
        threshold = pl.lit(float(threshold), pl.Float64)
    threshold = threshold.cast(pl.Float64).fill_nan(None)
    if score.numeric("scores").dtype.is_float():
        return score.nan_as_null >= threshold.cast(score.dtype)
    return score.floats >= threshold


class Top:
    """A budget of `k` rows, or of a `fraction` of those that have a score."""

    def __init__(self, k: int | None, fraction: float | None) -> None:
        if (k is None) == (fraction is None):
            raise ImbalanceError("give either `k` or `fraction`")
        self._k = None if k is None else check_int("k", k)
        self._fraction = 1.0 if fraction is None else check_float("fraction", fraction, 0, 1)
        if not self._fraction:
            raise ImbalanceError("`fraction` must be above 0")

    def of(self, score: Column) -> pl.Expr:
        values = score.numeric("scores").nan_as_null
        # The slack keeps 0.29 of 100 rows at 29.
        most = (values.count() * (self._fraction * (1 + 2**-50))).floor() if self._k is None else self._k
        return values.rank("ordinal", descending=True) <= most


def is_struct(schema: Schema, name: object) -> bool:
    return isinstance(name, str) and isinstance(dtype_of(schema, name), pl.Struct)


def probability_columns(schema: Schema, columns: Probabilities, labels: pl.DataType | None = None) -> dict[Any, Column]:
    """
    A Struct's fields are named by their labels, which are of this dtype.

    If that is not known, they are those of the prediction beside it, or else whatever their names spell.
    """
    if isinstance(columns, str) and isinstance(struct := dtype_of(schema, columns), pl.Struct):
        labels = labels or schema.get(columns.removesuffix("probability") + "prediction")
        names = [field.name for field in struct.fields]
        spelled = [parsed_label(name) for name in names]
        are_text = len(set(map(type, spelled))) > 1 if labels is None else is_categorical(labels)
        return {label: Column.named(schema, columns).of_class(label) for label in (names if are_text else spelled)}
    if not isinstance(columns, Mapping) or len(set(columns.values())) < max(2, len(columns)):
        raise ImbalanceError(
            f"expected a Struct column, or a dict from two or more labels to a column for each, got {columns!r}"
        )
    return {
        label.item() if isinstance(label, np.generic) else label: Column.named(schema, name).numeric("probabilities")
        for label, name in columns.items()
    }


def decision(columns: dict[Any, Column], priors: Mapping[Any, float] | None, costs: Costs | None) -> pl.Expr:
    """The label with the greatest value, or the least expected cost; the first of them on ties."""
    labels = _as_series(columns)
    divisors = dict.fromkeys(columns, 1.0) if priors is None else _priors("priors", priors, columns)
    values = {label: column.floats / divisors[label] for label, column in columns.items()}
    merits, guards = list(values.values()), []
    if costs is not None:
        table = CostTable(costs)
        if unknown := [label for label in table.labels if label not in columns]:
            raise ImbalanceError(f"`costs` names the class {unknown[0]!r}, and the classes are {listing(columns)}")
        merits = [
            -pl.sum_horizontal(value * table.of(truth, guess) for truth, value in values.items()) for guess in values
        ]
        guards = [refuse(~cost.is_finite().fill_null(False), null_costs) for cost in table.varying.values()]
    complete = ~pl.any_horizontal(column.missing for column in columns.values())
    return pl.when(complete, *guards).then(_first_best(labels, [merit.fill_nan(-np.inf) for merit in merits]))


def labels_reached(columns: dict[Any, Column], thresholds: Mapping[Any, float | pl.Expr] | float) -> pl.Expr:
    """A list of the labels whose probabilities reach their thresholds, or null if any of those is null."""
    each = thresholds if isinstance(thresholds, Mapping) else dict.fromkeys(columns, thresholds)
    if lacking := [label for label in each if label not in columns]:
        raise ImbalanceError(f"`probabilities` has no column for the label {lacking[0]!r} of `thresholds`")
    if lacking := [label for label in columns if label not in each]:
        raise ImbalanceError(f"`thresholds` has none for the label {lacking[0]!r}")
    labels, reached = _as_series(columns), [reaches(column, each[label]) for label, column in columns.items()]
    flags = pl.struct(flag.fill_null(False).alias(str(place)) for place, flag in enumerate(reached))
    lists = flags.map_batches(partial(_listed, labels), pl.List(labels.dtype), is_elementwise=True)
    return pl.when(pl.all_horizontal(flag.is_not_null() for flag in reached)).then(lists)


def _listed(labels: pl.Series, flags: pl.Series) -> pl.Series:
    """Only the labels that are reached are ever made, where `concat_list` would make them all."""
    rows, places = np.divmod(np.flatnonzero(flags.struct.unnest().to_numpy(order="c")), len(labels))
    return as_lists(labels.gather(places), np.bincount(rows, minlength=len(flags)))


def _as_series(labels: Collection[Any]) -> pl.Series:
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ImbalanceError(f"the labels must be all text or all numbers, got {listing(labels)}")
    return pl.Series(list(labels), strict=False)


def _first_best(labels: pl.Series, merits: list[pl.Expr]) -> pl.Expr:
    """By halving, which is many times quicker than `arr.arg_max`."""
    if len(labels) == 1:
        return pl.lit(labels[0], labels.dtype)
    half = len(labels) // 2
    early, late = _first_best(labels[:half], merits[:half]), _first_best(labels[half:], merits[half:])
    return pl.when(pl.max_horizontal(merits[:half]) >= pl.max_horizontal(merits[half:])).then(early).otherwise(late)


def corrected(probability: Column, trained: float | pl.Expr, actual: float | pl.Expr) -> pl.Expr:
    """Bayes' rule for two classes: the odds are multiplied by the change in prior odds."""
    (before, guards), (after, more_guards) = _prevalence("trained", trained), _prevalence("actual", actual)
    p = probability.numeric("probabilities").floats.fill_nan(None)
    positive, negative = p * after * (1 - before), (1 - p) * (1 - after) * before
    return guarded(positive / (positive + negative), [_in_unit_range(probability), *guards, *more_guards])


def all_corrected(
    columns: dict[Any, Column], trained: Mapping[Any, float], actual: Mapping[Any, float]
) -> list[pl.Expr]:
    before, after = _priors("trained", trained, columns), _priors("actual", actual, columns)
    parts = [column.floats * (after[label] / before[label]) for label, column in columns.items()]
    total = pl.sum_horizontal(parts, ignore_nulls=False)
    pairs = zip(parts, columns.values(), strict=True)
    moved = [guarded((part / total).fill_nan(None), [_in_unit_range(column)]) for part, column in pairs]
    names = [column.name for column in columns.values()]
    if len(set(names)) == 1:  # They are the fields of a Struct.
        return [
            pl.struct(values.alias(str(label)) for label, values in zip(columns, moved, strict=True)).alias(names[0])
        ]
    return [values.alias(name) for values, name in zip(moved, names, strict=True)]


def _priors(name: str, priors: Mapping[Any, float], columns: dict[Any, Column]) -> dict[Any, float]:
    if not isinstance(priors, Mapping) or set(priors) != set(columns):
        raise ImbalanceError(f"`{name}` must be a dict with a prior for each of {listing(columns)}, got {priors!r}")
    return {label: _positive(f"{name}[{label!r}]", prior) for label, prior in priors.items()}


def _positive(name: str, prior: float) -> float:
    if not check_float(name, prior) > 0:
        raise ImbalanceError(f"a prior must be positive, and `{name}` is {prior!r}")
    return float(prior)


def _prevalence(name: str, share: float | pl.Expr) -> tuple[pl.Expr, list[pl.Expr]]:
    if not isinstance(share, pl.Expr):
        return pl.lit(check_float(name, share, 0, 1, strict=True)), []
    outside = share.filter(~share.is_between(0, 1, closed="none")).first()

    def error(value: float) -> Exception:
        return ImbalanceError(f"`{name}` must be above 0 and below 1, got {value!r}")

    return share, [refuse(outside.is_not_null(), error, outside)]


def _in_unit_range(column: Column) -> pl.Expr:
    def error(low: float, high: float) -> Exception:
        return ImbalanceError(f"column {column.name!r} runs from {low:g} to {high:g}, and probabilities lie in [0, 1]")

    low, high = column.floats.min(), column.floats.max()
    return refuse(((low < 0) | (high > 1)) & low.is_not_nan(), error, low, high)
