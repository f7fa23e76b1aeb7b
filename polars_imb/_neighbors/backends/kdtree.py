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
from polars_imb._utils.threads import in_background

_LEAF_ROWS = 48
_LOW_DIMENSION = 4
_DIMENSION_SAMPLE_ROWS = 160
_BATCH_NANOSECONDS = 10**7
_TINY = 1e-150  # its square is still above zero


class KDTreeSearch:
    turn = 3
    uses_blas = False

    def __init__(self, references: References) -> None:
        self._references = references

    def cost(self, queries: Floats, k: int, *, to_beat: float, rivals: float | None) -> float:
        size, width = map(int, self._references.points.shape)
        build = 0 if self._references.has(_tree_of) else tuning.TREE_BUILD_NANOSECONDS + size * (150 + 12 * width)
        least = build + 2 * tuning.TREE_BUILD_NANOSECONDS + len(queries) * _least_query_cost(k)
        if least >= to_beat or self._references.sample.coordinates.wide or self._references.coordinates.wide:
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

    def witnesses(self, queries: Floats, k: int, others: References) -> None:
        return None

    @property
    def _tree(self) -> Any:
        return self._references.built(_tree_of)

    def _query_cost(self, k: int) -> float:
        """The points that a query visits about double with each dimension that the data fills, up to all of them."""
        size, columns = map(int, self._references.points.shape)
        dimension = min(columns, self._references.built(_dimension)) if columns > _LOW_DIMENSION else columns
        visited = min(size, math.sqrt(k) * 8 * 2.0**dimension)
        return _least_query_cost(k) + visited * (2 + 0.5 * self._references.coordinates.width)

    def _nearest(self, coordinates: Floats, pending: Ints, k: int, bound: float) -> Iterator[tuple[Ints, Ints]]:
        asked, power = k + 1, self._references.distance.power
        while len(pending):
            unsettled = []
            for span in spans(len(pending), max(1, tuning.TREE_HITS // asked)):
                batch = pending[span]
                length, point = self._tree.query(coordinates[batch], asked, p=power, distance_upper_bound=bound)
                close = (length <= self._widened(length[:, k - 1], coordinates[batch])[:, None]) & (length < np.inf)
                # If even the last hit could tie with the k-th, there may be more: ask again, for more.
                more = close[:, -1].copy()
                close[more] = False
                unsettled.append(batch[more])
                yield np.repeat(batch, close.sum(axis=1)), point[close]
            pending, asked = np.concatenate(unsettled), min(4 * asked, self._tree.n + 1)

    def _widened(self, length: Floats, coordinates: Floats) -> Floats:
        """A length from these points, plus the most that rounding in their coordinates could add."""
        error = 4 * (coordinates.shape[1] + 8) * np.finfo(np.float64).eps
        widened: Floats = length + error * (length + np.einsum("ij->i", np.abs(coordinates)))
        return widened


def _least_query_cost(k: int) -> float:
    return 400 + 120 * k


def _dimension(references: References) -> float:
    """The intrinsic dimension, from how much farther the fourth neighbour is than the first in a sample."""
    sample = references.coordinates(references.points[:: len(references.points) // _DIMENSION_SAMPLE_ROWS + 1])
    if len(sample) < 6 or np.abs(sample).max() > 1 / _TINY:
        return 0
    squares = np.einsum("ij,ij->i", sample, sample)
    table = np.sort(squares[:, None] + squares - 2 * np.einsum("ik,jk->ij", sample, sample), axis=1)
    growth = np.log(np.maximum(table[:, [1, 4]], _TINY)) @ [-0.5, 0.5]
    return min(40, 1.3 * (1 + 1 / 2 + 1 / 3) / max(float(growth.clip(max=2).mean()), 0.01))  # a sample reads low


def _tree_of(references: References) -> Any:
    coordinates = references.coordinates(references.points)
    if len(coordinates) > tuning.BACKGROUND_TREE_ROWS:
        return in_background(partial(_build, coordinates), "building a tree")
    return _build(coordinates)


def _build(coordinates: Floats) -> Any:
    from scipy.spatial import cKDTree

    return cKDTree(coordinates, leafsize=_LEAF_ROWS, balanced_tree=False, compact_nodes=False)
