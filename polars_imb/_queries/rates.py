"""
Metrics from the four counts of one class against the rest.

Each takes a single division, so that equal fractions give equal floats. A metric is NaN where the rows
lack a class that it needs. Precision and MCC are 0 where nothing is flagged.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from polars_imb._utils.arrays import Floats

CURVE_METRICS = ("precision", "recall", "specificity", "f1", "gmean", "mcc", "balanced_accuracy")

LOWER_IS_BETTER = ("brier", "log_loss", "cost")

MetricName: TypeAlias = Literal[
    "precision", "recall", "specificity", "f1", "gmean", "mcc", "balanced_accuracy", "fbeta", "youden", "cost"
]


def fraction(above: Floats, below: Floats) -> Floats:
    """A quotient in which 0 / 0 is 0."""
    return above / np.where(below > 0, below, 1)


def correlation(covariance: Floats, variances: Floats) -> Floats:
    return np.copysign(np.sqrt(fraction(covariance * covariance, variances)), covariance) + 0.0


@dataclass(frozen=True)
class Rates:
    """The rows that are flagged, rightly and wrongly, out of the positives and the negatives."""

    tp: Floats
    fp: Floats
    positives: Any  # an array, or one number for all
    negatives: Any

    def named(self, *names: str, beta: float = 1) -> dict[str, Floats]:
        with np.errstate(invalid="ignore", divide="ignore"):
            return {name: self._fbeta(beta) if name == "fbeta" else getattr(self, name) for name in names}

    @property
    def fn(self) -> Floats:
        return np.asarray(self.positives - self.tp)

    @property
    def tn(self) -> Floats:
        return np.asarray(np.maximum(self.negatives - self.fp, 0.0))

    @property
    def precision(self) -> Floats:
        return fraction(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> Floats:
        return np.asarray(self.tp / self.positives)

    @property
    def specificity(self) -> Floats:
        return np.asarray(self.tn / self.negatives)

    @property
    def fpr(self) -> Floats:
        return np.asarray(self.fp / self.negatives)

    @property
    def flag_rate(self) -> Floats:
        return np.asarray((self.tp + self.fp) / (self.positives + self.negatives))

    @property
    def f1(self) -> Floats:
        return self._fbeta(1)

    @property
    def gmean(self) -> Floats:
        return np.asarray(np.sqrt(self.tp * self.tn / (self.positives * self.negatives)))

    @property
    def balanced_accuracy(self) -> Floats:
        right = self.tp * self.negatives + self.tn * self.positives
        return np.asarray(right / (2 * self.positives * self.negatives))

    @property
    def youden(self) -> Floats:
        return 2 * self.balanced_accuracy - 1

    @property
    def mcc(self) -> Floats:
        both, fn, tn = self.positives * self.negatives, self.fn, self.tn
        found = correlation(self.tp * tn - self.fp * fn, both * (self.tp + self.fp) * (tn + fn))
        return np.where(both > 0, found, np.nan)

    def _fbeta(self, beta: float) -> Floats:
        hits = (1 + beta**2) * self.tp
        return np.where(self.positives > 0, hits / (hits + beta**2 * self.fn + self.fp), np.nan)
