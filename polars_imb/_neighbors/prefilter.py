"""
The classes of each row's nearest neighbours, mostly without finding the neighbours.

A row's witnesses are any k other rows of its class that are nearer than every row of another class. They prove
that its k nearest neighbours are all of its class, and go on proving it until one of them is removed.
"""

from __future__ import annotations

import numpy as np

from polars_imb._neighbors.coordinates import References
from polars_imb._neighbors.index import Index
from polars_imb._neighbors.products import Factors, Products
from polars_imb._neighbors.rows import NO_ROW
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, spans, starts
from polars_imb._utils.threads import even_spans, in_parallel

_PRODUCT_ROWS = 512  # queries in one product against the other classes
_SAMPLE_SHARE = 8  # past an eighth of the class, the rows still in doubt are better off with the full search
_PREFILTER_GAIN = 2.5  # by how much a prefilter cuts a tree's work


def neighbors_or_witnesses(index: Index, subjects: Ints, k: int, *, own_class_first: bool) -> Ints:
    """For some rows of an index, which has more than k: their k nearest neighbours, or else k witnesses."""
    rows = index.rows
    found = np.full((len(subjects), k), NO_ROW)
    subject_codes, sizes = rows.code[subjects], np.bincount(rows.code)
    asked = np.bincount(subject_codes)
    # A prefilter pays for a class with few rivals, unless duplicates have shrunk the full search already.
    if len(index.references.points) > max(tuning.PREFILTER_ROWS, len(rows) // 2):
        for code in np.flatnonzero(asked > max(len(rows) // 4, tuning.PREFILTER_ROWS_PER_NEIGHBOR * k)):
            if sizes[code] < len(rows):
                own = subject_codes == code
                found[own] = witnesses(index, subjects[own], Index(index.distance, rows[rows.code != code]), k)
    doubtful = np.flatnonzero(found[:, -1] == NO_ROW)
    for span in spans(len(doubtful), tuning.QUERY_ROWS if index.unique is None else max(1, len(doubtful))):
        own = subjects[doubtful[span]]
        prefer = rows.code[own] if own_class_first else None
        found[doubtful[span]] = index.kneighbors(rows.points.take(own, axis=0), k + 1, prefer).without(own).row
    return found


def witnesses(index: Index, class_rows: Ints, others: Index, k: int) -> Ints:
    """Witnesses for rows of one class, from among themselves. A row that has none ends in `NO_ROW`."""
    points = index.rows.points.take(class_rows, axis=0)
    share = _PREFILTER_GAIN * (1 / _SAMPLE_SHARE + len(others.rows) / len(index.rows))
    order, _ = index.backend(points, k, share=share).prepare(points, k)
    found = np.full((len(points), k), NO_ROW)
    if order is not None:
        _from_runs(index.references, points, order, others, found)
    elif index.distance.power == 2:
        _from_products(References(index.distance, np.vstack([points, others.rows.points])), len(points), found)
    return np.where(found == NO_ROW, NO_ROW, class_rows[found])


def _from_runs(references: References, points: Floats, order: Ints, others: Index, found: Ints) -> None:
    """Take each row's nearest from its own run of the order, and look for a row of another class that is as near."""
    k = found.shape[1]
    run = max(32, 8 * k)
    rows = order[: len(order) - len(order) % run]
    radius = np.zeros(len(rows))

    def choose(span: slice) -> None:
        own = points.take(rows[span], axis=0)
        coordinates = references.coordinates(own).reshape(len(own) // run, run, -1)
        coordinates = coordinates - coordinates[:, :1]
        # These scores only choose the witnesses. Their distances are then measured exactly.
        scores = coordinates @ np.ascontiguousarray(-2 * coordinates.transpose(0, 2, 1))
        scores += np.einsum("ijk,ijk->ij", coordinates, coordinates)[:, None]
        scores, line = scores.reshape(len(own), run), np.arange(len(own))
        first, column = line - line % run, line % run
        for slot in range(k):
            scores.ravel()[line * run + column] = np.inf
            column = scores.argmin(axis=1)
            found[rows[span], slot] = rows[span][first + column]
            radius[span] = np.maximum(radius[span], references.distance.between(own, own.take(first + column, axis=0)))

    in_parallel(choose, spans(len(rows), run * max(1, tuning.SCORE_CELLS // run**2)), "prefiltering")
    for span in spans(len(rows), tuning.QUERY_ROWS):
        nearest = others.kneighbors(points.take(rows[span], axis=0), 1, radius=radius[span])
        found[rows[span][nearest.distance[:, 0] <= radius[span]], -1] = NO_ROW


def _from_products(references: References, size: int, found: Ints) -> None:
    """Bound the distance from each of the first `size` points to the rest, and look for nearer ones among the first."""
    products, k = Products(references, np.float32), found.shape[1]
    if not products.usable:
        return
    sample = np.random.default_rng(0).choice(size, size // _SAMPLE_SHARE, replace=False)
    sampled, others = products.references[sample], products.references[size:]

    def search(span: slice) -> None:
        rows, queries = np.arange(span.start, span.stop), products.factors(references.points[span], query=True)
        floor = products.floor(queries, _lowest_score(others, queries))
        filled, start = np.zeros(len(rows), np.int64), 0
        while len(rows) and start < len(sample):  # in growing blocks, as most rows are soon done
            block = slice(start, start + max(4 * k, min(3 * start, 2 * tuning.SCORE_CELLS // len(rows))))
            tried = sample[block]
            row, column = np.divmod(np.flatnonzero(queries.scores(sampled[block]) < floor[:, None]), len(tried))
            distinct = tried[column] != rows[row]
            row, column = row[distinct], column[distinct]
            counts = np.bincount(row, minlength=len(rows))
            slot = np.arange(len(row)) + (filled - starts(counts))[row]
            free = np.flatnonzero(slot < k)
            found[rows[row[free]], slot[free]] = tried[column[free]]
            filled += counts
            left = np.flatnonzero(filled < k)
            rows, queries, floor, filled, start = rows[left], queries[left], floor[left], filled[left], block.stop

    batch = max(256, min(8192, 2**28 // (len(others) + len(sample))))
    in_parallel(search, even_spans(size, batch), "prefiltering")


def _lowest_score(references: Factors, queries: Factors) -> Floats:
    lowest = np.full(len(queries), np.inf, queries.matrix.dtype)
    for part in spans(len(queries), _PRODUCT_ROWS):
        for block in spans(len(references), max(1, tuning.SCORE_CELLS // _PRODUCT_ROWS)):
            np.minimum(lowest[part], references[block].scores(queries[part]).min(axis=0), out=lowest[part])
    return lowest
