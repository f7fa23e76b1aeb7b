"""Searches over rows that are held in one index, or that stream past in many."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from operator import methodcaller

import numpy as np

from polars_imb._arrays import Floats, Ints, spans
from polars_imb._neighbors.duplicates import Sites
from polars_imb._neighbors.index import Backend, Index
from polars_imb._neighbors.metric import Metric
from polars_imb._neighbors.rows import Hits, Neighbors, Rows
from polars_imb._neighbors.tree import Tree
from polars_imb._threads import even_spans, in_parallel, thread_count

ASKED_AT_ONCE = 2**17


def nearest(metric: Metric, indexes: Iterable[Index], points: Floats, k: int) -> Neighbors:
    """The k nearest rows to each of one or more points; all the rows, if there are fewer."""
    if isinstance(indexes, list) and len(indexes) == 1 and len(points) * len(rows := indexes[0].rows) <= 1024:
        distance = metric.between(points[:, None], rows.points)  # a small group: just sort it
        order = distance.argsort(axis=1, kind="stable")[:, :k]
        return Neighbors(rows.position[order], rows.label[order], distance[np.arange(len(order))[:, None], order])
    sites = Sites.find(metric, points) if len(points) > 64 else None
    distinct = points if sites is None else points[sites.first]
    hits = _merged(indexes, distinct, k, ties=False)
    columns = [column.reshape(len(distinct), -1) for column in hits[1:]]
    if sites is not None:
        site = sites.site_of_row()
        columns = [column.take(site, axis=0) for column in columns]
    return Neighbors._make(columns)


def nearest_others(metric: Metric, indexes: Iterable[Index], rows: Rows, k: int) -> Neighbors:
    """The k nearest neighbours of rows that are themselves in the indexes."""
    found = nearest(metric, indexes, rows.points, k + 1)
    itself = found.position == rows.position[:, None]
    itself[:, -1] |= ~itself.any(axis=1)  # crowded out by earlier copies of itself
    others = np.flatnonzero(~itself)
    return Neighbors._make(column.take(others).reshape(len(rows), -1) for column in found)


def neighbor_positions(index: Index, which: Ints, k: int) -> Ints:
    """The positions from `nearest_others` for some rows of an index. Asking in parts saves most of the memory."""
    turns = np.arange(len(which))
    if len(which) > ASKED_AT_ONCE and index.sites is not None:
        # Copies are searched once only if they are asked about together, so each moves up behind its first.
        _, first, site = np.unique(index.sites.site_of_row()[which], return_index=True, return_inverse=True)
        turns = np.argsort(first[site])
    found = np.empty((len(which), min(k, len(index.rows) - 1)), np.int64)
    for span in spans(len(which), ASKED_AT_ONCE):
        found[turns[span]] = nearest_others(index.metric, [index], index.rows[which[turns[span]]], k).position
    return found


def closest(indexes: Iterable[Index], rows: Rows) -> Hits:
    """
    Each row's nearest neighbour, and those that tie with it.

    Copies of the row itself are all reported. Any other point is reported by two of its rows at most.
    """
    hits = _merged(indexes, rows.points, 2, ties=True)
    return hits.pick(hits.position != rows.position[hits.query])


def indexes_at_once() -> int:
    """How many indexes are built side by side, as building one takes a single thread."""
    return min(thread_count(), 4)


def _merged(indexes: Iterable[Index], points: Floats, k: int, *, ties: bool) -> Hits:
    best: Hits | None = None
    remaining = iter(indexes)
    while wave := list(islice(remaining, indexes_at_once())):
        build = methodcaller("backend", points, k)
        backends = [build(wave[0])] if len(wave) == 1 else in_parallel(build, wave, "indexing")
        while wave:  # and let go of each index, before more are read
            best = _improved(best, wave.pop(), backends.pop(), points, k, ties=ties)
    assert best is not None
    return best


def _improved(best: Hits | None, index: Index, backend: Backend, points: Floats, k: int, *, ties: bool) -> Hits:
    if best is None:
        return index.search(backend, points, k, ties=ties)
    live, sizes = np.arange(len(points)), np.bincount(best.query)
    if isinstance(backend, Tree) and sizes.min() >= k:
        # As blocks go by, fewer and fewer hold anything nearer, and a tree can rule that out quickly.
        kth = best.distance[np.cumsum(sizes) - 1]
        parts = even_spans(len(points), backend.batch)
        clear = in_parallel(lambda span: backend.clear_of(points[span], kth[span]), parts, "searching")
        live = live[~np.concatenate(clear)]
        if not len(live):
            return best
    found = index.search(backend, points.take(live, axis=0), k, ties=ties)
    return best.merged(found._replace(query=live[found.query]), k, ties=ties)
