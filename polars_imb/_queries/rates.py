"""
Metrics from the four counts of one class against the rest.

Each takes a single division, so that equal fractions give equal floats. A metric is null where the rows
lack a class that it needs. Precision and MCC are 0 where nothing is flagged.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

import polars as pl

CURVE_METRICS = ("precision", "recall", "specificity", "f1", "gmean", "mcc", "balanced_accuracy")

MetricName: TypeAlias = Literal[
    "precision", "recall", "specificity", "f1", "gmean", "mcc", "balanced_accuracy", "fbeta", "youden", "cost"
]


def fraction(above: pl.Expr, below: pl.Expr) -> pl.Expr:
    return (above / below).fill_nan(0.0)


def correlation(covariance: pl.Expr, variances: pl.Expr) -> pl.Expr:
    return pl.when(variances > 0).then(covariance.sign() * (covariance * covariance / variances).sqrt()).otherwise(0.0)


@dataclass(frozen=True)
class Rates:
    """The counts are Float64 columns."""

    tp: pl.Expr
    fp: pl.Expr
    fn: pl.Expr
    tn: pl.Expr

    @staticmethod
    def of_columns() -> Rates:
        return Rates(pl.col("tp"), pl.col("fp"), pl.col("fn"), pl.col("tn"))

    def named(self, *names: str) -> dict[str, pl.Expr]:
        return {name: getattr(self, name) for name in names}

    @property
    def precision(self) -> pl.Expr:
        return fraction(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> pl.Expr:
        return (self.tp / self._positives).fill_nan(None)

    @property
    def specificity(self) -> pl.Expr:
        return (self.tn / self._negatives).fill_nan(None)

    @property
    def f1(self) -> pl.Expr:
        return self.fbeta(1)

    def fbeta(self, beta: float) -> pl.Expr:
        hits = (1 + beta**2) * self.tp
        return pl.when(self._positives > 0).then(hits / (hits + beta**2 * self.fn + self.fp))

    @property
    def gmean(self) -> pl.Expr:
        return (self.tp * self.tn / (self._positives * self._negatives)).sqrt().fill_nan(None)

    @property
    def balanced_accuracy(self) -> pl.Expr:
        right = self.tp * self._negatives + self.tn * self._positives
        return (right / (2 * self._positives * self._negatives)).fill_nan(None)

    @property
    def youden(self) -> pl.Expr:
        return 2 * self.balanced_accuracy - 1

    @property
    def mcc(self) -> pl.Expr:
        variances = self._positives * self._negatives * (self.tp + self.fp) * (self.tn + self.fn)
        both = pl.when(self._positives > 0, self._negatives > 0)
        return both.then(correlation(self.tp * self.tn - self.fp * self.fn, variances))

    @property
    def _positives(self) -> pl.Expr:
        return self.tp + self.fn

    @property
    def _negatives(self) -> pl.Expr:
        return self.tn + self.fp
