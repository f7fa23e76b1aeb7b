"""Measured pairs of a query and a row, any number for each query, and the choice of the nearest."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from polars_imb._utils.arrays import Floats, Ints, Mask, starts

_ROW_BITS = 35  # which leaves 27 for the pairs of one batch


class Pairs(NamedTuple):
    """Among equally distant rows, the lower `tie_rank` wins: any preferred rows come first, and then the earlier."""

    query: Ints
    distance: Floats
    tie_rank: Ints

    @staticmethod
    def of(query: Ints, row: Ints, distance: Floats, preferred: Mask | None) -> Pairs:
        return Pairs(query, distance, row if preferred is None else row + ~preferred * np.int64(2**_ROW_BITS))

    @property
    def row(self) -> Ints:
        return self.tie_rank & np.int64(2**_ROW_BITS - 1)

    def joined(self, other: Pairs) -> Pairs:
        return Pairs._make(np.concatenate(both) for both in zip(self, other, strict=True))

    def nearest(self, k: int) -> tuple[Pairs, Ints]:
        """Each query's first k pairs, with the slot of each among them."""
        pairs = self._by_distance()._by_tie_rank()
        sizes = np.bincount(pairs.query)
        slot = np.arange(len(pairs.query)) - starts(sizes)[pairs.query]
        if sizes.max(initial=0) <= k:
            return pairs, slot
        kept = np.flatnonzero(slot < k)
        return pairs._at(kept), slot[kept]

    def _at(self, which: Ints) -> Pairs:
        return Pairs._make(column.take(which) for column in self)

    def _by_distance(self) -> Pairs:
        """In the order of the queries, and within each of the distances. Most come in that order already."""
        query, distance, _ = self
        if (query[1:] < query[:-1]).any():
            return self._at(_order(query, distance))
        disordered = query[1:][(distance[1:] < distance[:-1]) & (query[1:] == query[:-1])]
        if not len(disordered):
            return self
        order = np.arange(len(query))
        unsorted = np.flatnonzero(np.bincount(disordered, minlength=query[-1] + 1)[query])
        order[unsorted] = unsorted[_order(query[unsorted], distance[unsorted])]
        return self._at(order)

    def _by_tie_rank(self) -> Pairs:
        """Tied pairs differ in nothing else, so one sort of ranks, behind the number of their tie, orders them all."""
        query, distance, rank = self
        apart = (distance[1:] != distance[:-1]) | (query[1:] != query[:-1])
        if (apart | (rank[1:] > rank[:-1])).all():
            return self
        keys = rank.astype(np.int64)
        keys[1:] += apart.cumsum() << _ROW_BITS + 1
        keys.sort()
        return self._replace(tie_rank=keys & 2 ** (_ROW_BITS + 1) - 1)


def _order(query: Ints, distance: Floats) -> Ints:
    """Two plain sorts are several times quicker than a lexsort."""
    order = np.argsort(distance)
    return order[np.argsort(query[order].astype(np.min_scalar_type(query.max())), kind="stable")]
