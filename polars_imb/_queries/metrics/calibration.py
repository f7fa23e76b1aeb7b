"""Predicted probabilities against the share of rows that turn out positive."""

from __future__ import annotations

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_imb._queries.groups import Groups
from polars_imb._queries.scored import Scored, ScoredRows
from polars_imb._queries.tables import AnyFrame, Figures
from polars_imb._utils.arrays import Floats, equal_bins, sums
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
    bins, mass = equal_bins(rows.scores, rows.most_bins(binning.bins), rows.weights), rows.weights
    if mass is None:
        amounts = [None, rows.scores, rows.positive, None]
    else:
        amounts = [mass, mass * rows.scores, mass * rows.positive, mass**2 if rows.squares is None else rows.squares]
    table = np.array([sums(bins, values) for values in amounts])
    count, predicted, positives, squares = table[:, table[0] > 0]
    observed = positives / count
    return np.array([count, predicted / count, observed, *_wilson(observed, count**2 / squares, binning.confidence)])


def _wilson(share: Floats, rows: Floats, confidence: float) -> tuple[Floats, Floats]:
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    middle = (share + z**2 / (2 * rows)) / (1 + z**2 / rows)
    half = z * np.sqrt(share * (1 - share) / rows + z**2 / (4 * rows**2)) / (1 + z**2 / rows)
    return np.clip(middle - half, 0, share), np.clip(middle + half, share, 1)
