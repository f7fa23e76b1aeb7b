"""Predicted probabilities against the share of rows that turn out positive."""

from __future__ import annotations

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_imb._queries.groups import Groups
from polars_imb._queries.scored import Scored, ScoredRows
from polars_imb._queries.tables import AnyFrame, Figures
from polars_imb._utils.arrays import Floats, effective_weights, equal_bins, sums
from polars_imb._utils.columns import Frame

_FIGURES = ("count", "predicted", "observed", "observed_low", "observed_high")


class Binning(NamedTuple):
    bins: int
    confidence: float


def calibration(frame: AnyFrame, scored: Scored, groups: Groups, binning: Binning) -> Frame:
    def figures(rows: ScoredRows) -> Figures:
        scored.check_probabilities(rows, "calibration")
        return dict(zip(_FIGURES, _bins(rows, binning), strict=True))

    schema = {**dict.fromkeys(_FIGURES, pl.Float64()), "count": scored.amounts.count_dtype}
    return scored.tabulated(frame, groups, figures, schema)


def _bins(rows: ScoredRows, binning: Binning) -> Floats:
    """The figures of each bin, with the shape (figures, bins)."""
    bins = equal_bins(rows.scores, rows.most_bins(binning.bins), rows.weights)
    mass, length = np.ones(len(bins)) if rows.weights is None else rows.weights, int(bins.max(initial=0)) + 1
    cells, side = 2 * bins + rows.positive, rows.positive.view(np.uint8)
    totals = sums(cells, mass, 2 * length).reshape(-1, 2)
    # Weights may depend on the class, so each class has its own effective count. One that a bin lacks weighs as usual.
    own = effective_weights(cells, mass, 2 * length, rows.squares).reshape(-1, 2)
    usual = effective_weights(side, mass, 2, rows.squares)
    each = np.where(own > 0, own, np.where(usual > 0, usual, usual.max()))
    filled = totals.any(axis=1)
    (negatives, positives), (of_negative, of_positive) = totals[filled].T, each[filled].T
    count, effective = negatives + positives, negatives / of_negative + positives / of_positive
    shares = np.array(_wilson(positives / of_positive / effective, effective, binning.confidence))
    low, high = shares * of_positive / (shares * of_positive + (1 - shares) * of_negative)
    return np.array([count, sums(bins, mass * rows.scores, length)[filled] / count, positives / count, low, high])


def _wilson(share: Floats, rows: Floats, confidence: float) -> tuple[Floats, Floats]:
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    middle = (share + z**2 / (2 * rows)) / (1 + z**2 / rows)
    half = z * np.sqrt(share * (1 - share) / rows + z**2 / (4 * rows**2)) / (1 + z**2 / rows)
    return np.clip(middle - half, 0, share), np.clip(middle + half, share, 1)
