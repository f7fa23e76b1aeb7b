"""ADASYN: He, Bai, Garcia and Li, 2008."""

from __future__ import annotations

import numpy as np

from polars_imb._arrays import Ints, apportion
from polars_imb._samplers.data import Data
from polars_imb._samplers.family import Family
from polars_imb._samplers.plan import Plan
from polars_imb._samplers.regions import surroundings
from polars_imb._samplers.smote import fall_back


def adasyn(data: Data, needs: Ints, *, k: int) -> Plan:
    """SMOTE, with each row's share of new rows following the other classes among its k neighbours."""
    broods = []
    for label, kin, _, hostile in surroundings(data, needs > 0, k, "k"):
        enemies = hostile.sum(axis=1)
        bases = np.flatnonzero(enemies)
        if len(bases):
            broods.append(Family.of(data, kin, k, bases).brood(apportion(needs[label], enemies[bases]), data.rng))
        else:
            broods.append(fall_back(data, kin, needs[label], k, "has no other class nearby"))
    return Plan(broods=broods)
