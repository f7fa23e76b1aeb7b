"""How much each value of a numeric target matters, and errors weighted by that, as native expressions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import TypeAlias

import polars as pl

from polars_imb._queries.columns import Column
from polars_imb._queries.guards import guarded, refuse
from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.columns import constant_target, unusable_numbers
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.validation import check_float

Points: TypeAlias = Mapping[float, float]

_WHISKER = 1.5  # interquartile ranges


class Relevance:
    """Through given points, or else by the box plot (Ribeiro, 2011)."""

    def __init__(self, points: Points | None) -> None:
        if points is not None and not (isinstance(points, Mapping) and len(points) > 1):
            raise ImbalanceError(f"`relevance` must be a dict of two or more values to their relevance, got {points!r}")
        self.points = sorted(
            (check_float("a value in relevance", value), check_float(f"relevance[{value!r}]", height, 0, 1))
            for value, height in (points or {}).items()
        )

    def at(self, values: pl.Expr, target: pl.Expr) -> pl.Expr:
        """The relevance of some Float64 values, by the box plot of a Float64 target if there are no points."""
        if self.points:
            curve: pl.Expr = pl.lit(self.points[0][1])
            for (left, start), (right, end) in pairwise(self.points):
                rising = start + (end - start) * _smooth((values - left) / (right - left))
                curve = pl.when(values >= right).then(end).when(values > left).then(rising).otherwise(curve)
            return curve
        median, (lower, upper) = target.median(), _fences(target)
        # Where most values are equal, a whisker is the median: the curve is then a step.
        high = pl.when(target.max() > upper).then((target.filter(target <= upper).max() - median).abs())
        low = pl.when(target.min() < lower).then((median - target.filter(target >= lower).min()).abs())
        reach = pl.when(values > median).then(high).when(values < median).then(low)
        return _smooth((values - median).abs() / reach).fill_null(0.0)

    def of(self, target: Column, by: Sequence[pl.Expr] = ()) -> pl.Expr:
        """Each row's relevance within its group. A group without outliers has none, but some group must."""
        values = target.floats
        curve = self.at(values, values)
        return guarded(curve.over(by) if by else curve, self.guards(target, by))

    def guards(self, target: Column, by: Sequence[pl.Expr] = ()) -> list[pl.Expr]:
        values = target.floats
        if self.points:
            return [all_finite(target)]
        lower, upper = _fences(values)
        outliers = (values.min() < lower) | (values.max() > upper)
        found = outliers.over(by).any() if by else outliers.fill_null(False)
        # With an unusable value, the first guard has the better message.
        lacking = ~found & (_unusable(target) == 0)
        none_rare = refuse(
            lacking, partial(_no_outliers, target.name), values.max() > values.min(), in_every_group=True
        )
        return [all_finite(target), none_rare]

    def of_values(self, name: str, values: Floats, groups: Ints | None) -> Floats:
        frame = pl.DataFrame({"y": values} | ({} if groups is None else {"group": groups}))
        by = [] if groups is None else [pl.col("group")]
        query = frame.lazy().select(self.of(Column(pl.col("y"), name, pl.Float64()), by))
        return query.collect(engine="in-memory").to_series().to_numpy()


def sera(relevance: pl.Expr, target: Column, prediction: Column) -> pl.Expr:
    """The squared error-relevance area (Ribeiro and Moniz, 2020), which reduces to this sum."""
    return (relevance * (prediction.floats - target.floats) ** 2).sum()


def all_finite(column: Column) -> pl.Expr:
    return refuse(_unusable(column) > 0, partial(unusable_numbers, column.name), _unusable(column))


def _unusable(column: Column) -> pl.Expr:
    return (~column.floats.is_finite().fill_null(False)).sum()


def _fences(target: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    low, high = target.quantile(0.25, "linear"), target.quantile(0.75, "linear")
    return low - _WHISKER * (high - low), high + _WHISKER * (high - low)


def _smooth(share: pl.Expr) -> pl.Expr:
    share = share.clip(0, 1)
    return share * share * (3 - 2 * share)


def _no_outliers(name: str, varies: bool | None) -> ImbalanceError:
    if not varies:
        return constant_target(name)
    return ImbalanceError(
        f"column {name!r} has no outliers, so its box plot finds no rare range; "
        "say what is rare with `relevance={value: relevance}`, such as {10: 0, 50: 1}"
    )
