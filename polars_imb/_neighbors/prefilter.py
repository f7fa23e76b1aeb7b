"""
Quick proofs that a row has k friends nearer than its nearest enemy.

Each screen writes those friends into the row's line of `jury`. A row that it cannot clear keeps -1 in the last seat.
"""

from __future__ import annotations

import numpy as np

from polars_imb._neighbors.backends.gemm import Factors, GemmSearch
from polars_imb._neighbors.backends.kdtree import KDTreeSearch
from polars_imb._neighbors.index import Index
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, spans, starts
from polars_imb._utils.threads import even_spans, in_parallel


def screen_by_tree(index: Index, friends: Ints, enemies: Ints, jury: Ints) -> None:
    """Take each row's nearest friends from its own run in the tree's order, and look for an enemy as near."""
    points, k = index.rows.points, jury.shape[1]
    run = max(32, 8 * k)
    hostile = KDTreeSearch(index.embedding, index.rows[enemies].points)

    def screen(runs: Ints) -> None:
        rows = runs.ravel()
        own = points.take(rows, axis=0)
        coordinates = index.embedding(own).reshape(*runs.shape, -1)
        coordinates = coordinates - coordinates[:, :1]
        # These scores only choose the friends. Their distances are then measured exactly.
        scores = coordinates @ np.ascontiguousarray(-2 * coordinates.transpose(0, 2, 1))
        scores += np.einsum("ijk,ijk->ij", coordinates, coordinates)[:, None]
        scores, line = scores.reshape(len(rows), run), np.arange(len(rows))
        first, column = line - line % run, line % run
        chosen, radius = np.empty((len(rows), k), np.int64), np.zeros(len(rows))
        for seat in range(k):
            scores.ravel()[line * run + column] = np.inf
            column = scores.argmin(axis=1)
            chosen[:, seat] = rows[first + column]
            radius = np.maximum(radius, index.metric.between(own, own.take(first + column, axis=0)))
        clear = hostile.clear_of(own, radius)
        jury[rows[clear]] = chosen[clear]

    runs = friends[: len(friends) - len(friends) % run].reshape(-1, run)
    in_parallel(screen, [runs[span] for span in spans(len(runs), max(1, tuning.SCORE_CELLS // run**2))], "screening")


def screen_by_products(index: Index, friends: Ints, enemies: Ints, jury: Ints) -> None:
    """Bound the distance to each row's nearest enemy, and look for nearer friends in growing blocks."""
    points, k = index.rows.points, jury.shape[1]
    products = index.products if index.sites is None else GemmSearch(index.embedding, points)
    if not products.in_range(products.references):
        return
    # Past an eighth of the class, the few rows still in doubt are better off with the full search.
    sample = np.random.default_rng(0).choice(friends, len(friends) // 8, replace=False)
    friendly, hostile = products.references[sample], products.references[enemies]

    def screen(rows: Ints) -> None:
        queries = products.queries(points.take(rows, axis=0))
        floor = products.floor(queries, _lowest_score(hostile, queries))
        found, start = np.zeros(len(rows), np.int64), 0
        while len(rows) and start < len(sample):
            block = slice(start, start + max(4 * k, min(3 * start, 2 * tuning.SCORE_CELLS // len(rows))))
            tried = sample[block]
            row, column = np.divmod(np.flatnonzero(queries.scores(friendly[block]) < floor[:, None]), len(tried))
            other = tried[column] != rows[row]
            row, column = row[other], column[other]
            counts = np.bincount(row, minlength=len(rows))
            seat = np.arange(len(row)) + (found - starts(counts))[row]
            free = np.flatnonzero(seat < k)
            jury[rows[row[free]], seat[free]] = tried[column[free]]
            left = np.flatnonzero((found := found + counts) < k)
            rows, queries, floor, found, start = rows[left], queries[left], floor[left], found[left], block.stop

    batch = max(256, min(8192, 2**28 // (len(enemies) + len(sample))))
    in_parallel(screen, [friends[span] for span in even_spans(len(friends), batch)], "screening")


def _lowest_score(references: Factors, queries: Factors) -> Floats:
    lowest = np.full(len(queries), np.inf, queries.matrix.dtype)
    for part in spans(len(queries), 512):
        for block in spans(len(references), max(1, tuning.SCORE_CELLS // 512)):
            np.minimum(lowest[part], references[block].scores(queries[part]).min(axis=0), out=lowest[part])
    return lowest
