"""The binomial tests behind the guarantees."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any

import numpy as np

from polars_imb._queries.rates import Rates
from polars_imb._utils.arrays import Floats, Mask


def binomial_tail(least: Any, rows: Any, chance: float) -> Any:
    """P(Binomial(rows, chance) >= least), for a `least` of 1 or more, at any count."""
    from scipy.special import betainc

    return betainc(least, rows - least + 1, chance)


def fewest_rows(chance: float, delta: float) -> int:
    """That can pass a test of this chance, if all of them are right."""
    return math.ceil(math.log(delta) / math.log(chance)) if chance else 1


def proves_precision(rates: Rates, limit: float, delta: float) -> Mask:
    """
    Those of some ascending thresholds whose precision on new rows reaches the limit, all but with probability delta.

    Thresholds are tested from a high one downwards, until one fails (Angelopoulos et al., 2021). The highest have too
    few rows to pass, so a sequence starts at each of several counts that double, with a share of delta. One that
    reaches the next start hands its share on, since it has spent none of it.
    """
    hits, flagged = rates.tp[::-1], (rates.tp + rates.fp)[::-1]
    if limit == 0:
        return np.ones(len(hits), bool)
    fewest, most = fewest_rows(limit, delta), rates.positives / limit  # rows that could pass
    counts = fewest * 2 ** np.arange(1 + int(math.log2(max(most / fewest, 1))))
    share = delta / len(counts)
    tails = _tails(hits, flagged, limit, share)
    passed, level = np.zeros(len(hits), bool), 0.0
    for start, stop in pairwise([*flagged.searchsorted(counts).tolist(), len(hits)]):
        level += share
        passed[start:stop] = np.logical_and.accumulate(tails[start:stop] <= level)
        if not passed[start:stop].all():
            level = 0
    return passed[::-1]


def _tails(hits: Floats, flagged: Floats, limit: float, negligible: float) -> Floats:
    """They are slow to work out, so one is 0 where Hoeffding's bound is negligible, and 1 below the limit."""
    excess = hits - limit * flagged
    tails = np.where(excess > 0, 0.0, 1.0)
    unclear = (excess > 0) & (2 * excess**2 < -math.log(negligible) * flagged)
    tails[unclear] = binomial_tail(hits[unclear], flagged[unclear], limit)
    return tails
