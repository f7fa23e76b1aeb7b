"""Borderline-SMOTE: Han, Wang and Mao, 2005."""

from __future__ import annotations

import numpy as np

from polars_imb._core.dataset import Dataset
from polars_imb._core.plan import Plan
from polars_imb._samplers.over._common import NeighborGraph
from polars_imb._samplers.over.smote import fall_back
from polars_imb._samplers.regions import DANGER, region, surroundings
from polars_imb._utils.arrays import Ints


def borderline_smote(data: Dataset, needs: Ints, *, k: int, m: int, variant: int) -> Plan:
    """
    SMOTE from the danger rows only.

    Variant 2 also steps towards each danger row's nearest row of another class, less than halfway.
    """
    broods = []
    for label, class_rows, neighbors, hostile in surroundings(data, needs > 0, m):
        danger = np.flatnonzero(region(hostile) == DANGER)
        if not len(danger):
            broods.append(fall_back(data, class_rows, needs[label], k, "has no danger rows"))
            continue
        family = NeighborGraph.of(data, class_rows, k, danger)
        if variant == 2:
            nearest_enemy = neighbors[danger, hostile[danger].argmax(axis=1)]
            family = family.with_stranger(nearest_enemy, reach=0.5)
        broods.append(family.even_brood(needs[label], data.rng))
    return Plan(broods=broods)
