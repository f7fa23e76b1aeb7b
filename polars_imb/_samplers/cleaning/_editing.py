"""What the editing methods share: rows are judged by their neighbours, a round at a time."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

from polars_imb._core.dataset import Dataset, neighbor_count
from polars_imb._core.plan import Plan, cleaned
from polars_imb._neighbors import Index, juries, nearest_others
from polars_imb._utils.arrays import Ints, Mask, plurality

Vote: TypeAlias = Literal["all", "majority"]


def outvoted(labels: Ints, neighbor_labels: Ints, vote: Vote) -> Mask:
    """Which rows their neighbours reject. A tied majority goes to the nearest of the tied classes."""
    rejected: Mask = np.zeros(len(labels), bool)
    for column in neighbor_labels.T:
        rejected |= column != labels
    if vote == "majority" and rejected.any():
        ballots = neighbor_labels[rejected]
        rejected[rejected] = ballots[np.arange(len(ballots)), plurality(ballots)] != labels[rejected]
    return rejected


class Editor:
    """Keeps up to k neighbours on file for each row that may be dropped."""

    def __init__(self, data: Dataset, droppable: Mask, k: int) -> None:
        k = neighbor_count("k", k, int(data.counts.sum()) - 1)
        self.data, self.droppable, self.rows = data, droppable, data.rows()
        self.index = Index(data.metric, self.rows)
        self.alive = np.ones(len(self.rows), bool)
        self._subjects = np.flatnonzero(droppable[self.rows.label])
        self._juries: Ints = np.empty((0, k), int)
        if len(self._subjects):
            self._juries = juries(self.index, self._subjects, k, own_class_first=True)
        self._stale = False

    def edit(self, k: int, vote: Vote) -> bool:
        """Drop, all at once, the rows that their k nearest surviving neighbours reject. Say if any went."""
        if self._stale:
            self._refresh()
        labels = self.rows.label
        rejected = outvoted(labels[self._subjects], labels[self._juries[:, :k]], vote)
        self.alive[self._subjects[rejected]] = False
        self._stale = bool(rejected.any())
        return self._stale

    def plan(self) -> Plan:
        dropped = np.flatnonzero(~self.alive)
        return cleaned(self.data, self.droppable, dropped, self.rows.label[dropped])

    def _refresh(self) -> None:
        """Search again for just those rows that lost a neighbour."""
        left = self.alive[self._subjects]
        self._subjects, self._juries = self._subjects[left], self._juries[left]
        bereaved = np.flatnonzero(~self.alive[self._juries].all(axis=1))
        k = max(0, min(self._juries.shape[1], int(self.alive.sum()) - 1))
        self._juries = self._juries[:, :k]
        if len(bereaved) and k:
            metric, rows = self.data.metric, self.rows[self._subjects[bereaved]]
            survivors = Index(metric, self.rows[self.alive])
            self._juries[bereaved] = nearest_others(metric, [survivors], rows, k, own_class_first=True).position
