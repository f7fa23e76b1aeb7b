"""SMOTE: Chawla, Bowyer, Hall and Kegelmeyer, 2002."""

from __future__ import annotations

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._samplers.over._common import NeighborGraph
from polars_imb._utils.arrays import Ints


def smote(dataset: Dataset, needs: Ints, *, k: int) -> Plan:
    """Put each new row between a row and one of its k nearest rows of the same class."""
    plans = []
    for code, class_rows in dataset.by_class(needs > 0):
        plans.append(NeighborGraph.of(dataset, class_rows, k).evenly(needs[code], dataset.key(code)))
    return Plan(new_rows=plans)
