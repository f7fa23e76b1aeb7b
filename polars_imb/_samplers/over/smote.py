"""SMOTE: Chawla, Bowyer, Hall and Kegelmeyer, 2002."""

from __future__ import annotations

from polars_imb._core.dataset import Dataset
from polars_imb._core.plan import Plan, SynthesisPlan
from polars_imb._neighbors import Rows
from polars_imb._samplers.over._common import NeighborGraph
from polars_imb._utils.arrays import Ints


def smote(data: Dataset, needs: Ints, *, k: int) -> Plan:
    """Put each new row between a row and one of its k nearest rows of the same class."""
    broods = [
        NeighborGraph.of(data, class_rows, k).even_brood(needs[label], data.rng)
        for label, class_rows in data.by_class(needs > 0)
    ]
    return Plan(broods=broods)


def fall_back(data: Dataset, class_rows: Rows, count: int, k: int, reason: str) -> SynthesisPlan:
    """Plain SMOTE for a class in which a variant finds nothing to work from."""
    if len(class_rows) > 1:
        data.warn(int(class_rows.label[0]), f"{reason}, so plain SMOTE is used")
    return NeighborGraph.of(data, class_rows, k).even_brood(count, data.rng)
