"""Threshold columns, the curve over every threshold, and the best of them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, get_args

import polars as pl

from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.groups import AnyFrame, Groups, group_sums
from polars_imb._queries.guards import Column, bad_weights, guarded, no_missing, refuse, row_sums, sound_weights
from polars_imb._queries.labels import Labels
from polars_imb._queries.rates import CURVE_METRICS, MetricName, Rates
from polars_imb._utils.columns import Schema, col, unused_name
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.validation import check_choice, check_float


def reaches(score: Column, threshold: float | pl.Expr) -> pl.Expr:
    """`score >= threshold`, with the threshold rounded as the scores were, so that a Float32 0.7 reaches 0.7."""
    if not isinstance(threshold, pl.Expr):
        if not isinstance(threshold, Real) or math.isnan(threshold):
            raise ImbalanceError(f"`threshold` must be a number or an expression, got {threshold!r}")
        threshold = pl.lit(float(threshold), pl.Float64)
    threshold = threshold.cast(pl.Float64).fill_nan(None)
    if score.numeric("scores").dtype.is_float():
        return score.nan_as_null >= threshold.cast(score.dtype)
    return score.floats >= threshold


@dataclass(frozen=True)
class Scored:
    """Labels with their scores, and the class that a high score stands for."""

    labels: Labels
    score: Column
    weight: Column | None
    positive: Any
    default_guards: list[pl.Expr]  # that the labels are ones for which `positive` has a default
    guards: list[pl.Expr]
    exact: bool  # whether any weights are counts of rows, whose sums have no rounding

    @staticmethod
    def of(labels: Labels, score: Column, weight: Column | None, positive: Any) -> Scored:
        positive, default_guards = labels.positive(positive)
        guards = [
            *default_guards,
            *labels.valid(),
            no_missing(score.numeric("scores").name, score.missing.sum(), "a score"),
        ]
        guards += [] if weight is None else [sound_weights(weight.name, bad_weights(weight))]
        return Scored(labels, score, weight, positive, default_guards, guards, exact=weight is None)

    def summed(self, rows: pl.Expr, mass: pl.Expr, bad: pl.Expr) -> Scored:
        """The same in a table whose lines each stand for some `rows`, with their total weight and bad weights."""
        guards = [
            *self.default_guards,
            *self.labels.valid(rows),
            no_missing(self.score.name, rows.filter(self.score.missing).sum(), "a score"),
        ]
        guards += [] if self.weight is None else [sound_weights(self.weight.name, bad.sum())]
        return replace(self, weight=Column(mass, "mass", pl.Float64()), guards=guards)

    @staticmethod
    def named(schema: Schema, target: str, score: str, weight: str | None = None, positive: Any = None) -> Scored:
        columns = Labels.named(schema, target), Column.named(schema, score), Column.optional(schema, weight)
        return Scored.of(*columns, positive)

    @property
    def is_positive(self) -> pl.Expr:
        return self.labels.equal(self.positive)


def summed_by_score(
    frame: AnyFrame, scored: Scored, groups: Groups, levels: pl.Series | None
) -> tuple[pl.LazyFrame, Scored]:
    """
    Count equal rows, after lowering each score to one of some ascending `levels`, which begin with the lowest score.

    At those thresholds, every count is as it was.
    """
    score = scored.score.floats
    if levels is not None:

        def lowered(scores: pl.Series) -> pl.Series:
            return levels.gather((levels.to_numpy().searchsorted(scores.to_numpy(), "right") - 1).clip(0))

        score = pl.when(~scored.score.missing).then(score.map_batches(lowered, pl.Float64, is_elementwise=True))
    rows, mass, bad = (unused_name(name, frame.collect_schema()) for name in ("rows", "mass", "bad"))
    sums = dict(zip((rows, mass, bad), row_sums(scored.weight), strict=True))
    table = group_sums(frame, *map(col, groups.names), scored.labels.expr, score.alias(scored.score.name), **sums)
    return table, scored.summed(pl.col(rows), pl.col(mass), pl.col(bad))


def threshold_curve(frame: pl.LazyFrame, scored: Scored, groups: Groups | None = None) -> pl.LazyFrame:
    groups = groups or Groups({}, None)
    weight = pl.lit(1.0) if scored.weight is None else scored.weight.floats
    guards = [*scored.guards, *scored.labels.include([scored.positive])]
    rows = frame.select(
        *groups.columns,
        threshold=guarded(scored.score.floats, guards),
        tp=weight * scored.is_positive,
        fp=weight * ~scored.is_positive,
    )
    tp, fp = pl.col("tp"), pl.col("fp")
    curve = (
        groups.sort(rows.group_by(*groups.keys, "threshold").sum(), -pl.col("threshold"))
        .with_columns(groups.over(tp.cum_sum()), groups.over(fp.cum_sum()))
        .with_columns(fn=groups.over(tp.last()) - tp, tn=groups.over(fp.last()) - fp)
    )
    counts = {name: pl.col(name).cast(pl.Float64 if scored.weight else pl.Int64) for name in ("tp", "fp", "fn", "tn")}
    return groups.result(curve, threshold=pl.col("threshold"), **counts, **Rates.of_columns().named(*CURVE_METRICS))


@dataclass(frozen=True)
class _Side:
    """The scores of the positive rows, or of the negative ones, with their weights if they have any."""

    scores: pl.Expr
    weights: pl.Expr | None

    @staticmethod
    def of(scores: pl.Expr, weights: pl.Expr | None, rows: pl.Expr) -> _Side:
        return _Side(scores.filter(rows), None if weights is None else weights.filter(rows))

    @property
    def total(self) -> pl.Expr:
        return self.scores.len().cast(pl.Float64) if self.weights is None else self._running.last()

    def reaching(self, thresholds: pl.Expr) -> pl.Expr:
        """The rows at or above each threshold."""
        # Sorting the scores alone and placing a few thresholds among them beats sorting whole rows.
        count = self.scores.len() - self.scores.sort().search_sorted(thresholds, "left")
        return count.cast(pl.Float64) if self.weights is None else self._running.gather(count)

    @property
    def _running(self) -> pl.Expr:
        """The weight of the top 0, 1, 2 ... rows."""
        assert self.weights is not None
        return (
            self.weights.sort_by(self.scores, descending=True).cum_sum().extend_constant(0.0, 1).shift(fill_value=0.0)
        )


class Objective:
    """What makes a threshold the best, and what rules one out."""

    def __init__(
        self,
        metric: MetricName,
        beta: float = 1.0,
        min_precision: float | None = None,
        min_recall: float | None = None,
        costs: Costs | None = None,
    ) -> None:
        check_choice("metric", metric, get_args(MetricName))
        if costs is not None and metric not in ("f1", "cost"):
            raise ImbalanceError(f"`costs` ask for the least cost, so they cannot go with metric={metric!r}")
        self.metric = "cost" if costs is not None else metric
        self.costs = CostTable(costs or {}) if self.metric == "cost" else None
        self.beta = check_float("beta", beta, 0, strict=True)
        if beta != 1 and self.metric != "fbeta":
            raise ImbalanceError("`beta` applies to metric='fbeta' only")
        limits = {"precision": min_precision, "recall": min_recall}
        self.limits = {name: check_float(f"min_{name}", low, 0, 1) for name, low in limits.items() if low is not None}

    def find(self, frame: pl.LazyFrame, scored: Scored) -> float:
        """The best threshold for a whole frame."""
        (occurs,) = scored.labels.include([scored.positive])
        threshold = frame.select(threshold=self.best(scored), known=occurs).collect()["threshold"].item()
        if threshold is None:
            raise self._out_of_reach(frame, scored)
        return float(threshold)

    def by_group(self, frame: pl.LazyFrame, scored: Scored, groups: Groups) -> pl.LazyFrame:
        (occurs,) = scored.labels.include([scored.positive])
        table = groups.aggregate_input(frame, threshold=self.best(scored))
        table = groups.sort(table.join(frame.select(known=occurs), how="cross").filter("known"))
        return groups.result(table, threshold=pl.col("threshold"))

    def needs_every_score(self, positive: Any) -> bool:
        """Lowering a threshold past negative rows alone never helps, unless a false alarm is the cheaper."""
        return self.costs is not None and self.costs.cells(positive)["fp"] < self.costs.cells(positive)["tn"]

    def _out_of_reach(self, frame: pl.LazyFrame, scored: Scored) -> ImbalanceError:
        recall, precision = pl.col("recall"), pl.col("precision")
        best = precision.filter(recall >= self.limits.get("recall", 0)).max()
        found, most = threshold_curve(frame, scored).select(recall.max(), best).collect().row(0)
        if not found:
            return ImbalanceError(f"class {scored.positive!r} of {scored.labels.name!r} has no weight")
        if most is not None and most >= self.limits.get("precision", 0):
            return ImbalanceError(f"{self.metric} needs negative rows, and {scored.labels.name!r} has none")
        limits = " and ".join(f"min_{name}={low:g}" for name, low in self.limits.items())
        return ImbalanceError(f"no threshold meets {limits}; the best precision within reach is {most:.4g}")

    def best(self, scored: Scored) -> pl.Expr:
        """An aggregation: the highest of the best thresholds, or null if none meets the limits."""
        scores, weights = scored.score.floats, None if scored.weight is None else scored.weight.floats
        positives = _Side.of(scores, weights, scored.is_positive)
        negatives = _Side.of(scores, weights, ~scored.is_positive)
        # The positives' scores are the candidates, and the top score in case nothing beats it.
        candidates = scores if self.needs_every_score(scored.positive) else positives.scores.append(scores.max())
        guards = list(scored.guards)
        costs: dict[str, float] = {}
        if self.costs is not None:
            costs, two_classes = self.costs.binary(scored.labels, scored.positive)
            # NaN sorts above infinity, so it stands for flagging nothing.
            candidates = candidates.extend_constant(math.nan, 1)
            guards.append(two_classes)
        candidates = candidates.sort()
        table = pl.struct(
            threshold=candidates,
            tp=positives.reaching(candidates),
            fp=negatives.reaching(candidates),
            positives=positives.total,
            negatives=negatives.total,
            top=scores.max(),
        )
        # Inside a list the table can be read many times, but is computed once.
        return guarded(table.implode().list.agg(self._choice(scored.score.name, costs, exact=scored.exact)), guards)

    def _choice(self, score: str, costs: dict[str, float], *, exact: bool) -> pl.Expr:
        threshold, tp, fp, positives, negatives = (
            pl.element().struct.field(name) for name in ("threshold", "tp", "fp", "positives", "negatives")
        )
        rates = Rates(tp, fp, positives - tp, negatives - fp)
        # Values this close are equal but for rounding, of which sums of weights have more.
        slack = 2**-50 if exact else 1e-12
        allowed = threshold.is_not_null() if costs else positives > 0
        for name, low in self.limits.items():
            allowed &= getattr(rates, name) >= low - (0 if exact else slack)
        if costs:
            value = -pl.sum_horizontal(count * costs[name] for name, count in rates.named(*costs).items())
        else:
            value = rates.fbeta(self.beta) if self.metric == "fbeta" else getattr(rates, self.metric)
        value = pl.when(allowed).then(value)
        best = threshold.filter(value >= value.max() - slack * value.max().abs()).last()
        if not costs:
            return best
        impossible = best.is_nan() & (pl.element().struct.field("top").first() == math.inf)
        return guarded(best.fill_nan(math.inf), [refuse(impossible, partial(_infinite_scores, score))])


def _infinite_scores(name: str) -> ImbalanceError:
    return ImbalanceError(
        f"it costs least to flag nothing, but column {name!r} has infinite scores, which reach any threshold; "
        "clip them to a finite value"
    )
