"""From scores and probabilities to labels, and from one prevalence to another."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from polars_imb._queries.amounts import null_costs
from polars_imb._queries.columns import Column
from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.guards import guarded, refuse
from polars_imb._utils.columns import Schema
from polars_imb._utils.errors import ImbalanceError, listing
from polars_imb._utils.validation import check_float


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


def probability_columns(schema: Schema, columns: Mapping[Any, str]) -> dict[Any, Column]:
    if not isinstance(columns, Mapping) or len(set(columns.values())) < max(2, len(columns)):
        raise ImbalanceError(f"expected a dict from two or more labels to a column for each, got {columns!r}")
    return {
        label.item() if isinstance(label, np.generic) else label: Column.named(schema, name).numeric("probabilities")
        for label, name in columns.items()
    }


def decision(columns: dict[Any, Column], priors: Mapping[Any, float] | None, costs: Costs | None) -> pl.Expr:
    """The label with the greatest value, or the least expected cost; the first of them on ties."""
    if len({isinstance(label, str) for label in columns}) > 1:
        raise ImbalanceError(f"the labels must be all text or all numbers, got {listing(columns)}")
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
    labels = pl.Series(list(columns), strict=False)
    return pl.when(complete, *guards).then(_first_best(labels, [merit.fill_nan(-np.inf) for merit in merits]))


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
    return [
        guarded((part / total).fill_nan(None), [_in_unit_range(column)]).alias(column.name)
        for part, column in zip(parts, columns.values(), strict=True)
    ]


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
