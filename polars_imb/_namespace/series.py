"""`.imb` on a Series."""

from __future__ import annotations

from typing import Any

import polars as pl

from polars_imb._namespace.expr import ExprNamespace
from polars_imb._queries.counts import class_ratio
from polars_imb._queries.relevance import Points


class SeriesNamespace:
    """The expression methods, evaluated at once. They take the same options."""

    def __init__(self, series: pl.Series) -> None:
        self._series = series
        self._expr = ExprNamespace(pl.first())

    def ratio(self) -> float:
        """
        Divide the largest class's count by the smallest's.

        Examples
        --------
        >>> pl.Series(["a", "a", "a", "b", "b"]).imb.ratio()
        1.5
        """
        return class_ratio(self._series.to_frame(), self._series.name)

    def weights(self, *, weight: pl.Series | None = None, **options: Any) -> pl.Series:
        """Turn labels into a weight for each row, with a mean of 1."""
        return self._select(self._expr.weights(weight=None if weight is None else pl.last(), **options), weight=weight)

    def threshold(self, threshold: float) -> pl.Series:
        """Turn scores into the Boolean `score >= threshold`."""
        return self._select(self._expr.threshold(threshold))

    def top(self, k: int | None = None, *, fraction: float | None = None) -> pl.Series:
        """Flag the `k` highest scores, or that `fraction` of them."""
        return self._select(self._expr.top(k, fraction=fraction))

    def best_threshold(self, target: pl.Series, *, weight: pl.Series | None = None, **options: Any) -> float | None:
        """Find the best threshold for these scores, or None if there is none."""
        best = self._expr.best_threshold(pl.nth(1), weight=None if weight is None else pl.last(), **options)
        found: float | None = self._select(best, target=target, weight=weight).item()
        return found

    def correct_prior(self, *, trained: float, actual: float) -> pl.Series:
        """Move probabilities from the positive class's share in training to its real share."""
        return self._select(self._expr.correct_prior(trained=trained, actual=actual))

    def relevance(self, relevance: Points | None = None) -> pl.Series:
        """Turn a numeric target into its relevance."""
        return self._select(self._expr.relevance(relevance))

    def sera(self, prediction: pl.Series, relevance: Points | None = None) -> float:
        """Add up the squared errors of some predictions of this target, each times its relevance."""
        return float(self._select(self._expr.sera(pl.last(), relevance), prediction=prediction).item())

    def _select(self, expr: pl.Expr, **others: pl.Series | None) -> pl.Series:
        """Evaluate on a frame of this Series and then the others, which are named for their roles."""
        name = self._series.name
        columns = {role + "_" * (role == name): other for role, other in others.items() if other is not None}
        return pl.DataFrame({name: self._series, **columns}).select(expr).to_series()
