"""Borderline over-sampling with support vectors: Nguyen, Cooper and Kamei, 2011."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._samplers._regions import SAFE, class_neighborhoods, region
from polars_imb._samplers.over._common import NeighborGraph, plain_smote
from polars_imb._samplers.over._support_vectors import support_vectors
from polars_imb._utils.arrays import Ints
from polars_imb._utils.estimators import learn, seeded


def svm_smote(dataset: Dataset, needs: Ints, *, k: int, m: int, estimator: Any) -> Plan:
    """SMOTE from a class's support vectors: outwards from the safe ones, inwards from the others."""
    rows = dataset.rows()
    matrix = dataset.distance.design_matrix(rows.points)
    plans = []
    for code, class_rows, _, other_class in class_neighborhoods(dataset, needs > 0, m):
        positive, support = rows.code == code, np.zeros(len(rows), bool)
        if estimator is None:
            support[support_vectors(matrix, positive)] = True
        else:
            model = seeded(estimator, dataset.rng(code))
            support[learn(partial(model.fit, matrix, positive), matrix, "fitting an SVM").support_] = True
        bases = np.flatnonzero(support[positive])
        if len(bases):
            reach = np.where(region(other_class[bases]) == SAFE, -1.0, 1.0)[:, None]
            graph = replace(NeighborGraph.of(dataset, class_rows, k, bases), reach=reach)
            plans.append(graph.evenly(needs[code], dataset.key(code)))
        else:
            plans.append(plain_smote(dataset, class_rows, needs[code], k, "has no support vectors"))
    return Plan(new_rows=plans)
