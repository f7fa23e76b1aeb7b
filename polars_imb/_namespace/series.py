"""`.imb` on a Series."""

from __future__ import annotations

from typing import Any

import polars as pl

from polars_imb._namespace.expr import ExprNamespace
from polars_imb._namespace.inspection import Inspection


class SeriesNamespace:
    """The expression methods, evaluated at once. They take the same options."""

    def __init__(self, series: pl.Series) -> None:
        self._series = series
        self._expr = ExprNamespace(pl.lit(series))

    def ratio(self) -> float:
        """
        Divide the largest class's count by the smallest's.

        Examples
        --------
        >>> pl.Series(["a", "a", "a", "b", "b"]).imb.ratio()
        1.5
        """
        return Inspection(self._series.to_frame()).ratio(self._series.name)

    def weights(self, *, weight: pl.Series | None = None, **options: Any) -> pl.Series:
        """Turn labels into a weight for each row, with a mean of 1."""
        return pl.select(self._expr.weights(weight=_literal(weight), **options)).to_series()

    def threshold(self, threshold: float) -> pl.Series:
        """Turn scores into the Boolean `score >= threshold`."""
        return pl.select(self._expr.threshold(threshold)).to_series()

    def best_threshold(self, target: pl.Series, *, weight: pl.Series | None = None, **options: Any) -> float | None:
        """Find the best threshold for these scores, or None if there is none."""
        best: float | None = pl.select(
            self._expr.best_threshold(pl.lit(target), weight=_literal(weight), **options)
        ).item()
        return best

    def correct_prior(self, *, trained: float, actual: float) -> pl.Series:
        """Move probabilities from the positive class's share in training to its real share."""
        return pl.select(self._expr.correct_prior(trained=trained, actual=actual)).to_series()


def _literal(series: pl.Series | None) -> pl.Expr | None:
    return None if series is None else pl.lit(series)
