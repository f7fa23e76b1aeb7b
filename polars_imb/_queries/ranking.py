"""How well scores rank the rows of one class above the rest, and how near they are to its probability."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from polars_imb._queries.rates import fraction
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, Mask, spans

_LEAST_PROBABILITY = 2.0**-52  # so that one confident mistake does not make the log loss infinite


class ScoreMetrics(NamedTuple):
    """The first two need both classes, and the last two scores that could be probabilities. Else they are NaN."""

    average_precision: Any
    roc_auc: Any
    brier: Any
    log_loss: Any


class Side:
    """The scores of some rows, such as the positive ones, in ascending order and with any weights."""

    def __init__(self, scores: Floats, weights: Floats | None, rows: Mask | None = None) -> None:
        self.scores = scores.copy() if rows is None else scores[rows]
        self.weights = weights if weights is None or rows is None else weights[rows]
        if self.weights is None:
            self.scores.sort()
            self.total = float(len(self.scores))
        else:
            order = np.argsort(self.scores)
            self.scores, self.weights = self.scores[order], self.weights[order]
            self._running = np.append(0, self.weights[::-1].cumsum())  # the weight of the top 0, 1, 2 ... rows
            self.total = float(self._running[-1])

    def top(self, count: Ints) -> Floats:
        """The weight of this many of the highest rows."""
        return count.astype(np.float64) if self.weights is None else self._running[count]

    def reaching(self, thresholds: Floats, *, strictly: bool = False) -> Floats:
        return self.top(len(self.scores) - self.scores.searchsorted(thresholds, "right" if strictly else "left"))

    def sum(self, function: Callable[[Floats], Floats]) -> float:
        """The weighted sum of a function of the scores."""
        total = 0.0
        for span in spans(len(self.scores), tuning.DISTANCE_CELLS):
            values = function(self.scores[span])
            total += float(values.sum() if self.weights is None else (values * self.weights[span]).sum())
        return total


def ranking_metrics(mass: Floats, tp: Floats, fp: Floats, fp_above: Floats, negatives: Any) -> tuple[Any, Any]:
    """
    Average precision and ROC AUC, along the last axis.

    Each positive row has its `mass`, the positives and negatives that reach its score, and the negatives above it.
    """
    positives = mass.sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        precision = (mass * fraction(tp, tp + fp)).sum(axis=-1) / positives
        auc = 1 - (mass * (fp + fp_above)).sum(axis=-1) / 2 / positives / negatives
    return np.where(negatives > 0, precision, np.nan), auc


def log_loss_of(probability: Floats) -> Floats:
    """A row's log loss, given the probability of its own class."""
    return -np.log(np.maximum(probability, _LEAST_PROBABILITY))


def are_probabilities(scores: Floats) -> bool:
    return bool(scores.min(initial=0) >= 0 and scores.max(initial=1) <= 1)


def score_metrics(columns: Sequence[tuple[Floats, Mask]], weights: Floats | None = None) -> ScoreMetrics:
    """For the scores of one class against the rest, with its rows marked; or for those of every class."""
    return over_classes(class_score_metrics(columns, weights))


def class_score_metrics(columns: Sequence[tuple[Floats, Mask]], weights: Floats | None) -> list[ScoreMetrics]:
    return [_of_class(*column, weights, alone=len(columns) == 1) for column in columns]


def over_classes(found: Sequence[ScoreMetrics]) -> ScoreMetrics:
    precision, auc, brier, log_loss = np.sum(found, axis=0)
    return ScoreMetrics(precision / len(found), auc / len(found), brier, log_loss)


def _of_class(scores: Floats, positive: Mask, weights: Floats | None, *, alone: bool) -> ScoreMetrics:
    positives, negatives = Side(scores, weights, positive), Side(scores, weights, ~positive)
    ranked, total = positives.scores, positives.total + negatives.total
    mass = np.ones(len(ranked)) if positives.weights is None else positives.weights
    reaching = positives.reaching(ranked), negatives.reaching(ranked), negatives.reaching(ranked, strictly=True)
    brier = log_loss = math.nan
    if total > 0 and are_probabilities(scores):
        brier = (positives.sum(lambda p: np.square(1 - p)) + negatives.sum(np.square)) / total
        log_loss = (positives.sum(log_loss_of) + (negatives.sum(lambda p: log_loss_of(1 - p)) if alone else 0)) / total
    return ScoreMetrics(*ranking_metrics(mass, *reaching, negatives.total), brier, log_loss)
