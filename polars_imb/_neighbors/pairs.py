"""Measured pairs of a query and a row, any number for each query, and the choice of the nearest."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from polars_imb._utils.arrays import Floats, Ints, Mask, starts

_BEYOND_ANY_ROW = np.int64(2**62)


class Pairs(NamedTuple):
    query: Ints
    row: Ints
    distance: Floats
    tie_rank: Ints

    @staticmethod
    def of(query: Ints, row: Ints, distance: Floats, preferred: Mask | None) -> Pairs:
        """Among equally distant rows, any preferred ones come first, and then the earlier."""
        return Pairs(
            query, row, distance, row if preferred is None else np.where(preferred, row, row + _BEYOND_ANY_ROW)
        )

    def joined(self, other: Pairs) -> Pairs:
        return Pairs._make(np.concatenate(both) for both in zip(self, other, strict=True))

    def nearest(self, k: int) -> tuple[Pairs, Ints]:
        """Each query's first k pairs, with the slot of each among them."""
        pairs = self._sorted()
        sizes = np.bincount(pairs.query)
        slot = np.arange(len(pairs.query)) - starts(sizes)[pairs.query]
        if sizes.max(initial=0) <= k:
            return pairs, slot
        kept = np.flatnonzero(slot < k)
        return pairs._at(kept), slot[kept]

    def _at(self, which: Ints) -> Pairs:
        return Pairs._make(column.take(which) for column in self)

    def _sorted(self) -> Pairs:
        pairs = self
        if (pairs.query[1:] < pairs.query[:-1]).any():
            # Two plain sorts are several times quicker than a lexsort, which only ties then need.
            order = np.argsort(pairs.distance)
            query = pairs.query[order].astype(np.min_scalar_type(pairs.query.max()))
            pairs = pairs._at(order[np.argsort(query, kind="stable")])
        query, _, distance, rank = pairs
        earlier = (distance[1:] < distance[:-1]) | (distance[1:] == distance[:-1]) & (rank[1:] < rank[:-1])
        disordered = query[1:][earlier & (query[1:] == query[:-1])]
        if not len(disordered):
            return pairs
        order = np.arange(len(query))
        unsorted = np.flatnonzero(np.bincount(disordered, minlength=query[-1] + 1)[query])
        order[unsorted] = unsorted[np.lexsort((rank[unsorted], distance[unsorted], query[unsorted]))]
        return pairs._at(order)
