"""Safe, danger and noise rows: Han, Wang and Mao, 2005."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from polars_imb._engine.dataset import Dataset, neighbor_count
from polars_imb._engine.plan import Plan
from polars_imb._neighbors.rows import Rows
from polars_imb._utils.arrays import Ints, Mask, members

REGIONS = ("safe", "danger", "noise")
SAFE, DANGER, NOISE = range(3)


def region(other_class: Mask) -> Ints:
    """Sort rows into regions by how many of their neighbours are of another class: under half, half or more, or all."""
    others, m = other_class.sum(axis=1), other_class.shape[1]
    return np.where(others == m, NOISE, np.where(2 * others >= m, DANGER, SAFE))


def class_neighborhoods(
    dataset: Dataset, classes: Mask, m: int, option: str = "m"
) -> Iterator[tuple[int, Rows, Ints, Mask]]:
    """Each marked class with its rows, their m neighbours, and which of those are of another class."""
    if not classes.any():
        return
    m = neighbor_count(option, m, dataset.height - 1)
    rows = dataset.rows(classes)
    found = dataset.kneighbors(rows, m)  # one search for all classes
    for code, places in enumerate(members(rows.code, len(classes))):
        if len(places):
            yield code, rows[places], found.row[places], found.code[places] != code


def with_regions(dataset: Dataset, _: Mask, *, m: int) -> Plan:
    m = neighbor_count("m", m, dataset.height - 1)
    rows = dataset.rows()
    neighbors = dataset.neighbors_or_witnesses(np.arange(len(rows)), m)
    return Plan.marking(region(rows.code[neighbors] != rows.code[:, None]), rows.position)
