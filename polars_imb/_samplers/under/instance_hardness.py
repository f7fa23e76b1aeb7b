"""Instance hardness: Smith, Martinez and Giraud-Carrier, 2014."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._utils import constants
from polars_imb._utils.arrays import Floats, Ints, Mask, members
from polars_imb._utils.estimators import learn, seeded
from polars_imb._utils.progress import steps


def instance_hardness(dataset: Dataset, keeps: Ints, *, estimator: Any, cv: int) -> Plan:
    """Keep the rows to whose class a model gives the highest probability, when it has not seen them."""
    if (keeps == dataset.counts).all():
        return Plan()
    rows, rng = dataset.rows(), dataset.rng()
    if estimator is None:
        estimator = _default_estimator(len(rows))
    matrix = dataset.distance.design_matrix(rows.points)
    # One shuffle deals each class over the folds, and later breaks ties.
    classes = [rng.permutation(places) for places in members(rows.code, len(keeps))]
    fold = np.empty(len(rows), np.int64)
    fold[np.concatenate(classes)] = np.arange(len(rows)) % cv
    probability = np.empty(len(rows))
    for number in steps(range(min(cv, len(rows))), "fitting folds"):
        score = partial(_own_probability, seeded(estimator, rng), matrix, rows.code, fold == number)
        probability[fold == number] = learn(score, matrix, "fitting")
    easiest = [places[np.argsort(-probability[places], kind="stable")] for places in classes]
    return Plan.keeping({code: rows.position[places[: keeps[code]]] for code, places in enumerate(easiest)})


def _default_estimator(rows: int) -> Any:
    """A forest costs much the same however few the rows are, which adds up over thousands of small groups."""
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.neighbors import KNeighborsClassifier

    if rows >= constants.FOREST_ROWS:
        return ExtraTreesClassifier(50)
    return KNeighborsClassifier(min(10, rows // 2), weights="distance")  # any fold leaves half the rows to fit on


def _own_probability(model: Any, matrix: Floats, codes: Ints, held_out: Mask) -> Floats:
    """The probability of each held-out row's class; 0 for a class that the other rows lack."""
    seen = np.unique(codes[~held_out])
    is_true_class = codes[held_out, None] == seen
    probabilities = (
        model.fit(matrix[~held_out], codes[~held_out]).predict_proba(matrix[held_out]) if len(seen) > 1 else 1.0
    )
    probability: Floats = np.where(is_true_class, probabilities, 0).sum(axis=1)
    return probability
