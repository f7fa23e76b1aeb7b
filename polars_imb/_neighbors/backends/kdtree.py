"""A k-d tree, for data with few effective dimensions."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

from polars_imb._neighbors.distance import SearchCoordinates
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, Mask, spans
from polars_imb._utils.threads import in_background


class KDTreeSearch:
    def __init__(self, embed: SearchCoordinates, points: Floats) -> None:
        from scipy.spatial import cKDTree

        self._embed = embed
        coordinates = embed(points)
        # A large tree is built and searched much faster if near points are near in memory.
        self._point = _by_cell(coordinates) if len(points) > tuning.PRESORT_TREE_ROWS else np.arange(len(points))
        coordinates = coordinates.take(self._point, axis=0)
        build = partial(cKDTree, coordinates, leafsize=48, balanced_tree=False, compact_nodes=False)
        self._tree = in_background(build, "building a tree") if len(points) > tuning.BACKGROUND_TREE_ROWS else build()
        self.batch = 256

    @property
    def order(self) -> Ints:
        """The points leaf by leaf. Queries made in this order find their leaves in the cache."""
        return self._point[self._tree.indices]

    def pace(self, queries: Floats, k: int, *, limit: float = np.inf) -> float:
        """
        Time a few queries, since a tree's speed depends on the data more than on its width.

        Gives nanoseconds per query, and sizes the batches so that each takes a moment.
        """
        sample, pace = self._embed(queries[:: len(queries) // 12 + 1]), np.inf
        for _ in range(2):  # the second time with a warm cache, unless the first is hopeless
            started = time.perf_counter_ns()
            self._query(sample, k + 1)
            if (pace := min(pace, (time.perf_counter_ns() - started + 1) / len(sample))) > 5 * limit:
                break
        self.batch = int(np.clip(1e7 / pace, 16, 8192))
        return pace

    def clear_of(self, queries: Floats, distance: Floats) -> Mask:
        """Mark the queries that certainly have no point within their own distance."""
        coordinates = self._embed(queries)
        reach = self._widened(self._embed.metric.length(distance), coordinates)
        clear = np.empty(len(queries), bool)
        for part in np.array_split(np.argsort(reach), 4):  # the tree takes one bound, and prunes best by a tight one
            bound = reach[part].max(initial=0) * (1 + 1e-9) + 1e-150
            length, _ = self._tree.query(coordinates[part], p=self._embed.metric.power, distance_upper_bound=bound)
            clear[part] = length > reach[part]
        return clear

    def candidates(self, queries: Floats, k: int) -> Iterator[tuple[Ints, Ints]]:
        """Yield pairs (query, point) that include each query's k nearest points and all their ties."""
        coordinates = self._embed(queries)
        pending, asked = np.arange(len(queries)), k + 1
        while len(pending):
            unsettled = []
            for span in spans(len(pending), max(1, tuning.TREE_HITS // asked)):
                part = pending[span]
                length, point = self._query(coordinates[part], asked)
                close = length <= self._widened(length[:, k - 1], coordinates[part])[:, None]
                # If even the last hit could tie with the k-th, there may be more: ask again, for more.
                more = close[:, -1].copy()
                close[more] = False
                unsettled.append(part[more])
                yield np.repeat(part, close.sum(axis=1)), self._point[point[close]]
            pending, asked = np.concatenate(unsettled), min(4 * asked, self._tree.n + 1)

    def _widened(self, length: Floats, coordinates: Floats) -> Floats:
        """A length from these points, plus the most that rounding in their coordinates could add."""
        error = 4 * (self._embed.width + 8) * np.finfo(np.float64).eps
        widened: Floats = length + error * (length + np.einsum("ij->i", np.abs(coordinates)))
        return widened

    def _query(self, coordinates: Floats, k: int) -> tuple[Floats, Ints]:
        length, point = self._tree.query(coordinates, k, p=self._embed.metric.power)
        return np.asarray(length), np.asarray(point)


def _by_cell(coordinates: Floats) -> Ints:
    """Order points by their cell in a coarse grid over the first few axes."""
    axes = coordinates.T[:4]
    steps, cell = 2 ** (16 // len(axes)) - 1, np.zeros(len(coordinates), np.uint16)
    for axis in axes:
        low, high = np.quantile(axis[:: len(axis) // 256 + 1], [0.02, 0.98])
        if high - low > 1e-150:
            cell *= steps
            cell += ((axis.clip(low, high) - low) * ((steps - 0.5) / (high - low))).astype(np.uint16)
    return np.argsort(cell, kind="stable")
