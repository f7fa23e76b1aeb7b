"""How well scores rank the rows of one class above the rest, and how near they are to its probability."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from polars_imb._queries.rates import fraction
from polars_imb._queries.small_groups import RankedGroups, map_ranked
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, Mask, spans

_LEAST_PROBABILITY = 2.0**-52  # so that one confident mistake does not make the log loss infinite


class ScoreMetrics(NamedTuple):
    """The two losses need scores that could be probabilities, and the others both classes. Else they are NaN."""

    average_precision: Any
    roc_auc: Any
    brier: Any
    log_loss: Any
    ks: Any
    gini: Any
    partial_auc: Any  # up to a false-positive rate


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


def ranking_metrics(mass: Floats, tp: Floats, fp: Floats, fp_above: Floats, negatives: Any, max_fpr: float) -> Floats:
    """
    Average precision, ROC AUC, KS and partial AUC, along the last axis.

    Each positive row has its `mass`, the positives and negatives that reach its score, and the negatives above it.
    """
    positives, negatives = mass.sum(axis=-1, keepdims=True), np.expand_dims(negatives, -1)
    with np.errstate(invalid="ignore", divide="ignore"):
        precision = (mass * fraction(tp, tp + fp)).sum(axis=-1, keepdims=True) / positives
        auc = 1 - (mass * (fp + fp_above)).sum(axis=-1, keepdims=True) / 2 / positives / negatives
        ks = (tp / positives - fp / negatives).max(axis=-1, keepdims=True, initial=0)
        area = auc if max_fpr == 1 else _partial_auc(mass / positives, fp_above / negatives, fp / negatives, max_fpr)
    return np.where((positives > 0) & (negatives > 0), [precision, auc, ks, area], np.nan)[..., 0]


def _partial_auc(share: Floats, start: Floats, end: Floats, max_fpr: float) -> Floats:
    """A row lifts the curve by its share, evenly from `start` to `end`. The area is rescaled as by McClish (1989)."""
    rising = np.clip(max_fpr, start, end) - start
    widths = (max_fpr - end).clip(0) + fraction(rising**2 / 2, end - start)
    area, guessing = (share * widths).sum(axis=-1, keepdims=True), max_fpr**2 / 2
    return np.asarray((1 + (area - guessing) / (max_fpr - guessing)) / 2)


def with_losses(ranking: Floats, brier: Any, log_loss: Any) -> ScoreMetrics:
    precision, auc, ks, area = ranking
    return ScoreMetrics(precision, auc, brier, log_loss, ks, 2 * auc - 1, area)


def log_loss_of(probability: Floats) -> Floats:
    """A row's log loss, given the probability of its own class."""
    return -np.log(np.maximum(probability, _LEAST_PROBABILITY))


def are_probabilities(scores: Floats) -> bool:
    return bool(scores.min(initial=0) >= 0 and scores.max(initial=1) <= 1)


def score_metrics(
    columns: Sequence[tuple[Floats, Mask]], weights: Floats | None = None, max_fpr: float = 1
) -> ScoreMetrics:
    """For the scores of one class against the rest, with its rows marked; or for those of every class."""
    return over_classes(class_score_metrics(columns, weights, max_fpr))


def class_score_metrics(
    columns: Sequence[tuple[Floats, Mask]], weights: Floats | None, max_fpr: float = 1
) -> list[ScoreMetrics]:
    return [_of_class(*column, weights, max_fpr, alone=len(columns) == 1) for column in columns]


def small_group_metrics(
    columns: Sequence[tuple[Floats, Mask]], weights: Floats | None, max_fpr: float, sizes: Ints
) -> ScoreMetrics:
    """`score_metrics` for each of many groups of rows, which lie end to end."""

    def of_class(positive: Mask, ranked: RankedGroups) -> ScoreMetrics:
        (mass, others), scores = ranked.sides(positive, weights), ranked.scores
        tp, fp, chances = ranked.reaching(mass), ranked.reaching(others), scores.clip(0, 1)
        ranking = ranking_metrics(mass, tp, fp, ranked.above(others), fp[:, -1], max_fpr)
        total = np.where((scores[:, 0] <= 1) & (scores[:, -1] >= 0), tp[:, -1] + fp[:, -1], np.nan)
        losses = row_losses(chances, mass > 0, alone=len(columns) == 1)
        with np.errstate(invalid="ignore"):
            return with_losses(ranking, *(((mass + others) * loss).sum(axis=1) / total for loss in losses))

    found = np.empty((len(columns), len(ScoreMetrics._fields), len(sizes)))
    for of_column, (scores, positive) in zip(found, columns, strict=True):
        for groups, figures in map_ranked(partial(of_class, positive), scores, sizes):
            of_column[:, groups] = figures
    return over_classes([ScoreMetrics(*of_column) for of_column in found])


def row_losses(scores: Floats, positive: Mask, *, alone: bool) -> tuple[Floats, Floats]:
    """Each row's Brier score and log loss. Unless a class's scores are `alone`, other rows pay in their own columns."""
    return np.square(scores - positive), log_loss_of(np.where(positive, scores, 1 - scores if alone else 1))


def over_classes(found: Sequence[ScoreMetrics]) -> ScoreMetrics:
    """The losses add up, and the others are means over the classes that the rows have."""
    total = ScoreMetrics(*np.sum(found, axis=0))
    with np.errstate(invalid="ignore"):
        means = np.nansum(found, axis=0) / np.count_nonzero(~np.isnan(found), axis=0)
    return ScoreMetrics(*means)._replace(brier=total.brier, log_loss=total.log_loss)


def _of_class(scores: Floats, positive: Mask, weights: Floats | None, max_fpr: float, *, alone: bool) -> ScoreMetrics:
    positives, negatives = Side(scores, weights, positive), Side(scores, weights, ~positive)
    ranked, total = positives.scores, positives.total + negatives.total
    mass = np.ones(len(ranked)) if positives.weights is None else positives.weights
    reaching = positives.reaching(ranked), negatives.reaching(ranked), negatives.reaching(ranked, strictly=True)
    brier = log_loss = math.nan
    if total > 0 and are_probabilities(scores):
        brier = (positives.sum(lambda p: np.square(1 - p)) + negatives.sum(np.square)) / total
        log_loss = (positives.sum(log_loss_of) + (negatives.sum(lambda p: log_loss_of(1 - p)) if alone else 0)) / total
    return with_losses(ranking_metrics(mass, *reaching, negatives.total, max_fpr), brier, log_loss)
