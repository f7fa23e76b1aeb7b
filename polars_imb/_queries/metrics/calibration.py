"""Predicted probabilities against the share of rows that turn out positive."""

from __future__ import annotations

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_imb._queries.groups import Groups, runs
from polars_imb._queries.ranking import are_probabilities
from polars_imb._queries.scored import Scored, ScoredRows
from polars_imb._queries.tables import as_series, then
from polars_imb._utils.arrays import Floats, equal_bins, sums
from polars_imb._utils.columns import Frame
from polars_imb._utils.errors import ImbalanceError

_FIGURES = ("count", "predicted", "observed", "observed_low", "observed_high")


class Binning(NamedTuple):
    bins: int
    confidence: float


def calibration(frame: Frame, scored: Scored, groups: Groups, binning: Binning) -> Frame:
    counted = pl.Int64() if scored.amounts.weight is None else pl.Float64()
    schema = groups.schema({**dict.fromkeys(_FIGURES, pl.Float64()), "count": counted})

    def finish(table: pl.DataFrame) -> pl.DataFrame:
        table, sizes = groups.sort(table)
        rows = scored.read(table)
        if not are_probabilities(rows.scores):
            raise ImbalanceError(
                f"column {scored.score.name!r} runs from {rows.scores.min():g} to {rows.scores.max():g}, "
                "and calibration is about probabilities, which lie in [0, 1]"
            )
        each = [_bins(rows[run], binning) for run in runs(sizes)]
        count, *shares = as_series(dict(zip(_FIGURES, np.hstack(each), strict=True)))
        return groups.result(
            table, sizes, np.array([figures.shape[1] for figures in each]), [count.cast(counted), *shares]
        )

    return then(frame.select(**groups.columns, **scored.inputs), finish, schema)


def _bins(rows: ScoredRows, binning: Binning) -> Floats:
    """The figures of each bin, with the shape (figures, bins)."""
    bins, mass = equal_bins(rows.scores, binning.bins, rows.weights), rows.weights
    amounts = (
        [None, rows.scores, rows.positive, None]
        if mass is None
        else [mass, mass * rows.scores, mass * rows.positive, mass**2]
    )
    table = np.array([sums(bins, values) for values in amounts])
    count, predicted, positives, squares = table[:, table[0] > 0]
    observed = positives / count
    return np.array([count, predicted / count, observed, *_wilson(observed, count**2 / squares, binning.confidence)])


def _wilson(share: Floats, rows: Floats, confidence: float) -> tuple[Floats, Floats]:
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    middle = (share + z**2 / (2 * rows)) / (1 + z**2 / rows)
    half = z * np.sqrt(share * (1 - share) / rows + z**2 / (4 * rows**2)) / (1 + z**2 / rows)
    return np.clip(middle - half, 0, share), np.clip(middle + half, share, 1)
