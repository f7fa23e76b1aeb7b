"""Safe, danger and noise rows: Han, Wang and Mao, 2005."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from polars_imb._core.dataset import Dataset, neighbor_count
from polars_imb._core.plan import Plan
from polars_imb._neighbors import Index, Rows, juries
from polars_imb._utils.arrays import Ints, Mask

REGIONS = ("safe", "danger", "noise")
SAFE, DANGER = 0, 1


def region(hostile: Mask) -> Ints:
    """Grade rows by their neighbours of other classes: under half, half or more, or all."""
    enemies, m = hostile.sum(axis=1), hostile.shape[1]
    grades: Ints = (2 * enemies >= m).astype(np.uint8) + (enemies == m)
    return grades


def surroundings(data: Dataset, classes: Mask, m: int, option: str = "m") -> Iterator[tuple[int, Rows, Ints, Mask]]:
    """Each marked class with its rows, their m neighbours, and which of those are of another class."""
    if classes.any():
        m = neighbor_count(option, m, int(data.counts.sum()) - 1)
        rows = data.rows(classes)
        found = data.neighbors(rows, m)  # one search for all classes
        for label, class_rows in data.split(rows):
            own = np.searchsorted(rows.position, class_rows.position)
            yield label, class_rows, found.position[own], found.label[own] != label


def with_regions(data: Dataset, _: Mask, *, m: int) -> Plan:
    m = neighbor_count("m", m, int(data.counts.sum()) - 1)
    rows = data.rows()
    jury = juries(Index(data.metric, rows), rows.position, m)
    return Plan(grades=region(rows.label[jury] != rows.label[:, None]))
