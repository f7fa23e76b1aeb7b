"""Tomek links: Tomek, 1976."""

from __future__ import annotations

import numpy as np

from polars_imb._core.dataset import Dataset
from polars_imb._core.plan import Plan, cleaned
from polars_imb._utils.arrays import Ints, Mask


def tomek_links(data: Dataset, droppable: Mask) -> Plan:
    return cleaned(data, droppable, *linked_rows(data))


def linked_rows(data: Dataset) -> tuple[Ints, Ints]:
    """The positions and classes of rows in a link: two classes, and each the other's one nearest neighbour."""
    # Every link has an end outside the largest class, so only those rows need to look around.
    ends = data.rows(np.arange(len(data.counts)) != data.counts.argmax())
    near = data.neighbors(ends, 1, own_class_first=True)
    crossing = near.label[:, 0] != ends.label
    positions = np.column_stack([ends.position, near.position])[crossing]
    labels = np.column_stack([ends.label, near.label])[crossing]
    if crossing.any():
        others, which = np.unique(positions[:, 1], return_inverse=True)
        mutual = data.neighbors(data.take(others), 1, own_class_first=True).position[which, 0] == positions[:, 0]
        positions, labels = positions[mutual], labels[mutual]
    linked, first = np.unique(positions, return_index=True)
    return linked, labels.ravel()[first]
