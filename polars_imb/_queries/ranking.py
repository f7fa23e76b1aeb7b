"""How well scores rank the rows of one class above the rest."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Mask, spans


class ScoreMetrics(NamedTuple):
    """The first two need both classes, and the last needs scores that could be probabilities. Else they are NaN."""

    average_precision: float
    roc_auc: float
    brier: float


class _Side:
    """The scores of the positive rows, or of the negative ones, in ascending order and with any weights."""

    def __init__(self, scores: Floats, weights: Floats | None, rows: Mask) -> None:
        self.scores, self._weights = scores[rows], None if weights is None else weights[rows]
        if self._weights is None:
            self.scores.sort()
            self.total = float(len(self.scores))
        else:
            order = np.argsort(self.scores)
            self.scores, self._weights = self.scores[order], self._weights[order]
            self._running = np.append(0, self._weights[::-1].cumsum())  # the weight of the top 0, 1, 2 ... rows
            self.total = float(self._running[-1])

    def reaching(self, thresholds: Floats, *, strictly: bool = False) -> Floats:
        count = len(self.scores) - self.scores.searchsorted(thresholds, "right" if strictly else "left")
        return count.astype(np.float64) if self._weights is None else self._running[count]

    def sum(self, values: Floats, rows: slice = slice(None)) -> float:
        return float(values.sum() if self._weights is None else (values * self._weights[rows]).sum())

    def squared_error(self, truth: int) -> float:
        parts = spans(len(self.scores), tuning.DISTANCE_CELLS)
        return sum(self.sum(np.square(self.scores[span] - truth), span) for span in parts)


@np.errstate(all="ignore")  # a query may come here with bad scores or weights before its guards refuse them
def score_metrics(scores: Floats, positive: Mask, weights: Floats | None = None) -> ScoreMetrics:
    positives, negatives = _Side(scores, weights, positive), _Side(scores, weights, ~positive)
    precision = auc = brier = math.nan
    if positives.total > 0 and negatives.total > 0:
        tp, fp = positives.reaching(positives.scores), negatives.reaching(positives.scores)
        precision = positives.sum(tp / np.where(tp > 0, tp + fp, 1)) / positives.total
        outranked_by = (fp + negatives.reaching(positives.scores, strictly=True)) / 2
        auc = 1 - positives.sum(outranked_by) / positives.total / negatives.total
    if scores.min(initial=0) >= 0 and scores.max(initial=1) <= 1:
        brier = (positives.squared_error(1) + negatives.squared_error(0)) / (positives.total + negatives.total or 1)
    return ScoreMetrics(precision, auc, brier)
