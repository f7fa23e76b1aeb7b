"""All k-NN editing: Tomek, 1976."""

from __future__ import annotations

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._samplers.cleaning._editing import Editor, Vote
from polars_imb._utils.arrays import Mask


def all_knn(dataset: Dataset, droppable: Mask, *, k: int, vote: Vote) -> Plan:
    """Edit with 1 neighbour, edit what is left with 2, and so on up to k."""
    editor = Editor(dataset, droppable, k)
    for size in range(1, min(k, dataset.height) + 1):
        editor.edit(size, vote)
    return editor.plan()
