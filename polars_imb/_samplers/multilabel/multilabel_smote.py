"""MLSMOTE."""

from __future__ import annotations

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._samplers.multilabel._common import minority_rows
from polars_imb._samplers.over._common import NeighborGraph
from polars_imb._utils.arrays import Mask
from polars_imb._utils.progress import steps


def multilabel_smote(dataset: Dataset, _: Mask, *, k: int) -> Plan:
    """Make a row from each row of each minority label, towards one of its k nearest rows with that label."""
    if (found := minority_rows(dataset)) is None:
        return Plan()
    rows, plans = found[0], []
    for label, places in steps(found[2].items(), "labels"):
        plans.append(NeighborGraph.of(dataset, rows[places], k).evenly(len(places), dataset.key(label)))
    return Plan(new_rows=plans)
