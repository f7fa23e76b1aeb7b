"""Class weights, as a table and as a weight for each row."""

from __future__ import annotations

import math
from typing import Any, Literal, TypeAlias, get_args

import polars as pl

from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.groups import AnyFrame, Groups, group_sums
from polars_imb._queries.guards import Column, bad_weights, guarded, refuse, row_sums, sound_weights
from polars_imb._queries.labels import Labels
from polars_imb._utils.columns import too_few_classes
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.validation import check_choice, check_float

Scheme: TypeAlias = Literal["balanced", "sqrt", "effective"]


class Weighting:
    def __init__(self, scheme: Scheme = "balanced", beta: float = 0.999, costs: Costs | None = None) -> None:
        self._scheme = check_choice("scheme", scheme, get_args(Scheme))
        self._beta = check_float("beta", beta, 0, 1, strict=True)
        self._costs = None if costs is None else CostTable(costs)
        if costs is not None and scheme != "balanced":
            raise ImbalanceError("`costs` set the weights in place of a scheme; give `scheme` or `costs`, not both")

    def by_label(self, frame: AnyFrame, target: str, weight: str | None = None) -> dict[Any, float]:
        schema = frame.collect_schema()
        table = self.of_classes(
            frame, Labels.named(schema, target), Column.optional(schema, weight), Groups(schema, None)
        )
        weights = dict(table.select("label", "weight").collect().iter_rows())
        if len(weights) < 2:
            raise too_few_classes(target, list(weights))
        return weights

    def of_classes(self, frame: AnyFrame, labels: Labels, weight: Column | None, groups: Groups) -> pl.LazyFrame:
        """A line for each class in each group: `label`, and a `weight` whose mean by the rows' own weights is 1."""
        size, total_weight, bad = row_sums(weight)
        table = group_sums(frame, *groups.columns, labels.expr.alias("label"), rows=size, mass=total_weight, bad=bad)
        labels, mass, rows = labels.at(pl.col("label")), pl.col("mass"), pl.col("rows")
        relative = self._relative(labels, mass, labels.expr.n_unique())
        guards = [
            *labels.valid(rows),
            labels.not_ids(rows.sum().over("label").filter(labels.expr.is_first_distinct())),
            *self._known(labels),
            _positive(labels, mass, relative, pl.col("bad").sum() == 0),
        ]
        guards += [] if weight is None else [sound_weights(weight.name, pl.col("bad").sum())]
        table = table.with_columns(relative=guarded(relative, guards))
        total = groups.over(mass.sum())
        weights = pl.col("relative") * total / groups.over((pl.col("relative") * mass).sum())
        return table.select(*groups.keys, "label", weight=weights, mean_mass=total / groups.over(rows.sum())).sort(
            "label"
        )

    def of_rows(self, labels: Labels, weight: Column | None, by: list[pl.Expr] | None = None) -> pl.Expr:
        """Each row's class weight, times its own weight if it has one, scaled to a mean of 1 in its group."""
        own = pl.lit(1.0) if weight is None else weight.floats
        mass = (pl.len().cast(pl.Float64) if weight is None else own.sum()).over(*(by or ()), labels.expr)
        classes = labels.expr.n_unique()
        relative = self._relative(labels, mass, classes)
        mean = (relative * own).mean()
        # An expression cannot see beyond its group, and in a group of one class the costs change nothing.
        guards = [*labels.valid(), *self._known(labels, unless=classes < 2 if by is None else None)]
        guards.append(labels.not_ids(labels.expr.unique_counts()))
        sound = pl.lit(True) if weight is None else bad_weights(weight) == 0
        guards += [] if weight is None else [sound_weights(weight.name, bad_weights(weight))]
        guards += [] if weight is None and self._costs is None else [_positive(labels, mass, relative, sound)]
        return guarded(relative * own / (mean.over(by) if by else mean), guards)

    def _relative(self, labels: Labels, mass: pl.Expr, classes: pl.Expr) -> pl.Expr:
        if self._costs is not None:
            return self._costs.of_missing(labels, classes)
        if self._scheme == "effective":
            return 1 / (1 - (mass * math.log(self._beta)).exp())
        return 1 / (mass.sqrt() if self._scheme == "sqrt" else mass)

    def _known(self, labels: Labels, unless: pl.Expr | None = None) -> list[pl.Expr]:
        return [] if self._costs is None else labels.include(self._costs.labels, unless=unless)


def _positive(labels: Labels, mass: pl.Expr, relative: pl.Expr, sound: pl.Expr) -> pl.Expr:
    """A guard that every class has some weight. Unsound row weights have a message of their own."""

    def error(label: Any, total: float) -> Exception:
        reason = "its row weights add up to 0" if total == 0 else "by `costs`, missing it costs no more than finding it"
        return ImbalanceError(
            f"class {label!r} of {labels.name!r} has no weight: {reason}; drop the class or mend that"
        )

    weightless = ((mass == 0) | (relative <= 0)) & ~labels.missing
    return refuse(
        weightless.any() & sound, error, labels.expr.filter(weightless).first(), mass.filter(weightless).first()
    )
