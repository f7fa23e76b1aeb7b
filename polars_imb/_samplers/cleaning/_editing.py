"""What the editing methods share: rows are judged by their neighbours, a round at a time."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

from polars_imb._core.dataset import Dataset, neighbor_count
from polars_imb._core.plan import Plan
from polars_imb._samplers.cleaning._common import cleaned
from polars_imb._utils.arrays import Ints, Mask, plurality

Vote: TypeAlias = Literal["all", "majority"]


def outvoted(codes: Ints, neighbor_codes: Ints, vote: Vote) -> Mask:
    """Which rows their neighbours reject. A tied majority goes to the nearest of the tied classes."""
    rejected: Mask = np.zeros(len(codes), bool)
    for column in neighbor_codes.T:
        rejected |= column != codes
    if vote == "majority" and rejected.any():
        votes = neighbor_codes[rejected]
        rejected[rejected] = votes[np.arange(len(votes)), plurality(votes)] != codes[rejected]
    return rejected


class Editor:
    """Keeps up to k neighbours for each row that may be dropped."""

    def __init__(self, dataset: Dataset, droppable: Mask, k: int) -> None:
        self.k = neighbor_count("k", k, dataset.height - 1)
        self._dataset, self._droppable, self._rows = dataset, droppable, dataset.rows()
        self._alive = np.ones(len(self._rows), bool)
        self._subjects = np.flatnonzero(droppable[self._rows.code])
        self._neighbors = dataset.neighbors_or_witnesses(self._subjects, self.k, own_class_first=True)
        self._stale = False

    def edit(self, k: int, vote: Vote) -> bool:
        """Drop, all at once, the rows that their k nearest surviving neighbours reject. Say if any went."""
        if self._stale:
            self._refresh()
        codes = self._rows.code
        rejected = outvoted(codes[self._subjects], codes[self._neighbors[:, :k]], vote)
        self._alive[self._subjects[rejected]] = False
        self._stale = bool(rejected.any())
        return self._stale

    def drop(self, positions: Ints) -> None:
        self._alive[self._rows.position.searchsorted(positions)] = False

    def plan(self) -> Plan:
        dropped = np.flatnonzero(~self._alive)
        return cleaned(self._dataset, self._droppable, self._rows.position[dropped], self._rows.code[dropped])

    def _refresh(self) -> None:
        """Search again for just those rows that lost a neighbour."""
        left, survivors = self._alive[self._subjects], np.flatnonzero(self._alive)
        self._subjects, self._neighbors = self._subjects[left], self._neighbors[left]
        stale = np.flatnonzero(~self._alive[self._neighbors].all(axis=1))
        k = max(0, min(self._neighbors.shape[1], len(survivors) - 1))
        self._neighbors = self._neighbors[:, :k]
        if len(stale) and k:
            rows = self._rows[self._subjects[stale]]
            found = self._dataset.nearest(self._rows[survivors], rows.points, k + 1, prefer=rows.code)
            self._neighbors[stale] = survivors[found.without(survivors.searchsorted(self._subjects[stale])).row]
