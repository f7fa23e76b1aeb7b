"""
Times the search alone, with its build, against the quickest of cKDTree, pykdtree, FAISS's flat index and the brute
force of scikit-learn-intelex. The last three work in float32.

All find the five nearest neighbours of the same rows, on all cores. From 30 columns up, the trees are far behind.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from benchmarks.data import Data, load, peer_arrays, real_table
from benchmarks.embeddings import embeddings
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


def run(folder: Path | None, only: str) -> Iterator[Result]:
    cases = [(str(data), partial(_generated, data), count, target) for data, count, target in CASES]
    if folder is not None:
        cases += [
            ("creditcard, 40k × 30", partial(_creditcard, folder, 40_000), 40_000, 1),
            ("creditcard, 285k × 30", partial(_creditcard, folder, None), 10_000, 1),
            ("goemotions, 54k × 384", partial(embeddings, folder), 5000, 1),
        ]
    for name, make, count, target in [case for case in cases if only in case[0]]:
        points = np.ascontiguousarray(make(), np.float64)
        queries = points[:count]
        ours, found = best_time(partial(_ours, points, queries))
        peers = ["FAISS", "intelex"]
        if points.shape[1] < 30:
            peers = [min(_BASELINES, key=lambda peer: _estimate(_BASELINES[peer], points, queries))]
        timed = {peer: best_time(partial(_search, peer, points, queries)) for peer in peers}
        peer = min(timed, key=lambda peer: timed[peer][0])
        rounding = 1e-6 * np.square(queries).sum(axis=1, keepdims=True)  # of the peer's float32 products
        np.testing.assert_array_less(np.abs(found - timed[peer][1]), 1e-3 + 1e-3 * found + rounding)
        yield Result(f"{count:,} queries, against {peer}", name, timed[peer][0], ours, target, "same distances")


def _generated(data: Data) -> np.ndarray:
    return load(data)[0]


def _creditcard(folder: Path, rows: int | None) -> np.ndarray:
    return peer_arrays(real_table(folder, "creditcard")[:rows], scaled=True)[0]


def _search(peer: str, points: np.ndarray, queries: np.ndarray) -> np.ndarray:
    return _BASELINES[peer](points)(queries)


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


def _intelex(points: np.ndarray) -> Callable:
    from sklearnex.neighbors import NearestNeighbors

    index = NearestNeighbors(n_neighbors=K + 1, algorithm="brute").fit(points.astype(np.float32))
    return lambda queries: index.kneighbors(queries.astype(np.float32))[0] ** 2


_BASELINES = {"cKDTree": _scipy, "pykdtree": _pykdtree, "FAISS": _faiss, "intelex": _intelex}
