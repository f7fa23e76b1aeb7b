"""Whether some groups of new rows differ from a histogram: by more than chance would give, and by enough to matter."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from polars_imb._queries.rates import fraction
from polars_imb._utils.arrays import Floats, Mask
from polars_imb.model._scoring.histograms import Histogram

FALSE_ALARMS = 0.05  # Without any drift, at most this share of the calls mark something.
_LEAST_PSI = 0.1  # A PSI matters if it is this far above what chance gives,
_LEAST_FACTOR = 2  # and a tail if its share has grown or shrunk by this factor.


class Stability(NamedTuple):
    """Each has a value for each group."""

    psi: Floats
    outside_rate: Floats
    drifted: Mask


class _Sample(NamedTuple):
    """Each bin's share, and the effective rows of a sample whose rows all weighed as that bin's do."""

    shares: Floats
    rows: Floats

    @staticmethod
    def of(counts: Floats, row_weights: Floats) -> _Sample:
        total = counts.sum(axis=-1, keepdims=True)
        shares = fraction(counts, total)
        usual = (shares * row_weights).sum(axis=-1, keepdims=True)
        return _Sample(shares, fraction(total, np.maximum(row_weights, usual)))


def stability(histogram: Histogram, sums: Floats, level: float) -> Stability:
    """The `sums` of weights and of their squares have the shape (2, groups, bins). Each bin is tested at `level`."""
    counts, squares = sums
    before = _Sample.of(histogram.counts, histogram.row_weights)
    after = _Sample.of(_expected_levels_pooled(histogram, counts), fraction(squares, counts))
    # A share counts as half a row of the smaller sample at least, so that a bin which both lack adds nothing.
    least = 0.5 / np.minimum(before.rows, after.rows).clip(1)
    old, new = np.maximum(before.shares, least), np.maximum(after.shares, least)
    psi = ((new - old) * np.log(new / old)).sum(axis=-1)
    by_chance = ((1 - before.shares) * (before.shares > 0) * (1 / before.rows + 1 / after.rows.clip(1))).sum(axis=-1)
    changed = _p_values(before, after) < level
    doubled = np.maximum(old, new) >= _LEAST_FACTOR * np.minimum(old, new)
    drifted = (changed.any(axis=-1) & (psi - by_chance >= _LEAST_PSI)) | (changed & doubled)[:, histogram.tails].any(-1)
    has_range = histogram.cuts is not None and np.isfinite(histogram.cuts).all()
    outside = after.shares[:, 0] + after.shares[:, -2] if has_range else np.full(len(psi), np.nan)
    return Stability(psi, outside, drifted)


def _expected_levels_pooled(histogram: Histogram, counts: Floats) -> Floats:
    """Unseen levels count among the rare ones, up to twice the share that the reference leads one to expect."""
    if histogram.kind != "levels":
        return counts
    expected = np.minimum(counts[:, -2], _LEAST_FACTOR * histogram.lone_share * counts.sum(axis=-1))
    pooled = counts.copy()
    pooled[:, -3] += expected
    pooled[:, -2] -= expected
    return pooled


def _p_values(before: _Sample, after: _Sample) -> Floats:
    """The exact two-sided test of how a bin's rows divide between the samples (Przyborowski and Wilenski, 1940)."""
    old, new, share = before.shares * before.rows, after.shares * after.rows, after.rows / (before.rows + after.rows)
    rising = np.where(new > 0, betainc(new, old + 1, share), 1)
    falling = np.where(old > 0, betainc(old, new + 1, 1 - share), 1)
    return np.asarray(2 * np.minimum(rising, falling))
