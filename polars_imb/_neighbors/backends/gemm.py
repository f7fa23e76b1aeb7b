"""Blocked matrix products, in float32 where that can tell the pairs apart."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from polars_imb._neighbors.coordinates import References
from polars_imb._neighbors.products import Factors, Products
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, spans
from polars_imb._utils.threads import built_once

_TILE_ROWS = 16


class GemmSearch:
    def __init__(self, references: References) -> None:
        self._references = references

    def cost(self, queries: Floats, k: int, *, to_beat: float, share: float) -> float:
        size, columns = map(int, self._references.points.shape)
        build = 0 if "_single" in vars(self) else tuning.GEMM_BUILD_NANOSECONDS + 3 * size * (columns + 4)
        if build >= to_beat or self._references.distance.power != 2:
            return math.inf
        coordinates = self._references.coordinates
        pair = 0.2 + 0.012 * coordinates.width + 0.5 * len(coordinates.wide)
        return build + len(queries) * (share * size * pair + 100 * k)

    def prepare(self, queries: Floats, k: int) -> tuple[None, int]:
        references = self._single.references
        fewest = 256 if references.matrix.shape[1] < 64 else 128
        return None, min(max(fewest, 4 * tuning.SCORE_CELLS // len(references)), 4096)

    def candidates(self, queries: Floats, k: int, radius: Floats | None) -> Iterator[tuple[Ints, Ints]]:
        factors = self._single.factors(queries, query=True)
        if self._single.usable and self._single.in_range(factors):
            scan = _scan(self._single, factors, k, radius)
            pairs = next(scan)
            if next(scan, None) is None:
                yield pairs
                return
        # Float32 proposes far too many, as it does in clusters that lie far from the centre.
        yield from _scan(self._double, self._double.factors(queries, query=True), k, radius)

    @built_once
    def _single(self) -> Products:
        return Products(self._references, np.float32)

    @built_once
    def _double(self) -> Products:
        return Products(self._references, np.float64)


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
