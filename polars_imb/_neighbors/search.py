"""Searches over rows that are held in one index, or that stream past in many."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from operator import methodcaller

import numpy as np

from polars_imb._arrays import Floats
from polars_imb._neighbors.duplicates import Sites
from polars_imb._neighbors.index import Index
from polars_imb._neighbors.metric import Metric
from polars_imb._neighbors.rows import Hits, Neighbors, Rows
from polars_imb._threads import in_parallel, thread_count


def nearest(metric: Metric, indexes: Iterable[Index], points: Floats, k: int) -> Neighbors:
    """The k nearest rows to each of one or more points; all the rows, if there are fewer."""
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
    best: list[Hits] = []
    remaining = iter(indexes)
    while wave := list(islice(remaining, indexes_at_once())):
        best += _search_wave(wave, points, k, ties=ties)
        best = best if len(best) == 1 else [Hits.concat(best).best(k, ties=ties)]
        wave.clear()  # before the next one is read
    return best[0]


def _search_wave(wave: list[Index], points: Floats, k: int, *, ties: bool) -> list[Hits]:
    build = methodcaller("backend", points, k)
    backends = [build(wave[0])] if len(wave) == 1 else in_parallel(build, wave, "indexing")
    return [index.search(backend, points, k, ties=ties) for index, backend in zip(wave, backends, strict=True)]
