"""A k-d tree, for data with few effective dimensions."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

from polars_imb._arrays import Floats, Ints, spans
from polars_imb._neighbors.metric import Embedding
from polars_imb._threads import in_background


class Tree:
    batch = 2048

    def __init__(self, embed: Embedding, points: Floats) -> None:
        from scipy.spatial import cKDTree

        self._embed = embed
        build = partial(cKDTree, embed(points), leafsize=32, balanced_tree=False, compact_nodes=False)
        self._tree = in_background(build, "building a tree") if len(points) > 2**20 else build()

    @property
    def order(self) -> Ints:
        """The points leaf by leaf. Queries made in this order find their leaves in the cache."""
        return self._tree.indices

    def seconds_per_query(self, queries: Floats, k: int) -> float:
        """Time a few of the queries: how well a tree prunes depends on the data more than on its width."""
        sample = self._embed(queries[:: len(queries) // 16 + 1])
        started = time.perf_counter()
        self._query(sample, k + 1)
        return (time.perf_counter() - started) / len(sample)

    def nominate(self, queries: Floats, k: int) -> Iterator[tuple[Ints, Ints]]:
        """Yield pairs (query, point) that include each query's k nearest points and all their ties."""
        coordinates = self._embed(queries)
        error = 4 * (self._embed.width + 8) * np.finfo(np.float64).eps
        size = np.abs(coordinates).sum(axis=1)
        pending, asked = np.arange(len(queries)), k + 1
        while len(pending):
            unsettled = []
            for span in spans(len(pending), max(1, 2**19 // asked)):
                part = pending[span]
                length, point = self._query(coordinates[part], asked)
                kth = length[:, k - 1]
                close = length <= (kth + error * (kth + size[part]))[:, None]
                # If even the last hit could tie with the k-th, there may be more: ask again, for more.
                more = close[:, -1].copy()
                close[more] = False
                unsettled.append(part[more])
                yield np.repeat(part, close.sum(axis=1)), point[close]
            pending, asked = np.concatenate(unsettled), min(4 * asked, self._tree.n + 1)

    def _query(self, coordinates: Floats, k: int) -> tuple[Floats, Ints]:
        length, point = self._tree.query(coordinates, k, p=self._embed.metric.power)
        return np.asarray(length), np.asarray(point)
