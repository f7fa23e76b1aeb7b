"""From each method's decisions in each fold to the table that `compare` gives."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.ranking import score_metrics
from polars_imb._queries.rates import LOWER_IS_BETTER, MetricName
from polars_imb._queries.tables import as_series
from polars_imb._queries.thresholds.search import Objective
from polars_imb._utils.arrays import Floats, Ints, sums
from polars_imb.model._task import Scores, Task

BASELINE = "threshold"

Figures: TypeAlias = dict[str, list[float]]


class ComparisonTable:
    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        limited = ["precision", "recall"] if objective.limits.given else []
        self._metrics = list(
            dict.fromkeys(["balanced_accuracy", "average_precision", "brier", objective.metric, *limited])
        )
        diffs = [f"{name}_{part}" for name in self._metrics for part in ("diff", "diff_std")]
        figures = dict.fromkeys([*self._metrics, "seconds", *diffs], pl.Float64())
        self.schema = pl.Schema({"method": pl.String(), **figures, "error": pl.String(), "recommended": pl.Boolean()})

    def figures(self, test: Task, scores: Scores, predicted: Ints, seconds: float) -> Figures:
        """One fold's metrics, some of them for each class. Those that need two classes are NaN without."""
        classes = len(test.classes)
        counted = range(classes) if test.positive is None else [test.positive]
        columns = [(scores.values[:, code], test.codes == code) for code in counted]
        found = {name: [value] for name, value in test.metrics(predicted, self._objective.beta).items()}
        with np.errstate(invalid="ignore"):
            right = sums(test.codes, test.mass * (predicted == test.codes), classes)
            found["balanced_accuracy"] = (right / sums(test.codes, test.weights, classes)).tolist()
        if len(np.unique(test.codes)) < 2:
            found = {name: [math.nan] * len(values) for name, values in found.items()}
        ranked = [] if scores.kind == "votes" else [score_metrics([column], test.weights) for column in columns]
        found["average_precision"] = [own.average_precision for own in ranked] or [math.nan]
        found["brier"] = [sum(own.brier for own in ranked) if scores.kind == "probabilities" else math.nan]
        return found | {"cost": [_total_cost(test, predicted)], "seconds": [seconds]}

    def table(self, folds: Mapping[str, list[Figures] | str], scale: float) -> pl.DataFrame:
        """A method has its figures for each fold, or else an error. A fold's cost times `scale` is for all rows."""
        tables = {name: self._by_fold(own, scale) for name, own in folds.items() if not isinstance(own, str)}
        best, rows = self._recommended(tables), []
        for name, own in folds.items():
            row: dict[str, Any] = {
                "method": name,
                "error": own if isinstance(own, str) else None,
                "recommended": name == best,
            }
            if name in tables:
                row |= tables[name].mean().row(0, named=True)
            for metric in self._metrics if name in tables and BASELINE in tables else ():
                paired = tables[name][metric] - tables[BASELINE][metric]
                row |= {f"{metric}_diff": paired.mean(), f"{metric}_diff_std": paired.std()}
            rows.append(row)
        return pl.DataFrame(rows, self.schema)

    def _recommended(self, tables: dict[str, pl.DataFrame]) -> str:
        """The baseline, unless others beat it by more than a standard error: then the best of those."""
        metric = self._objective.metric
        sign = -1 if metric in LOWER_IS_BETTER else 1
        # The estimator's own decisions heed no limits.
        names = [name for name in tables if name != "none" or not self._objective.limits.given]
        gains = {name: sign * tables[name][metric].to_numpy() for name in names}
        if BASELINE in gains:
            gains = {name: own - gains[BASELINE] for name, own in gains.items()}
        gains = {name: own[~np.isnan(own)] for name, own in gains.items()}
        if BASELINE in gains:
            gains = {name: own for name, own in gains.items() if _beyond_standard_error(own)}
        return max(gains, key=lambda name: gains[name].mean() if len(gains[name]) else -math.inf, default=BASELINE)

    def _by_fold(self, folds: list[Figures], scale: float) -> pl.DataFrame:
        """A line for each fold, of means over the classes. A class that a fold lacks counts as in the other folds."""
        columns = {}
        for metric in [*self._metrics, "seconds"]:
            values = np.array([fold[metric] for fold in folds])
            known = ~np.isnan(values)
            values, known = values[:, known.any(axis=0)], known[:, known.any(axis=0)]
            filled = np.where(known, values, np.nansum(values, axis=0) / known.sum(axis=0))
            columns[metric] = np.where(known.any(axis=1), filled.sum(axis=1) / max(1, known.shape[1]), np.nan)
        if "cost" in columns:
            columns["cost"] *= scale
        return pl.DataFrame(as_series(columns))


def _beyond_standard_error(gains: Floats) -> bool:
    return len(gains) > 1 and bool(gains.mean() > gains.std(ddof=1) / math.sqrt(len(gains)) + 1e-12)


def _total_cost(test: Task, predicted: Ints) -> float:
    costs, labels = CostTable(test.costs or {}), test.classes.tolist()
    each = test.cells(predicted).fixed_costs(costs)
    if test.cost_columns is not None:
        for (actual, guess), cost in costs.varying.items():
            charged = (test.codes == labels.index(actual)) & (predicted == labels.index(guess))
            each[charged] += test.cost_columns.select(cost).to_series().to_numpy()[charged]
    return float((each * test.mass).sum())


def objective_for(metric: MetricName, beta: float, costs: Costs | None, **limits: float | None) -> Objective:
    """As in `best_threshold`, costs take the place of the default metric."""
    return Objective("cost" if costs is not None and metric == "balanced_accuracy" else metric, beta, costs, **limits)
