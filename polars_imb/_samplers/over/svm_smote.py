"""Borderline over-sampling with support vectors: Nguyen, Cooper and Kamei, 2011."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from polars_imb._core.dataset import Dataset
from polars_imb._core.plan import Plan
from polars_imb._samplers.over._common import NeighborGraph
from polars_imb._samplers.over._support_vectors import support_vectors
from polars_imb._samplers.over.smote import fall_back
from polars_imb._samplers.regions import SAFE, region, surroundings
from polars_imb._utils.arrays import Floats, Ints, Mask
from polars_imb._utils.estimators import learn, seeded


def svm_smote(data: Dataset, needs: Ints, *, k: int, m: int, estimator: Any) -> Plan:
    """SMOTE from a class's support vectors: outwards from the safe ones, inwards from the others."""
    rows = data.rows()
    matrix = data.metric.design_matrix(rows.points)
    broods = []
    for label, class_rows, _, hostile in surroundings(data, needs > 0, m):
        bases = np.flatnonzero(_support(data, matrix, rows.label == label, estimator)[class_rows.position])
        if len(bases):
            reach = np.where(region(hostile[bases]) == SAFE, -1.0, 1.0)[:, None]
            broods.append(
                replace(NeighborGraph.of(data, class_rows, k, bases), reach=reach).even_brood(needs[label], data.rng)
            )
        else:
            broods.append(fall_back(data, class_rows, needs[label], k, "has no support vectors"))
    return Plan(broods=broods)


def _support(data: Dataset, matrix: Floats, positive: Mask, estimator: Any) -> Mask:
    """Mark the support vectors of an SVM that separates one class from the rest."""
    support = np.zeros(len(matrix), bool)
    if estimator is None:
        support[support_vectors(matrix, positive)] = True
    else:
        model = seeded(estimator, data.rng)
        support[learn(lambda: model.fit(matrix, positive), matrix, "fitting an SVM").support_] = True
    return support
