"""Searches over rows that are held in one index, or that stream past in many."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from operator import methodcaller

import numpy as np

from polars_imb._neighbors.backends.kdtree import KDTreeSearch
from polars_imb._neighbors.distance import Distance
from polars_imb._neighbors.index import Backend, Index
from polars_imb._neighbors.rows import Hits, Neighbors, Rows
from polars_imb._neighbors.unique_points import UniquePoints
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, spans
from polars_imb._utils.threads import even_spans, in_parallel, thread_count


def nearest(
    metric: Distance, indexes: Iterable[Index], points: Floats, k: int, prefer: Ints | None = None
) -> Neighbors:
    """
    The k nearest rows to each of one or more points; all the rows, if there are fewer.

    Of equally distant rows the earlier wins, unless `prefer` gives each point a class that comes first.
    """
    if isinstance(indexes, list) and len(indexes) == 1 and len(points) * len(indexes[0].rows) <= tuning.SORT_PAIRS:
        rows = indexes[0].rows
        distance = metric.between(points[:, None], rows.points)
        keys = [distance] if prefer is None else [rows.label != prefer[:, None], distance]
        order = np.lexsort(keys)[:, :k]
        return Neighbors(rows.position[order], rows.label[order], distance[np.arange(len(order))[:, None], order])
    sites = UniquePoints.find(metric, points, prefer)
    if sites is not None:
        points, prefer = points[sites.first], None if prefer is None else prefer[sites.first]
    hits = _merged(indexes, points, k, prefer)
    columns = [column.reshape(len(points), -1) for column in (hits.position, hits.label, hits.distance)]
    if sites is not None:
        site = sites.site_of_row()
        columns = [column.take(site, axis=0) for column in columns]
    return Neighbors._make(columns)


def nearest_others(
    metric: Distance, indexes: Iterable[Index], rows: Rows, k: int, *, own_class_first: bool = False
) -> Neighbors:
    """The k nearest neighbours of rows that are themselves in the indexes."""
    found = nearest(metric, indexes, rows.points, k + 1, rows.label if own_class_first else None)
    itself = found.position == rows.position[:, None]
    itself[:, -1] |= ~itself.any(axis=1)  # crowded out by earlier copies of itself
    others = np.flatnonzero(~itself)
    return Neighbors._make(column.take(others).reshape(len(rows), -1) for column in found)


def neighbor_positions(index: Index, which: Ints, k: int, *, own_class_first: bool = False) -> Ints:
    """The positions from `nearest_others` for some rows of an index. Asking in parts saves most of the memory."""
    turns = np.arange(len(which))
    if len(which) > tuning.QUERY_ROWS and index.sites is not None:
        # Copies are searched once only if they are asked about together, so each moves up behind its first.
        _, first, site = np.unique(index.sites.site_of_row()[which], return_index=True, return_inverse=True)
        turns = np.argsort(first[site])
    found = np.empty((len(which), min(k, len(index.rows) - 1)), np.int64)
    for span in spans(len(which), tuning.QUERY_ROWS):
        rows = index.rows[which[turns[span]]]
        found[turns[span]] = nearest_others(index.metric, [index], rows, k, own_class_first=own_class_first).position
    return found


def indexes_at_once() -> int:
    """How many indexes are built side by side, as building one takes a single thread."""
    return min(thread_count(), 4)


def _merged(indexes: Iterable[Index], points: Floats, k: int, prefer: Ints | None) -> Hits:
    best: Hits | None = None
    remaining = iter(indexes)
    while wave := list(islice(remaining, indexes_at_once())):
        build = methodcaller("backend", points, k)
        backends = [build(wave[0])] if len(wave) == 1 else in_parallel(build, wave, "indexing")
        while wave:  # and let go of each index, before more are read
            best = _improved(best, wave.pop(), backends.pop(), points, k, prefer)
    assert best is not None
    return best


def _improved(best: Hits | None, index: Index, backend: Backend, points: Floats, k: int, prefer: Ints | None) -> Hits:
    if best is None:
        return index.search(backend, points, k, prefer)
    live, sizes = np.arange(len(points)), np.bincount(best.query)
    if isinstance(backend, KDTreeSearch) and sizes.min() >= k:
        # As blocks go by, fewer and fewer hold anything nearer, and a tree can rule that out quickly.
        kth = best.distance[np.cumsum(sizes) - 1]
        parts = even_spans(len(points), backend.batch)
        clear = in_parallel(lambda span: backend.clear_of(points[span], kth[span]), parts, "searching")
        live = live[~np.concatenate(clear)]
        if not len(live):
            return best
    found = index.search(backend, points.take(live, axis=0), k, None if prefer is None else prefer[live])
    return best.merged(found._replace(query=live[found.query]), k)
