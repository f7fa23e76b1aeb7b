"""What goes into a search, and what comes out."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from polars_imb._utils.arrays import Floats, Ints, Mask

NO_ROW = -1


@dataclass(frozen=True, slots=True)
class Rows:
    """Rows of a frame: each one's position, the code of its class, and its point in feature space."""

    position: Ints
    code: Ints
    points: Floats

    def __len__(self) -> int:
        return len(self.position)

    def __getitem__(self, which: Ints | Mask | slice) -> Rows:
        if isinstance(which, slice):
            return Rows(self.position[which], self.code[which], self.points[which])
        index = np.flatnonzero(which) if which.dtype == bool else which
        return Rows(self.position[index], self.code[index], self.points.take(index, axis=0))

    def without(self, positions: Ints) -> Rows:
        return self[~np.isin(self.position, positions)] if len(positions) else self

    @staticmethod
    def joined(parts: Iterable[Rows], height: int) -> Rows:
        """Parts of a known total height, copied in as they come so that they are never all held twice."""
        whole, start = None, 0
        for part in parts:
            if len(part) == height:
                return part
            if whole is None:
                columns = np.empty(height, np.int64), np.empty(height, part.code.dtype)
                whole = Rows(*columns, np.empty((height, part.points.shape[1])))
            span = slice(start, start + len(part))
            whole.position[span], whole.code[span], whole.points[span] = part.position, part.code, part.points
            start = span.stop
        assert whole is not None
        return whole


class Neighbors(NamedTuple):
    """Arrays of the shape (queries, k), nearest first. An empty slot has `NO_ROW`, at an infinite distance."""

    row: Ints
    code: Ints
    distance: Floats

    @staticmethod
    def empty(queries: int, k: int, codes: np.dtype[Any]) -> Neighbors:
        shape = (queries, k)
        return Neighbors(np.full(shape, NO_ROW), np.zeros(shape, codes), np.full(shape, np.inf))

    def of(self, queries: Ints) -> Neighbors:
        return Neighbors._make(column.take(queries, axis=0) for column in self)

    def put(self, queries: Ints | slice, found: Neighbors) -> None:
        for column, values in zip(self, found, strict=True):
            column[queries] = values

    def merged(self, other: Neighbors, prefer: Ints | None) -> Neighbors:
        """The nearest of two sets of neighbours of the same queries."""
        both = Neighbors._make(np.hstack(pair) for pair in zip(self, other, strict=True))
        return both.nearest(self.row.shape[1], prefer)

    def nearest(self, k: int, prefer: Ints | None) -> Neighbors:
        """The first k of each query's, by distance, then the class that it prefers if any, then row."""
        keys = [self.row, self.distance] if prefer is None else [self.row, self.code != prefer[:, None], self.distance]
        slots = np.lexsort(keys)[:, :k] + self.row.shape[1] * np.arange(len(self.row))[:, None]
        return Neighbors._make(column.take(slots) for column in self)

    def without(self, own_rows: Ints) -> Neighbors:
        """One neighbour fewer: the query itself or, if earlier copies crowded that out, the last."""
        slots = _other_slots(self.row, own_rows)
        return Neighbors._make(column.take(slots) for column in self)


def without_own(rows: Ints, own_rows: Ints) -> Ints:
    """Like `Neighbors.without`, for the rows alone."""
    return rows.take(_other_slots(rows, own_rows))


def _other_slots(rows: Ints, own_rows: Ints) -> Ints:
    count, k = rows.shape
    slots = np.arange(0, count * k, k)[:, None] + np.arange(1, k)
    moved = np.flatnonzero(rows[:, 0] != own_rows)  # most rows are their own nearest
    if len(moved):
        slots[moved] -= np.logical_and.accumulate(rows[moved, :-1] != own_rows[moved, None], axis=1)
    return slots
