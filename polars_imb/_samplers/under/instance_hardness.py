"""Instance hardness: Smith, Martinez and Giraud-Carrier, 2014."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from polars_imb._core.dataset import Dataset
from polars_imb._core.plan import Plan, dropping
from polars_imb._utils import constants
from polars_imb._utils.arrays import Floats, Ints, Mask, members
from polars_imb._utils.estimators import learn, seeded
from polars_imb._utils.progress import steps


def instance_hardness(data: Dataset, keeps: Ints, *, estimator: Any, cv: int) -> Plan:
    """Keep the rows to whose class a model gives the highest probability, when it has not seen them."""
    if (keeps == data.counts).all():
        return Plan()
    rows = data.rows()
    if estimator is None:
        estimator = _default_estimator(len(rows))
    matrix = data.metric.design_matrix(rows.points)
    # One shuffle deals each class over the folds, and later breaks ties.
    classes = [data.rng.permutation(own) for own in members(rows.label, len(keeps))]
    fold = np.empty(len(rows), np.int64)
    fold[np.concatenate(classes)] = np.arange(len(rows)) % cv
    ease = np.empty(len(rows))
    for number in steps(range(min(cv, len(rows))), "fitting folds"):
        score = partial(_own_probability, seeded(estimator, data.rng), matrix, rows.label, fold == number)
        ease[fold == number] = learn(score, matrix, "fitting")
    return dropping(
        [own[np.argsort(-ease[own], kind="stable")[keep:]] for own, keep in zip(classes, keeps, strict=True)]
    )


def _default_estimator(rows: int) -> Any:
    """A forest costs much the same however few the rows are, which adds up over thousands of small groups."""
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.neighbors import KNeighborsClassifier

    if rows >= constants.FOREST_ROWS:
        return ExtraTreesClassifier(50)
    return KNeighborsClassifier(min(10, rows // 2), weights="distance")  # any fold leaves half the rows to fit on


def _own_probability(model: Any, matrix: Floats, labels: Ints, held_out: Mask) -> Floats:
    """The probability of each held-out row's class; 0 for a class that the other rows lack."""
    seen = np.unique(labels[~held_out])
    own = labels[held_out, None] == seen
    if len(seen) > 1:
        own = own * model.fit(matrix[~held_out], labels[~held_out]).predict_proba(matrix[held_out])
    probability: Floats = own.sum(axis=1)
    return probability
