"""Tomek links: Tomek, 1976."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.plan import Plan
from polars_imb._neighbors.rows import Neighbors, Rows
from polars_imb._samplers.cleaning._common import cleaned
from polars_imb._utils.arrays import Ints, Mask


def tomek_links(dataset: Dataset, droppable: Mask) -> Plan:
    ends = dataset.rows(np.arange(len(dataset.counts)) != dataset.counts.argmax())
    return cleaned(dataset, droppable, *linked_rows(ends, dataset.kneighbors, dataset.take))


def linked_rows(ends: Rows, kneighbors: Callable[..., Neighbors], take: Callable[[Ints], Rows]) -> tuple[Ints, Ints]:
    """
    The positions and classes of the rows in a link: two classes, and each the other's one nearest neighbour.

    Every link has an end outside the largest class, so only those `ends` need to look around.
    """
    nearest = kneighbors(ends, 1, own_class_first=True)
    crossing = nearest.code[:, 0] != ends.code
    positions = np.column_stack([ends.position[crossing], nearest.row[crossing]])
    codes = np.column_stack([ends.code[crossing], nearest.code[crossing]])
    if crossing.any():
        others, which = np.unique(positions[:, 1], return_inverse=True)
        radius = np.full(len(others), np.inf)
        np.minimum.at(radius, which, nearest.distance[crossing, 0])
        mutual = kneighbors(take(others), 1, own_class_first=True, radius=radius).row[which, 0] == positions[:, 0]
        positions, codes = positions[mutual], codes[mutual]
    linked, first = np.unique(positions, return_index=True)
    return linked, codes.ravel()[first]
