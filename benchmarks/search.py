"""
Times the search alone, with its build, against the quickest of cKDTree, pykdtree and FAISS's flat index.

All find the five nearest neighbours of the same rows, on all cores. From 30 columns up, the trees are far behind.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.spatial import cKDTree

from benchmarks.data import Data, load
from benchmarks.timing import Result, best_time
from polars_imb._neighbors.distance import Distance
from polars_imb._neighbors.index import Index
from polars_imb._neighbors.rows import Rows

K = 5
# The data, the queries and the target.
CASES = [
    (Data(100_000, 10), 20_000, 4),
    (Data(10**6, 10), 50_000, 4),
    (Data(300_000, 16), 20_000, 4),
    (Data(10**6, 4), 10**6, 1),
    (Data(200_000, 30), 10_000, 1),
    (Data(20_000, 384, "embeddings"), 10_000, 1),
]


def run() -> Iterator[Result]:
    for data, count, target in CASES:
        points = np.ascontiguousarray(load(data)[0], np.float64)
        queries = points[:count]
        ours, found = best_time(partial(_ours, points, queries))
        name = min(
            ["FAISS"] if data.features >= 30 else _BASELINES,
            key=lambda name: _estimate(_BASELINES[name], points, queries),
        )
        seconds, expected = best_time(lambda: _BASELINES[name](points)(queries))  # noqa: B023
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)
        yield Result(f"{count:,} queries, against {name}", str(data), seconds, ours, target, "same distances")


def _ours(points: np.ndarray, queries: np.ndarray) -> np.ndarray:
    rows = Rows(np.arange(len(points)), np.zeros(len(points), np.uint8), points)
    return Index(Distance(np.ones(points.shape[1])), rows).kneighbors(queries, K + 1).distance


def _estimate(build: Callable, points: np.ndarray, queries: np.ndarray) -> float:
    """From a hundredth of the queries, since the slowest would take hours for them all."""
    started = time.perf_counter()
    search = build(points)
    built = time.perf_counter()
    sample = queries[: min(len(queries) // 100, 500)]
    search(sample)
    return built - started + (time.perf_counter() - built) * len(queries) / len(sample)


def _scipy(points: np.ndarray) -> Callable:
    tree = cKDTree(points)
    return lambda queries: tree.query(queries, K + 1, workers=-1)[0] ** 2


def _pykdtree(points: np.ndarray) -> Callable:
    from pykdtree.kdtree import KDTree

    tree = KDTree(points.astype(np.float32))
    return lambda queries: tree.query(queries.astype(np.float32), K + 1, sqr_dists=True)[0]


def _faiss(points: np.ndarray) -> Callable:
    import faiss

    index = faiss.IndexFlatL2(points.shape[1])
    index.add(points.astype(np.float32))
    return lambda queries: index.search(queries.astype(np.float32), K + 1)[0]


_BASELINES = {"cKDTree": _scipy, "pykdtree": _pykdtree, "FAISS": _faiss}
