"""The support vectors of scikit-learn's default SVM, without fitting it to every row."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from polars_imb._utils import constants
from polars_imb._utils.arrays import Floats, Ints, Mask, spans
from polars_imb._utils.estimators import learn
from polars_imb._utils.threads import in_parallel


def support_vectors(matrix: Floats, positive: Mask) -> Ints:
    """
    Fit a working set, add the rows that violate its margin, and repeat until there are none.

    Rows outside the margin do not move an SVM, so this ends at the optimum for all rows,
    within the solver's own tolerance.
    """
    from sklearn.svm import SVC

    variance = (matrix - matrix[0, 0]).var()  # gamma="scale", but for all rows and not just the working set
    model = SVC(gamma=1 / (matrix.shape[1] * variance) if variance > 1e-200 else 1.0)
    negatives, size = np.flatnonzero(~positive), int(positive.sum())
    working = positive.copy()
    working[negatives[:: max(1, len(negatives) // max(constants.SVM_START_ROWS, 2 * size))]] = True
    if working.mean() > 0.2:
        working[:] = True  # too little to save
    while True:
        rows = np.flatnonzero(working)
        learn(partial(model.fit, matrix[rows], positive[rows]), matrix, "fitting an SVM")
        outside = np.flatnonzero(~working)
        intrusion = _decision(model, matrix[outside]) + 1
        violators = np.flatnonzero(intrusion > model.tol)
        if not len(violators):
            support: Ints = rows[model.support_]
            return support
        working[outside[violators[np.argsort(-intrusion[violators], kind="stable")[: len(rows)]]]] = True


def _decision(model: Any, matrix: Floats) -> Floats:
    """The model's `decision_function`, by matrix products rather than a row at a time."""
    vectors, gamma = model.support_vectors_, model.gamma
    right = np.column_stack([2 * gamma * vectors, -gamma * np.square(vectors).sum(axis=1), np.ones(len(vectors))])
    left = np.column_stack([matrix, np.ones(len(matrix)), -gamma * np.square(matrix).sum(axis=1)])

    def batch(span: slice) -> Floats:
        kernel = left[span] @ right.T
        values: Floats = np.exp(kernel, out=kernel) @ model.dual_coef_[0] + model.intercept_
        return values

    return np.concatenate([[], *in_parallel(batch, spans(len(matrix), 128), "checking the margin", blas=True)])
