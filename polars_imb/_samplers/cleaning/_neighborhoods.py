"""The classes around each row that editing may drop: with all rows held, or without holding the largest class."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from polars_imb._engine.dataset import Dataset
from polars_imb._neighbors.prefilter import doubtful_rows
from polars_imb._neighbors.rows import Rows, without_own
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Ints, Mask


class Neighborhoods(Protocol):
    def __call__(self, k: int, dropped: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
        """
        Yield positions, codes and the codes of the k nearest rows, as if those `dropped` were gone.

        A row whose neighbours are all of its own class may be left out.
        """


class HeldNeighborhoods:
    """Keeps each row's neighbours between rounds, and searches again only for a row that lost one."""

    def __init__(self, dataset: Dataset, droppable: Mask, k: int) -> None:
        self._dataset, self._rows = dataset, dataset.rows()
        self._subjects = np.flatnonzero(droppable[self._rows.code])
        self._neighbors = dataset.neighbors_or_witnesses(self._subjects, k, own_class_first=True)

    def __call__(self, k: int, dropped: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
        if len(dropped):
            self._refresh(dropped)
        rows = self._rows
        yield rows.position[self._subjects], rows.code[self._subjects], rows.code[self._neighbors[:, :k]]

    def _refresh(self, dropped: Ints) -> None:
        alive = np.ones(len(self._rows), bool)
        alive[self._rows.position.searchsorted(dropped)] = False
        left, survivors = alive[self._subjects], np.flatnonzero(alive)
        k = min(self._neighbors.shape[1], len(survivors) - 1)
        self._subjects, self._neighbors = self._subjects[left], self._neighbors[left, :k]
        stale = np.flatnonzero(~alive[self._neighbors].all(axis=1))
        if len(stale):
            rows = self._rows[self._subjects[stale]]
            found = self._dataset.nearest(self._rows[survivors], rows.points, k + 1, prefer=rows.code)
            self._neighbors[stale] = survivors[without_own(found.row, survivors.searchsorted(self._subjects[stale]))]


class StreamedNeighborhoods:
    """
    Holds every class but the largest. A row of the largest is cleared if its own block has k more of its
    class that are no farther than any held row, and all blocks are searched only for the rest.
    """

    def __init__(self, dataset: Dataset, droppable: Mask, k: int) -> None:
        self._dataset, self._droppable, self._largest = dataset, droppable, int(dataset.counts.argmax())
        self._held = dataset.rows(np.arange(len(droppable)) != self._largest)

    def __call__(self, k: int, dropped: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
        for rows in self._subjects(k, dropped):
            if len(rows):
                found = self._dataset.kneighbors(rows, k, own_class_first=True, without=dropped)
                yield rows.position, rows.code, found.code

    def _subjects(self, k: int, dropped: Ints) -> Iterator[Rows]:
        held = self._held.without(dropped)
        yield held[self._droppable[held.code]]
        if not (self._droppable[self._largest] and len(held)):
            return
        others, waiting = self._dataset.index(held), list[Rows]()
        # The larger a block beside the held rows, the more of its rows it clears.
        for rows in self._dataset.map_blocks(
            doubtful_rows, self._largest, others, k, held=8 * len(held), without=dropped
        ):
            waiting.append(rows)
            if sum(map(len, waiting)) >= max(tuning.DOUBTFUL_ROWS, len(held)):
                yield Rows.joined(waiting, sum(map(len, waiting)))
                waiting = []
        if waiting:
            yield Rows.joined(waiting, sum(map(len, waiting)))
