"""What goes into a search, and what comes out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polars_imb._utils.arrays import Floats, Ints, Mask, starts

_BEYOND_ANY_ROW = np.int64(2**62)


@dataclass(frozen=True, slots=True)
class Rows:
    """Rows of a frame: where each stands, its class, and its point in feature space."""

    position: Ints
    label: Ints
    points: Floats

    def __len__(self) -> int:
        return len(self.position)

    def __getitem__(self, which: Ints | Mask | slice) -> Rows:
        if isinstance(which, slice):
            return Rows(self.position[which], self.label[which], self.points[which])
        index = np.flatnonzero(which) if which.dtype == bool else which
        return Rows(self.position[index], self.label[index], self.points.take(index, axis=0))

    def renumbered(self) -> Rows:
        """The same rows, with positions that count among themselves."""
        return Rows(np.arange(len(self)), self.label, self.points)


def tie_ranks(position: Ints, label: Ints, prefer: Ints | None) -> Ints:
    """The order among equally distant rows: those of the preferred class if there is one, and then the earlier."""
    return position if prefer is None else np.where(label == prefer, position, position + _BEYOND_ANY_ROW)


class Neighbors(NamedTuple):
    """A row for each query and a column for each of its neighbours, nearest first."""

    position: Ints
    label: Ints
    distance: Floats


class Hits(NamedTuple):
    """Pairs of a query and a row, any number for each query."""

    query: Ints
    position: Ints
    label: Ints
    distance: Floats
    tie_rank: Ints

    @staticmethod
    def concat(parts: Sequence[Hits]) -> Hits:
        return parts[0] if len(parts) == 1 else Hits(*map(np.concatenate, zip(*parts, strict=True)))

    def pick(self, which: Ints | Mask) -> Hits:
        return Hits._make(column[which] for column in self)

    def best(self, k: int) -> Hits:
        """Each query's first k hits, by distance and then rank."""
        hits = self._sorted()
        sizes = np.bincount(hits.query)
        if sizes.max(initial=0) <= k:
            return hits
        last = (starts(sizes) + np.minimum(sizes, k) - 1)[hits.query]
        return hits.pick(np.arange(len(last)) <= last)

    def merged(self, other: Hits, k: int) -> Hits:
        """The best of two sorted sets of hits."""
        # Complex numbers sort by their real part first, and a stable sort merges two runs in linear time.
        both = Hits.concat([self, other])
        return both.pick(np.argsort(both.query + 1j * both.distance, kind="stable"))._ties_in_order().best(k)

    def _sorted(self) -> Hits:
        if self._in_order():
            return self
        # Two plain sorts are several times quicker than a lexsort, which only ties need.
        order = np.argsort(self.distance)
        query = self.query[order].astype(np.min_scalar_type(self.query.max()))
        return self.pick(order[np.argsort(query, kind="stable")])._ties_in_order()

    def _ties_in_order(self) -> Hits:
        if self._in_order():
            return self
        fresh = (self.query[1:] != self.query[:-1]) | (self.distance[1:] != self.distance[:-1])
        tie = np.concatenate([[0], np.cumsum(fresh)])
        return self.pick(np.lexsort((self.tie_rank, tie)))

    def _in_order(self) -> bool:
        query, _, _, distance, rank = self
        later = (distance[1:] > distance[:-1]) | (distance[1:] == distance[:-1]) & (rank[1:] > rank[:-1])
        return bool(((query[1:] > query[:-1]) | (query[1:] == query[:-1]) & later).all())
