"""What is found among the highest scores, a bin at a time."""

from __future__ import annotations

from functools import partial

import numpy as np
import polars as pl

from polars_imb._queries.groups import Groups
from polars_imb._queries.scored import Scored, ScoredRows
from polars_imb._queries.tables import AnyFrame, Figures
from polars_imb._queries.thresholds.curve import counts_by_score
from polars_imb._utils.arrays import bin_starts
from polars_imb._utils.columns import Frame

_FIGURES = ("low", "high", "count", "positives", "rate", "lift", "flag_rate", "recall")


def gains(frame: AnyFrame, scored: Scored, groups: Groups, bins: int) -> Frame:
    schema = dict.fromkeys(_FIGURES, pl.Float64()) | dict.fromkeys(("count", "positives"), scored.amounts.count_dtype)
    return scored.tabulated(frame, groups, partial(_bins, bins=bins), schema)


def _bins(rows: ScoredRows, bins: int) -> Figures:
    scores, rates = counts_by_score(rows)
    flagged, total = rates.tp + rates.fp, rates.positives + rates.negatives
    starts = bin_starts(np.diff(flagged, prepend=0), rows.most_bins(bins))
    first, last = np.append(0, starts), np.append(starts, len(scores)) - 1
    count, positives = np.diff(flagged[last], prepend=0), np.diff(rates.tp[last], prepend=0)
    with np.errstate(invalid="ignore"):
        rate, so_far = positives / count, [flagged[last] / total, rates.tp[last] / rates.positives]
        figures = [scores[last], scores[first], count, positives, rate, rate * total / rates.positives, *so_far]
    return dict(zip(_FIGURES, figures, strict=True))
