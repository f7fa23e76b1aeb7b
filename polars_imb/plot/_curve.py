"""Enough of the threshold curve to draw it, from two readings of a frame of any size."""

from __future__ import annotations

import numpy as np
import polars as pl

from polars_imb._queries.groups import NO_GROUPS
from polars_imb._queries.scored import Scored
from polars_imb._queries.tables import collected
from polars_imb._queries.thresholds.curve import curve_of
from polars_imb._utils import constants, unstable
from polars_imb._utils.arrays import Floats
from polars_imb._utils.columns import Frame

_STEPS = 150


def summed_rows(frame: Frame, scored: Scored, *, every_score: bool = False) -> pl.DataFrame:
    """A table for `scored` that is exact at the positives' scores, and at enough others to draw the lines."""
    return collected(scored.summed(frame.lazy(), NO_GROUPS, None if every_score else _levels(frame.lazy(), scored)))


def curve_points(table: pl.DataFrame, scored: Scored, *needed: float) -> pl.DataFrame:
    """A point for each small step across, and for each small step in a rate, and those `needed`."""
    threshold = pl.col("threshold")
    across = (threshold - threshold.min()) / (threshold.max() - threshold.min())
    values = across, pl.col("recall"), pl.col("precision"), pl.col("specificity")
    moved = [(value * _STEPS).floor().is_first_distinct() for value in values]
    curve = curve_of(scored, NO_GROUPS, table).filter(threshold.is_finite())
    return curve.filter(pl.any_horizontal(moved) | threshold.is_in(list(needed)))


def _levels(frame: pl.LazyFrame, scored: Scored) -> Floats:
    """The positives' scores, the highest and the lowest, and an even sample of the rest."""
    size, empty = constants.CHART_THRESHOLDS, np.empty(0)
    kept, ends, sample, step = [empty], empty, empty, 1
    rows = frame.select(score=scored.score.floats.fill_nan(None), positive=scored.labels.equal(scored.positive))
    for batch in unstable.collect_batches(rows.drop_nulls()):
        scores = batch["score"].to_numpy()
        kept.append(scores[batch["positive"].to_numpy()])
        ends = np.append(ends, scores)
        if len(ends) > 2 * size:
            ends.partition([size, -size])
            ends = np.append(ends[:size], ends[-size:])
        sample = np.append(sample, scores[::step])
        while len(sample) > size:
            sample, step = sample[::2], 2 * step
    return np.unique(np.concatenate([*kept, ends, sample]))
