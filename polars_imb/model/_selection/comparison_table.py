"""From each method's decisions in each fold to the table that `compare` gives."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl

from polars_imb._queries.ranking import class_score_metrics
from polars_imb._queries.rates import LOWER_IS_BETTER
from polars_imb._queries.tables import as_series
from polars_imb._utils.arrays import Floats, Ints, sums
from polars_imb._utils.errors import plural
from polars_imb.model._fitted import Scores
from polars_imb.model._selection.candidates import BASELINE
from polars_imb.model._selection.goal import Goal
from polars_imb.model._selection.truth import Truth

_POOLED_SHARE = 0.2  # with fewer folds that have two classes, as in leave-one-out, figures come from all rows at once

Figures: TypeAlias = dict[str, list[float]]


class Decided(NamedTuple):
    """Some held-out rows, with their calibrated probabilities and decisions. Either may be lacking."""

    rows: Ints
    scores: Scores
    predicted: Ints | None
    seconds: float = math.nan


class ComparisonTable:
    def __init__(self, goal: Goal) -> None:
        self._goal, self._limits = goal, goal.objective.limits
        limited = ["precision", "recall", "flag_rate"] if self._limits.given else []
        self.metrics = list(dict.fromkeys(["balanced_accuracy", "average_precision", "brier", goal.metric, *limited]))

    def schema(self, *, per_fold: bool) -> pl.Schema:
        diffs = [f"{name}_{part}" for name in self.metrics for part in ("diff", "diff_std") if not per_fold]
        figures = dict.fromkeys([*self.metrics, "seconds", *diffs], pl.Float64())
        fold = {"fold": pl.UInt32()} if per_fold else {}
        texts = {"error": pl.String(), "note": pl.String()}
        return pl.Schema({"method": pl.String(), "recommended": pl.Boolean(), **fold, **figures, **texts})

    def by_fold(self, folds: list[Decided], truth: Truth, metrics: Sequence[str] = ()) -> pl.DataFrame:
        """A line for each fold, of means over the classes. A class that a fold lacks counts as in the other folds."""
        if sum(truth[fold.rows].has_two_classes for fold in folds) < _POOLED_SHARE * len(folds):
            folds = [_pooled(folds)]
        each, columns = [self._figures(fold, truth[fold.rows]) for fold in folds], {}
        for metric in dict.fromkeys([*self.metrics, *metrics, "seconds"]):
            lines = [figures.get(metric, []) for figures in each]
            values = np.array([line or [math.nan] * max(1, *map(len, lines)) for line in lines])
            known = ~np.isnan(values)
            values, known = values[:, known.any(axis=0)], known[:, known.any(axis=0)]
            filled = np.where(known, values, np.nansum(values, axis=0) / known.sum(axis=0))
            columns[metric] = np.where(known.any(axis=1), filled.sum(axis=1) / max(1, known.shape[1]), np.nan)
        if "cost" in columns:  # as a total for all rows
            columns["cost"] *= len(truth) * len(folds) / sum(len(fold.rows) for fold in folds)
        return pl.DataFrame(as_series(columns))

    def table(self, methods: Mapping[str, pl.DataFrame | str], *, per_fold: bool) -> pl.DataFrame:
        """Each method has its figures `by_fold`, or else an error."""
        tables = {name: figures for name, figures in methods.items() if not isinstance(figures, str)}
        baseline, rows = tables[BASELINE], []
        best = self._recommended({name: table for name, table in tables.items() if table.height == baseline.height})
        for name, figures in methods.items():
            row: dict[str, Any] = {"method": name, "recommended": name == best}
            if isinstance(figures, str):
                rows.append(row | {"error": figures})
                continue
            if name == "none" and self._limits.given:
                row["note"] = f"ignores {self._limits}"
            if figures.height < baseline.height:
                row["note"] = f"dropped after {plural(figures.height, 'fold')}, as it was clearly behind"
            lines = figures.with_row_index("fold").to_dicts() if per_fold else [self._means(figures, baseline)]
            rows += [row | line for line in lines]
        return pl.DataFrame(rows, self.schema(per_fold=per_fold))

    def _means(self, figures: pl.DataFrame, baseline: pl.DataFrame) -> dict[str, Any]:
        """A method that was dropped is taken to stay as far from the baseline as it was."""
        means: dict[str, Any] = figures.mean().row(0, named=True)
        for metric in self.metrics:
            paired = figures[metric] - baseline[metric].head(figures.height)
            means |= {f"{metric}_diff": paired.mean(), f"{metric}_diff_std": paired.std()}
            if figures.height < baseline.height and paired.count():
                means[metric] = (baseline[metric] + paired.mean()).mean()
        return means

    def _figures(self, fold: Decided, truth: Truth) -> Figures:
        """Some metrics are for each class. Those that need two classes are missing without."""
        found: Figures = {"seconds": [fold.seconds]}
        if fold.scores.kind != "votes":
            counted = range(len(truth.classes)) if truth.positive is None else [truth.positive]
            columns = [(fold.scores.values[:, code], truth.codes == code) for code in counted]
            ranked = class_score_metrics(columns, truth.weights)
            found |= {name: [getattr(one, name) for one in ranked] for name in ("average_precision", "roc_auc")}
            if fold.scores.kind == "probabilities":
                found |= {name: [sum(getattr(one, name) for one in ranked)] for name in ("brier", "log_loss")}
        if fold.predicted is None:
            return found
        if truth.costs is not None:
            found["cost"] = [float(truth.costs.charged(truth.codes, fold.predicted) @ truth.mass)]
        if truth.mass.any():
            found["flag_rate"] = [float(np.average(fold.predicted == truth.positive, weights=truth.weights))]
        if truth.has_two_classes:
            found |= {name: [value] for name, value in truth.metrics(fold.predicted, self._goal.objective.beta).items()}
            right = sums(truth.codes, truth.mass * (fold.predicted == truth.codes), len(truth.classes))
            with np.errstate(invalid="ignore"):
                found["balanced_accuracy"] = (right / sums(truth.codes, truth.weights, len(right))).tolist()
        return found

    def _recommended(self, tables: dict[str, pl.DataFrame]) -> str:
        """The baseline, unless others beat it by more than a standard error: then the best of those."""
        metric = self._goal.metric
        sign = -1 if metric in LOWER_IS_BETTER else 1
        names = [name for name in tables if name != "none" or not self._limits.given]
        paired = {name: (tables[name][metric] - tables[BASELINE][metric]).drop_nulls() for name in names}
        gains = {name: sign * values.to_numpy() for name, values in paired.items()}
        ahead = [name for name in gains if _beyond_standard_error(gains[name])]
        return max(ahead, key=lambda name: gains[name].mean(), default=BASELINE)


def _pooled(folds: list[Decided]) -> Decided:
    rows, scores, predicted, seconds = zip(*folds, strict=True)
    values = Scores(np.concatenate([part.values for part in scores]), scores[0].kind)
    decisions = None if any(part is None for part in predicted) else np.concatenate(predicted)
    return Decided(np.concatenate(rows), values, decisions, float(np.mean(seconds)))


def _beyond_standard_error(gains: Floats) -> bool:
    return len(gains) > 1 and bool(gains.mean() > gains.std(ddof=1) / math.sqrt(len(gains)) + 1e-12)
