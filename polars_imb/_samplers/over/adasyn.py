"""ADASYN: He, Bai, Garcia and Li, 2008."""

from __future__ import annotations

import numpy as np

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._samplers._regions import class_neighborhoods
from polars_imb._samplers.over._common import NeighborGraph, plain_smote
from polars_imb._utils.arrays import Ints, apportion


def adasyn(dataset: Dataset, needs: Ints, *, k: int) -> Plan:
    """SMOTE, with each row's share of new rows following the other classes among its k neighbours."""
    plans = []
    for code, class_rows, _, other_class in class_neighborhoods(dataset, needs > 0, k, "k"):
        difficulty = other_class.sum(axis=1)
        bases = np.flatnonzero(difficulty)
        if len(bases):
            quotas = apportion(needs[code], difficulty[bases])
            plans.append(NeighborGraph.of(dataset, class_rows, k, bases).by_quota(quotas, dataset.key(code)))
        else:
            plans.append(plain_smote(dataset, class_rows, needs[code], k, "has no other class nearby"))
    return Plan(new_rows=plans)
