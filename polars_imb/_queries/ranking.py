"""Scores against labels: how many rows of each class reach a threshold, and the metrics of the ranking."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import polars as pl

from polars_imb._queries.rates import fraction


@dataclass(frozen=True)
class Side:
    """The scores of the positive rows, or of the negative ones, with their weights if they have any."""

    scores: pl.Expr
    weights: pl.Expr | None

    @staticmethod
    def of(scores: pl.Expr, weights: pl.Expr | None, rows: pl.Expr) -> Side:
        return Side(scores.filter(rows), None if weights is None else weights.filter(rows))

    @property
    def total(self) -> pl.Expr:
        return self.scores.len().cast(pl.Float64) if self.weights is None else self._running.last()

    def reaching(self, thresholds: pl.Expr, side: Literal["left", "right"] = "left") -> pl.Expr:
        """The rows at or above each threshold; with "right", those strictly above it."""
        # Sorting the scores alone and placing a few thresholds among them beats sorting whole rows.
        count = self.scores.len() - self.scores.sort().search_sorted(thresholds, side)
        return count.cast(pl.Float64) if self.weights is None else self._running.gather(count)

    def mean(self, values: pl.Expr) -> pl.Expr:
        return values.mean() if self.weights is None else (values * self.weights).sum() / self.total

    @property
    def _running(self) -> pl.Expr:
        """The weight of the top 0, 1, 2 ... rows."""
        assert self.weights is not None
        return (
            self.weights.sort_by(self.scores, descending=True).cum_sum().extend_constant(0.0, 1).shift(fill_value=0.0)
        )


def ranking_metrics(scores: pl.Expr, positive: pl.Expr, weights: pl.Expr | None) -> dict[str, pl.Expr]:
    """Average precision and ROC AUC, which are null unless both classes occur."""
    positives, negatives = Side.of(scores, weights, positive), Side.of(scores, weights, ~positive)
    tp, fp = positives.reaching(positives.scores), negatives.reaching(positives.scores)
    outranked_by = (fp + negatives.reaching(positives.scores, "right")) / 2
    both = pl.when(positives.total > 0, negatives.total > 0)
    return {
        "average_precision": both.then(positives.mean(fraction(tp, tp + fp))),
        "roc_auc": both.then(1 - positives.mean(outranked_by) / negatives.total),
    }


def brier(probabilities: pl.Expr, positive: pl.Expr, weights: pl.Expr | None) -> pl.Expr:
    """The mean squared error, which is null unless the scores could be probabilities."""
    error = Side(probabilities, weights).mean((probabilities - positive.cast(pl.Float64)) ** 2)
    return pl.when(probabilities.is_between(0, 1).all()).then(error.fill_nan(0.0))
