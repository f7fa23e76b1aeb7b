"""The classes of a row's nearest neighbours, mostly without finding the neighbours."""

from __future__ import annotations

import numpy as np

from polars_imb._arrays import Floats, Ints, spans, starts
from polars_imb._neighbors.index import Index
from polars_imb._neighbors.products import BLOCK, Factors, Products
from polars_imb._neighbors.search import nearest_others
from polars_imb._neighbors.tree import Tree
from polars_imb._threads import in_parallel


def juries(index: Index, subjects: Ints, k: int) -> Ints:
    """
    For each subject, k rows whose classes are those of its k nearest neighbours, in order.

    They are either those neighbours, or any k rows of the subject's class that are nearer than every
    row of another class. So a jury stays valid while rows are removed, until one of its own goes.
    The index must hold rows 0, 1, 2 and so on, more than k of them.
    """
    rows = index.rows
    jury = np.full((len(rows), k), -1)
    sizes = np.bincount(rows.label)
    # The search for friends scores about a twentieth of all pairs, after all those with an enemy.
    share = 0.05 + 1 - float(sizes[rows.label[subjects]].mean()) / len(rows)
    backend = index.backend(rows.points[: len(subjects)], k, share=share)
    if isinstance(backend, Tree) and index.sites is None:
        wanted = np.zeros(len(rows), bool)
        wanted[subjects] = True
        doubtful: Ints = backend.order[wanted[backend.order]]
    else:
        if isinstance(backend, Products) and len(index.points) > max(2048, len(rows) // 2):
            _acquit(index, subjects, jury)
        doubtful = subjects[jury[subjects, -1] < 0]
    for span in spans(len(doubtful), 2**20):
        jury[doubtful[span]] = nearest_others(index.metric, [index], rows[doubtful[span]], k).position
    return jury.take(subjects, axis=0)


def _acquit(index: Index, subjects: Ints, jury: Ints) -> None:
    """Fill in the juries of subjects that a sample of their class shows to be among friends."""
    rows = index.rows
    products = index.products if index.sites is None else Products(index.embedding, rows.points)
    if not products.in_range(products.references):
        return
    for label, count in enumerate(np.bincount(rows.label[subjects])):
        friendly = rows.label == label
        if count < 256 or friendly.all():
            continue
        # Past an eighth of the class, the few rows still in doubt are better off with the full search.
        friends = np.flatnonzero(friendly)
        sample = np.random.default_rng(0).choice(friends, len(friends) // 8, replace=False)
        court = _Court(products, products.references[np.flatnonzero(~friendly)], sample, jury)
        accused = subjects[friendly[subjects]]
        batch = max(256, min(4096, 2**28 // len(court.enemies)))
        parts = [accused[span] for span in spans(len(accused), batch)]
        in_parallel(lambda part: court.hear(part, rows.points.take(part, axis=0)), parts, "screening")  # noqa: B023


class _Court:
    """Finds each row's nearest enemy, and then friends that are nearer, in growing blocks."""

    def __init__(self, products: Products, enemies: Factors, friends: Ints, jury: Ints) -> None:
        self.products, self.enemies, self.jury = products, enemies, jury
        self.friends, self.friend_factors = friends, products.references[friends]

    def hear(self, accused: Ints, points: Floats) -> None:
        queries, k = self.products.queries(points), self.jury.shape[1]
        floor = self.products.floor(queries, self._enemy_distance(queries))
        found = np.zeros(len(accused), np.int64)
        start = 0
        while len(accused) and start < len(self.friends):
            block = slice(start, start + max(4 * k, min(3 * start, 4 * BLOCK // len(accused))))
            friends = self.friends[block]
            nearer = queries.scores(self.friend_factors[block]) < floor[:, None]
            row, column = np.divmod(np.flatnonzero(nearer), len(friends))
            other = friends[column] != accused[row]
            row, column = row[other], column[other]
            counts = np.bincount(row, minlength=len(accused))
            seat = np.arange(len(row)) + (found - starts(counts))[row]
            free = np.flatnonzero(seat < k)
            self.jury[accused[row[free]], seat[free]] = friends[column[free]]
            found += counts
            left = np.flatnonzero(found < k)
            accused, queries, floor, found, start = (accused[left], queries[left], floor[left], found[left], block.stop)

    def _enemy_distance(self, queries: Factors) -> Floats:
        """A lower bound on the distance to the nearest enemy."""
        lowest = np.full(len(queries), np.inf, queries.matrix.dtype)
        for part in spans(len(queries), 1024):
            for block in spans(len(self.enemies), BLOCK // 1024):
                np.minimum(lowest[part], self.enemies[block].scores(queries[part]).min(axis=0), out=lowest[part])
        return lowest
