"""What the condensing methods share: a store of prototypes, and the one nearest to each row."""

from __future__ import annotations

import numpy as np

from polars_imb._core.dataset import Dataset
from polars_imb._neighbors import Index, nearest
from polars_imb._utils.arrays import Floats, Ints, Mask


class PrototypeSet:
    """Starts with every protected row, and one row at random from each other class."""

    def __init__(self, data: Dataset, droppable: Mask) -> None:
        self.metric, self.rows = data.metric, data.rows()
        self.kept = ~droppable[self.rows.label]
        shuffled = data.rng.permutation(np.flatnonzero(~self.kept))
        self.kept[shuffled[np.unique(self.rows.label[shuffled], return_index=True)[1]]] = True
        self._shuffled = shuffled
        self.owner = np.zeros(len(self.rows), np.int64)
        self.distance = np.full(len(self.rows), np.inf)
        self.meet(self.outside(), np.flatnonzero(self.kept))

    def outside(self) -> Ints:
        """The rows that are not in the store, in the random order in which they are visited."""
        return self._shuffled.compress(~self.kept[self._shuffled])

    def misclassified(self, rows: Ints) -> Ints:
        """Those of the rows whose nearest prototype, of all that they have met, is of another class."""
        return rows.compress(self.rows.label[self.owner[rows]] != self.rows.label[rows])

    def meet(self, rows: Ints, prototypes: Ints) -> None:
        """Compare rows with some prototypes."""
        if len(rows) and len(prototypes):
            index = Index(self.metric, self.rows[np.sort(prototypes)])
            found = nearest(self.metric, [index], self.rows.points.take(rows, axis=0), 1)
            self._adopt(rows, found.position[:, 0], found.distance[:, 0])

    def add(self, row: int, watching: Ints) -> None:
        """Move a row into the store, and compare some others with it."""
        self.kept[row] = True
        points = self.rows.points
        self._adopt(watching, row, self.metric.between(points.take(watching, axis=0), points[row]))

    def _adopt(self, rows: Ints, owner: Ints | int, distance: Floats) -> None:
        before, previous = self.distance[rows], self.owner[rows]
        nearer = (distance < before) | (distance == before) & (owner < previous)
        self.owner[rows] = np.where(nearer, owner, previous)
        self.distance[rows] = np.minimum(distance, before)
