"""ADASYN: He, Bai, Garcia and Li, 2008."""

from __future__ import annotations

import numpy as np

from polars_imb._core.dataset import Dataset
from polars_imb._core.plan import Plan
from polars_imb._samplers.over._common import NeighborGraph
from polars_imb._samplers.over.smote import fall_back
from polars_imb._samplers.regions import surroundings
from polars_imb._utils.arrays import Ints, apportion


def adasyn(data: Dataset, needs: Ints, *, k: int) -> Plan:
    """SMOTE, with each row's share of new rows following the other classes among its k neighbours."""
    broods = []
    for label, class_rows, _, hostile in surroundings(data, needs > 0, k, "k"):
        enemies = hostile.sum(axis=1)
        bases = np.flatnonzero(enemies)
        if len(bases):
            broods.append(
                NeighborGraph.of(data, class_rows, k, bases).brood(apportion(needs[label], enemies[bases]), data.rng)
            )
        else:
            broods.append(fall_back(data, class_rows, needs[label], k, "has no other class nearby"))
    return Plan(broods=broods)
