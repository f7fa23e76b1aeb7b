"""Borderline-SMOTE: Han, Wang and Mao, 2005."""

from __future__ import annotations

import numpy as np

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._samplers._regions import DANGER, class_neighborhoods, region
from polars_imb._samplers.over._common import NeighborGraph, plain_smote
from polars_imb._utils.arrays import Ints


def borderline_smote(dataset: Dataset, needs: Ints, *, k: int, m: int, variant: int) -> Plan:
    """
    SMOTE from the danger rows only.

    Variant 2 also steps towards each danger row's nearest row of another class, less than halfway.
    """
    plans = []
    for code, class_rows, neighbors, other_class in class_neighborhoods(dataset, needs > 0, m):
        danger = np.flatnonzero(region(other_class) == DANGER)
        if not len(danger):
            plans.append(plain_smote(dataset, class_rows, needs[code], k, "has no danger rows"))
            continue
        graph = NeighborGraph.of(dataset, class_rows, k, danger)
        if variant == 2:
            nearest_other = neighbors[danger, other_class[danger].argmax(axis=1)]
            graph = graph.with_other_class(nearest_other, reach=0.5)
        plans.append(graph.evenly(needs[code], dataset.key(code)))
    return Plan(new_rows=plans)
