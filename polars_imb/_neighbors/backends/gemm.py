"""Blocked matrix products, in float32 where that can tell the pairs apart."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from polars_imb._neighbors.coordinates import References
from polars_imb._neighbors.products import Factors, Products
from polars_imb._neighbors.rows import NO_ROW
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, spans, starts
from polars_imb._utils.threads import even_spans, in_parallel, thread_count

_TILE_ROWS = 16
_BATCH_ROWS = 1024
_BATCH_PRODUCTS = 2**35  # multiplications, about half a second's
_SHARED_PRODUCTS = 2**24  # fewer are not worth another thread
_PRODUCT_ROWS = 512  # queries in one product against the other classes
_WITNESS_SHARE = 1 / 16  # of the points, that a query is expected to try as witnesses


class GemmSearch:
    turn = 1
    uses_blas = True

    def __init__(self, references: References) -> None:
        self._references = references

    def cost(self, queries: Floats, k: int, *, to_beat: float, rivals: float | None) -> float:
        size, columns = map(int, self._references.points.shape)
        build = 0 if self._references.has(_single) else tuning.GEMM_BUILD_NANOSECONDS + 3 * size * (columns + 4)
        if build >= to_beat or self._references.distance.power != 2:
            return math.inf
        coordinates = self._references.sample.coordinates
        pair = 0.3 + 0.025 * coordinates.width + 0.8 * len(coordinates.wide)
        share = 1 if rivals is None else min(1, rivals + _WITNESS_SHARE)
        return build + len(queries) * (share * size * pair + 150 * k)

    def prepare(self, queries: Floats, k: int) -> tuple[None, int]:
        """BLAS packs the references anew for each batch, so those are as large as memory and Ctrl-C allow."""
        matrix = self._single.references.matrix
        fewest = 256 if matrix.shape[1] < 64 else 128
        fitting = min(4 * tuning.SCORE_CELLS // (2 * _TILE_ROWS * k), _BATCH_PRODUCTS // matrix.size)
        rows = min(max(fewest, min(_BATCH_ROWS, fitting), 4 * tuning.SCORE_CELLS // len(matrix)), 4096)
        return None, min(rows, max(len(queries) // thread_count() + 1, _SHARED_PRODUCTS // matrix.size))

    def candidates(self, queries: Floats, k: int, radius: Floats | None) -> Iterator[tuple[Ints, Ints]]:
        factors = self._single.factors(queries, query=True)
        if self._single.usable and self._single.in_range(factors):
            scan = _scan(self._single, factors, k, radius)
            pairs = next(scan)
            if next(scan, None) is None:
                yield pairs
                return
        # Float32 proposes far too many, as it does in clusters that lie far from the centre.
        double = self._references.built(_double)
        yield from _scan(double, double.factors(queries, query=True), k, radius)

    def witnesses(self, queries: Floats, k: int, others: References) -> Ints | None:
        """Bound the distance to the nearest of the others, and try growing blocks of points while that pays."""
        products, size = self._single, len(self._references.points)
        rivals = products.factors(others.points, query=False)
        if not (products.usable and products.in_range(rivals)):
            return None
        sample = np.random.default_rng(0).permutation(size)
        sampled, found = products.references[sample], np.full((len(queries), k), NO_ROW)

        def search_batch(span: slice) -> None:
            rows, factors = np.arange(span.start, span.stop), products.factors(queries[span], query=True)
            floor = products.floor(factors, _lowest_score(rivals, factors))
            filled, start = np.zeros(len(rows), np.int64), 0
            while len(rows) and start < len(sample):
                block = slice(start, start + max(4 * k, min(3 * start, 2 * tuning.SCORE_CELLS // len(rows))))
                tried = sample[block]
                row, column = np.divmod(np.flatnonzero(factors.scores(sampled[block]) < floor[:, None]), len(tried))
                counts = np.bincount(row, minlength=len(rows))
                slot = np.arange(len(row)) + (filled - starts(counts))[row]
                free = np.flatnonzero(slot < k)
                found[rows[row[free]], slot[free]] = tried[column[free]]
                filled += counts
                left = np.flatnonzero(filled < k)
                pays = len(rows) - len(left) + 1 > len(rows) * len(tried) / size  # or a full search would be quicker
                if start > _WITNESS_SHARE * size and not pays:
                    break
                rows, factors, floor, filled, start = rows[left], factors[left], floor[left], filled[left], block.stop

        batch_rows = max(256, min(8192, 2**28 // (len(rivals) + int(_WITNESS_SHARE * size))))
        in_parallel(search_batch, even_spans(len(queries), batch_rows), "prefiltering", blas=True)
        return found

    @property
    def _single(self) -> Products:
        return self._references.built(_single)


def _single(references: References) -> Products:
    return Products(references, np.float32)


def _double(references: References) -> Products:
    return Products(references, np.float64)


def _lowest_score(references: Factors, queries: Factors) -> Floats:
    lowest = np.full(len(queries), np.inf, queries.matrix.dtype)
    for part in spans(len(queries), _PRODUCT_ROWS):
        for block in spans(len(references), max(1, tuning.SCORE_CELLS // _PRODUCT_ROWS)):
            np.minimum(lowest[part], references[block].scores(queries[part]).min(axis=0), out=lowest[part])
    return lowest


def _scan(products: Products, queries: Factors, k: int, radius: Floats | None) -> Iterator[tuple[Ints, Ints]]:
    """
    Yield the candidates in one batch, or in several if they are far more than k for each query.

    Each block of scores is dealt into tiles, and the tiles into bins. The k-th lowest of the bins' minima
    bounds the k-th distance, and only the few tiles whose minimum is within that bound are looked into.
    """
    references, count = products.references, len(queries)
    bins = 1 if k == 1 else max(16, 2 * k)
    fitting = min(len(references) + _TILE_ROWS * bins - 1, 4 * tuning.SCORE_CELLS // count)
    tiles = bins * max(1, fitting // (_TILE_ROWS * bins))
    block = np.empty((_TILE_ROWS * tiles, count), references.matrix.dtype)
    lowest = np.full((count, k), np.inf, block.dtype)
    found: list[tuple[Ints, Ints, Floats]] = []
    held, too_many = 0, 16 * (k + 8) * count
    for span in spans(len(references), len(block)):
        references[span].scores(queries, out=block[: span.stop - span.start])
        block[span.stop - span.start :] = np.inf
        scores = block.reshape(_TILE_ROWS, -1)
        minima = scores.min(axis=0).reshape(tiles, count)
        best = np.hstack([lowest, minima.reshape(-1, bins, count).min(axis=0).T])
        lowest = np.minimum(best[:, :1], best[:, 1:]) if k == 1 else np.sort(best, axis=1)[:, :k]
        bound = products.ceiling(queries, lowest[:, -1])
        if radius is not None:
            bound = np.minimum(bound, radius + products.underflow)
        promising = np.flatnonzero(minima <= bound)
        tile, query = np.divmod(promising, count)
        inside = scores.take(promising, axis=1)
        close = np.flatnonzero(inside <= bound[query])
        depth, which = np.divmod(close, max(1, len(promising)))
        found.append((query[which], span.start + depth * tiles + tile[which], inside.ravel()[close]))
        held += len(close)
        if held > 2 * too_many:
            found = [_within(found, bound)]  # the bound has tightened since most were found
            held = len(found[0][0])
            if held > too_many:
                yield found[0][:2]
                found, held = [(query[:0], query[:0], bound[:0])], 0
    yield _within(found, bound)[:2]


def _within(found: list[tuple[Ints, Ints, Floats]], bound: Floats) -> tuple[Ints, Ints, Floats]:
    query, point, score = map(np.concatenate, zip(*found, strict=True))
    close = score <= bound[query]
    return query[close], point[close], score[close]
