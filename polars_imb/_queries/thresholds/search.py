"""The best threshold."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict, get_args

import numpy as np
import polars as pl

from polars_imb._queries.columns import Column
from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.groups import Groups, per_group, runs
from polars_imb._queries.labels import Labels
from polars_imb._queries.ranking import Side
from polars_imb._queries.rates import MetricName, Rates
from polars_imb._queries.scored import Scored, ScoredRows
from polars_imb._queries.small_groups import RankedGroups, are_small, map_ranked
from polars_imb._queries.tables import then
from polars_imb._queries.thresholds.limits import BUDGETS, LIMITED_RATES, ROUNDING_OF_SUMS, Limits
from polars_imb._utils.arrays import Floats, Ints, Mask
from polars_imb._utils.columns import Frame, Schema
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.progress import steps
from polars_imb._utils.validation import check_choice, check_float

# Values this close are equal but for rounding. Sums of weights or costs have more of that.
_ROUNDING = 2**-50
# Each of these metrics is best where all rows are flagged, or none. With a limit on itself alone, the limit is the aim,
# and the best threshold that meets it is the one that is best on the other side.
ONE_SIDED = {
    "recall": ("min_recall", "specificity"),
    "precision": ("min_precision", "recall"),
    "specificity": ("max_fpr", "recall"),
}
_ONE_BEFORE = [(0, 0), (1, 0)]  # a column of padding


class ThresholdOptions(TypedDict, total=False):
    metric: MetricName
    beta: float
    min_precision: float | None
    min_recall: float | None
    max_fpr: float | None
    max_flag_rate: float | None
    confidence: float | None
    costs: Costs | None
    positive: Any
    weight: str | None


def metric_under_costs(metric: str, costs: Costs | None, default: str) -> str:
    """Costs take the place of the default metric, and cannot go with any other."""
    if costs is not None and metric not in (default, "cost"):
        raise ImbalanceError(f"`costs` ask for the least cost, so they cannot go with metric={metric!r}")
    return metric if costs is None else "cost"


def best_allowed(values: Floats, allowed: Iterable[Mask], rounding: float = 0) -> Mask:
    """Along the last axis, mark the thresholds of greatest value among those that every mask allows."""
    for mask in allowed:
        values = np.where(mask, values, np.nan)
    most = np.fmax.reduce(values, axis=-1, keepdims=True)
    return np.asarray(values >= most - rounding * abs(most))


class Objective:
    """What makes a threshold the best, and what rules one out."""

    def __init__(
        self, metric: MetricName, beta: float = 1.0, costs: Costs | None = None, **limits: float | None
    ) -> None:
        check_choice("metric", metric, get_args(MetricName))
        self.metric = metric_under_costs(metric, costs, default="f1")
        self.costs = CostTable(costs or {}) if self.metric == "cost" else None
        self.beta = check_float("beta", beta, 0, strict=True)
        if beta != 1 and self.metric != "fbeta":
            raise ImbalanceError("`beta` applies to metric='fbeta' only")
        self.limits = Limits(**limits)
        own_limit, other_side = ONE_SIDED.get(self.metric, (None, None))
        if other_side is not None and list(self.limits.given) == [own_limit]:
            self.metric = other_side

    @staticmethod
    def of(options: Mapping[str, Any]) -> Objective:
        """From the arguments of a call that takes `metric`, `beta`, `costs` and the limits, among others."""
        limits = {name: options.get(name) for name in (*LIMITED_RATES, "confidence")}
        return Objective(options["metric"], options["beta"], options["costs"], **limits)

    def scored(self, labels: Labels, score: Column, weight: Column | None, positive: Any) -> Scored:
        self.limits.check_unweighted(weight is not None)
        return Scored(labels, score, weight, positive, self.costs)

    def named(self, schema: Schema, target: str, score: str, weight: str | None, positive: Any) -> Scored:
        columns = Labels.named(schema, target), Column.named(schema, score), Column.optional(schema, weight)
        return self.scored(*columns, positive)

    def needs_every_score(self, positive: Any) -> bool:
        """Lowering a threshold past negative rows alone never helps, unless a false alarm is the cheaper."""
        if self.costs is None or self.limits.guaranteed:
            return bool(self.limits.guaranteed)
        return bool(self.costs.varying) or self.costs.cells(positive)["fp"] < self.costs.cells(positive)["tn"]

    def find(self, table: pl.DataFrame, scored: Scored) -> float:
        """The best threshold for the table of a whole frame."""
        search = Search(self, scored, scored.read(table))
        if math.isnan(best := search.best()):
            raise search.out_of_reach()
        return best

    def by_group(self, table: Frame, scored: Scored, groups: Groups) -> Frame:
        def finish(table: pl.DataFrame) -> pl.DataFrame:
            table, sizes = groups.sort(table)
            return groups.result(table, sizes, 1, [self.of_groups(scored, table, sizes, whole=True)])

        return then(table, finish, groups.schema({"threshold": pl.Float64()}))

    def in_context(self, scored: Scored) -> pl.Expr:
        """An aggregation: the best threshold, or null if none meets the limits."""
        return per_group(scored.inputs, partial(self.of_groups, scored, whole=False), pl.Float64())

    def of_groups(self, scored: Scored, table: pl.DataFrame, sizes: Ints, *, whole: bool) -> pl.Series:
        rows = scored.read(table, whole=whole)
        if self.limits.guaranteed or not are_small(sizes):
            found = np.array([Search(self, scored, rows[run]).best() for run in steps(runs(sizes), "groups")])
        else:
            found = np.full(len(sizes), Search(self, scored, rows[:0]).best())  # for a group without rows
            for groups, best in map_ranked(partial(self._of_small_groups, scored, rows), rows.scores, sizes):
                found[groups] = best
        return pl.Series("threshold", found, pl.Float64, nan_to_null=True)

    def _of_small_groups(self, scored: Scored, rows: ScoredRows, ranked: RankedGroups) -> Floats:
        """Every score is tried."""
        thresholds, rates = ranked.scores, ranked.rates(rows.positive, rows.weights)
        varying = varying_costs(ranked, rows)
        if self.costs is not None:  # as is flagging nothing
            thresholds = np.pad(thresholds, _ONE_BEFORE, constant_values=np.nan)
            rates = replace(rates, tp=np.pad(rates.tp, _ONE_BEFORE), fp=np.pad(rates.fp, _ONE_BEFORE))
            varying = np.column_stack([ranked.of_rows(rows.passed).sum(axis=1), varying]) if np.ndim(varying) else 0
        values = self.metric_of(rates) if self.costs is None else -(fixed_costs(scored, rates) + varying)
        ties = self.ties(values, self.met(scored, rates), scored, rates)
        best = np.take_along_axis(thresholds, ties.argmax(axis=1, keepdims=True), axis=1)[:, 0]
        flags_nothing = np.isnan(best) & ties.any(axis=1)
        _check_below_infinity(scored, ranked.scores[flags_nothing, 0].max(initial=0))
        return np.where(flags_nothing, np.inf, np.where(ties.any(axis=1), best, np.nan))

    def metric_of(self, rates: Rates) -> Floats:
        return rates.named(self.metric, beta=self.beta)[self.metric]

    def met(self, scored: Scored, rates: Rates) -> dict[str, Mask]:
        return self.limits.met(rates, weighted=scored.amounts.weight is not None)

    def ties(self, values: Floats, met: dict[str, Mask], scored: Scored, rates: Rates) -> Mask:
        """Along the last axis, the best values among those that meet all limits. Only a cost needs no positive row."""
        allowed = [*met.values(), *([] if self.costs is not None else [rates.positives > 0])]
        return best_allowed(values, allowed, ROUNDING_OF_SUMS if scored.amounts.columns else _ROUNDING)


class Search:
    """The thresholds that could be the best for some rows, in ascending order, with the rates at each."""

    def __init__(self, objective: Objective, scored: Scored, rows: ScoredRows) -> None:
        self._objective, self._scored, self._rows = objective, scored, rows
        self._sides = positives, negatives = rows.sides()
        self._top = rows.scores.max(initial=-np.inf)
        if objective.needs_every_score(scored.positive):
            candidates = np.unique(rows.scores)
        else:  # the positives' scores, and the top score in case nothing beats it
            candidates = np.append(positives.scores, self._top)
        budgets = [name for name in objective.limits.guaranteed if name in BUDGETS]
        sides = {name: negatives if name == "max_fpr" else Side(rows.scores, rows.weights) for name in budgets}
        self._bound = max((self._least_guaranteed(name, side) for name, side in sides.items()), default=None)
        if self._bound is not None and self._bound < math.inf:
            candidates = np.union1d(candidates, [self._bound])
        # NaN sorts above infinity, so it stands for flagging nothing.
        self.thresholds = candidates if objective.costs is None else np.append(candidates, np.nan)
        self.rates = rates_at(positives, negatives, self.thresholds)
        self._met = objective.met(scored, self.rates)

    def best(self) -> float:
        """The highest of the best thresholds, or NaN if there is none."""
        objective, values = self._objective, self.values_at(self.thresholds, self.rates)
        ties = self.thresholds[objective.ties(values, self._met, self._scored, self.rates)]
        if not len(ties):
            return math.nan
        is_guaranteed = ties[0] == self._bound or "min_precision" in objective.limits.guaranteed
        if objective.metric == "recall" and is_guaranteed:  # and the lowest finds the most on new rows
            return float(ties[0])
        if math.isnan(ties[-1]):
            _check_below_infinity(self._scored, self._top)
            return math.inf
        return float(ties[-1])

    def values_at(self, thresholds: Floats, rates: Rates | None = None) -> Floats:
        """The metric, or minus the cost, whatever the limits."""
        objective, rates = self._objective, rates or rates_at(*self._sides, thresholds)
        if objective.costs is not None:
            return -costs_at(self._scored, self._rows, thresholds, rates)
        return objective.metric_of(rates)

    def out_of_reach(self) -> ImbalanceError:
        labels, limits = self._scored.labels, self._objective.limits
        if not self.rates.positives:
            return ImbalanceError(f"class {self._scored.positive!r} of {labels.name!r} has no weight")
        if not self.rates.negatives and ("max_fpr" in limits.given or self._within_limits()):
            needy = "`max_fpr`" if "max_fpr" in limits.given else self._objective.metric
            return ImbalanceError(f"{needy} needs negative rows, and {labels.name!r} has none")
        return limits.out_of_reach(self.rates, self._met)

    def _within_limits(self) -> bool:
        return bool(np.logical_and.reduce(list(self._met.values())).any())

    def _least_guaranteed(self, budget: str, side: Side) -> float:
        """The float after the k-th score of the rows that a budget counts, at the precision of thresholds."""
        k = self._objective.limits.right_rows(budget, side.total)
        if k > side.total:
            return math.inf
        passed, kind = side.total - side.reaching(side.scores, strictly=True), self._scored.float_kind
        return float(np.nextafter(kind(side.scores[passed.searchsorted(k)]), kind(np.inf)))


def _check_below_infinity(scored: Scored, top: float) -> None:
    """For the highest score of rows that had best not be flagged."""
    if top == math.inf:
        raise ImbalanceError(
            f"it costs least to flag nothing, but column {scored.score.name!r} has infinite scores, "
            "which reach any threshold; clip them to a finite value"
        )


def fixed_costs(scored: Scored, rates: Rates) -> Floats:
    assert scored.costs is not None
    total, cells = np.zeros(rates.tp.shape), scored.costs.cells(scored.positive)
    for name, count in rates.named(*cells).items():
        total += count * cells[name]
    return total


def varying_costs(ranked: RankedGroups, rows: ScoredRows) -> Any:
    """What the costs that differ by row add at each score, or 0."""
    if rows.flagged is None:
        return 0
    passed = ranked.reaching(ranked.of_rows(rows.passed))
    return ranked.reaching(ranked.of_rows(rows.flagged)) + (passed[:, -1:] - passed)


def costs_at(scored: Scored, rows: ScoredRows, thresholds: Floats, rates: Rates | None = None) -> Floats:
    """The total cost at some thresholds, whose `rates` may be known already."""
    total = fixed_costs(scored, rates or rates_at(*rows.sides(), thresholds))
    if rows.flagged is not None and rows.passed is not None:
        passed = Side(rows.scores, rows.passed)
        total += Side(rows.scores, rows.flagged).reaching(thresholds) + (passed.total - passed.reaching(thresholds))
    return total


def rates_at(positives: Side, negatives: Side, thresholds: Floats) -> Rates:
    return Rates(positives.reaching(thresholds), negatives.reaching(thresholds), positives.total, negatives.total)
