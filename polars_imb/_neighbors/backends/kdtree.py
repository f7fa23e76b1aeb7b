"""SciPy's k-d tree."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from polars_imb._neighbors.coordinates import References
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, spans
from polars_imb._utils.threads import built_once, in_background

_LEAF_ROWS = 48
_BATCH_NANOSECONDS = 10**7
_TINY = 1e-150  # its square is still above zero


class KDTreeSearch:
    def __init__(self, references: References) -> None:
        self._references = references

    def cost(self, queries: Floats, k: int, *, to_beat: float, share: float) -> float:
        size, width = self._references.points.shape
        build = 0 if "_tree" in vars(self) else tuning.TREE_BUILD_NANOSECONDS + size * (100 + 10 * width)
        if build >= to_beat or self._references.coordinates.wide:
            return math.inf
        return build + len(queries) * self._query_cost(k)

    def prepare(self, queries: Floats, k: int) -> tuple[Ints | None, int]:
        _ = self._tree
        ordered = len(queries) > tuning.ORDERED_QUERY_ROWS
        order = _build(self._references.coordinates(queries)).indices if ordered else None
        return order, int(np.clip(_BATCH_NANOSECONDS / self._query_cost(k), 16, 8192))

    def candidates(self, queries: Floats, k: int, radius: Floats | None) -> Iterator[tuple[Ints, Ints]]:
        coordinates = self._references.coordinates(queries)
        if radius is None:
            yield from self._nearest(coordinates, np.arange(len(queries)), k, np.inf)
            return
        reach = self._widened(self._references.distance.length(radius), coordinates)
        for similar in np.array_split(np.argsort(reach), 4):  # the tree takes one bound, and prunes by a tight one
            yield from self._nearest(coordinates, similar, k, reach[similar].max(initial=0) * (1 + 1e-9) + _TINY)

    @built_once
    def _tree(self) -> Any:
        coordinates = self._references.coordinates(self._references.points)
        if len(coordinates) > tuning.BACKGROUND_TREE_ROWS:
            return in_background(partial(_build, coordinates), "building a tree")
        return _build(coordinates)

    def _query_cost(self, k: int) -> float:
        """The points that a query visits about double with each column, up to all of them."""
        size, columns = self._references.points.shape
        visited = min(size, math.sqrt(k) * 5 * 2.0 ** min(columns, 40))
        return 400 + 80 * k + visited * (2 + 0.5 * self._references.coordinates.width)

    def _nearest(self, coordinates: Floats, pending: Ints, k: int, bound: float) -> Iterator[tuple[Ints, Ints]]:
        asked, power = k + 1, self._references.distance.power
        while len(pending):
            unsettled = []
            for span in spans(len(pending), max(1, tuning.TREE_HITS // asked)):
                own = pending[span]
                length, point = self._tree.query(coordinates[own], asked, p=power, distance_upper_bound=bound)
                close = (length <= self._widened(length[:, k - 1], coordinates[own])[:, None]) & (length < np.inf)
                # If even the last hit could tie with the k-th, there may be more: ask again, for more.
                more = close[:, -1].copy()
                close[more] = False
                unsettled.append(own[more])
                yield np.repeat(own, close.sum(axis=1)), point[close]
            pending, asked = np.concatenate(unsettled), min(4 * asked, self._tree.n + 1)

    def _widened(self, length: Floats, coordinates: Floats) -> Floats:
        """A length from these points, plus the most that rounding in their coordinates could add."""
        error = 4 * (coordinates.shape[1] + 8) * np.finfo(np.float64).eps
        widened: Floats = length + error * (length + np.einsum("ij->i", np.abs(coordinates)))
        return widened


def _build(coordinates: Floats) -> Any:
    from scipy.spatial import cKDTree

    return cKDTree(coordinates, leafsize=_LEAF_ROWS, balanced_tree=False, compact_nodes=False)
