"""What the condensing methods share: a set of prototypes, and the one nearest to each row."""

from __future__ import annotations

import numpy as np

from polars_imb._engine.dataset import Dataset
from polars_imb._utils.arrays import Floats, Ints, Mask


class PrototypeSet:
    """Starts with every protected row, and one row at random from each other class. Rows go by their places."""

    def __init__(self, dataset: Dataset, droppable: Mask) -> None:
        self._dataset, self.rows = dataset, dataset.rows()
        self.kept = ~droppable[self.rows.code]
        self._shuffled = dataset.rng().permutation(np.flatnonzero(~self.kept))
        self.kept[self._shuffled[np.unique(self.rows.code[self._shuffled], return_index=True)[1]]] = True
        self._nearest = np.zeros(len(self.rows), np.int64)
        self._distance = np.full(len(self.rows), np.inf)
        self.compare(self.outside(), np.flatnonzero(self.kept))

    def outside(self) -> Ints:
        """The rows that are not prototypes, in the random order in which they are visited."""
        return self._shuffled.compress(~self.kept[self._shuffled])

    def misclassified(self, rows: Ints) -> Ints:
        """Those of the rows whose nearest prototype, of all that they were compared with, is of another class."""
        return rows.compress(self.rows.code[self._nearest[rows]] != self.rows.code[rows])

    def compare(self, rows: Ints, prototypes: Ints) -> None:
        if len(rows) and len(prototypes):
            prototypes = np.sort(prototypes)
            found = self._dataset.nearest(self.rows[prototypes], self.rows.points.take(rows, axis=0), 1)
            self._update(rows, prototypes[found.row[:, 0]], found.distance[:, 0])

    def add(self, row: int, waiting: Ints) -> None:
        """Make a row a prototype, and compare some others with it."""
        self.kept[row] = True
        points = self.rows.points
        self._update(waiting, row, self._dataset.distance.between(points.take(waiting, axis=0), points[row]))

    def _update(self, rows: Ints, prototype: Ints | int, distance: Floats) -> None:
        before, previous = self._distance[rows], self._nearest[rows]
        nearer = (distance < before) | (distance == before) & (prototype < previous)
        self._nearest[rows] = np.where(nearer, prototype, previous)
        self._distance[rows] = np.minimum(distance, before)
