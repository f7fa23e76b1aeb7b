"""Blocked matrix products, for Euclidean distances in many dimensions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from polars_imb._neighbors.distance import SearchCoordinates
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, spans
from polars_imb._utils.threads import in_parallel

_DEPTH = 16


@dataclass(frozen=True)
class Factors:
    """One side of a product: a row of `matrix` and of wide category `codes` for each point."""

    matrix: Floats
    codes: Ints

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, which: Ints | slice) -> Factors:
        if isinstance(which, slice):
            return Factors(self.matrix[which], self.codes[which])
        return Factors(self.matrix.take(which, axis=0), self.codes[which])

    def scores(self, other: Factors, out: Floats | None = None) -> Floats:
        """A lower bound on the distance from each of these points (rows) to each of the others."""
        scores: Floats = np.matmul(self.matrix, other.matrix.T, out=out)
        for ours, theirs in zip(self.codes.T, other.codes.T, strict=True):
            scores += ours[:, None] != np.ascontiguousarray(theirs)
        return scores


class GemmSearch:
    """
    Scores pairs as |q|² + |r|² - 2 q·r, in float32 where that can tell them apart.

    The squares are shrunk by the most that rounding could add, so a score is never above the true
    distance, and `ceiling` says how far below it can be.
    """

    def __init__(self, embed: SearchCoordinates, points: Floats, dtype: type[np.floating[Any]] = np.float32) -> None:
        self._embed, self._points, self._dtype = embed, points, dtype
        precision = np.finfo(dtype)
        self._error = (embed.width + len(embed.wide) + 8) * float(precision.eps)
        self._underflow = float(precision.tiny / precision.eps)
        self._limit = float(precision.max) / 64
        self.batch = min(max(256 if embed.width < 64 else 128, 4 * tuning.SCORE_CELLS // len(points)), 4096)
        self.references = self._factors(points, query=False)

    def queries(self, points: Floats) -> Factors:
        return self._factors(points, query=True)

    def in_range(self, factors: Factors) -> bool:
        """Whether the squares of these points stayed clear of overflow."""
        return bool(factors.matrix[:, -2:].max() < self._limit)

    def ceiling(self, queries: Factors, score: Floats) -> Floats:
        """The most that a pair with this score can be apart."""
        # A reference at distance d from q has |r|² <= 2 |q|² + 2 d, which bounds its own error too.
        return (score + 8 * self._error * queries.matrix[:, -1] + self._underflow) * (1 + 8 * self._error)

    def floor(self, queries: Factors, distance: Floats) -> Floats:
        """The score below which a pair is certainly nearer than `distance`."""
        return distance * (1 - 8 * self._error) - 8 * self._error * queries.matrix[:, -1] - 2 * self._underflow

    def candidates(self, queries: Floats, k: int) -> Iterator[tuple[Ints, Ints]]:
        """Yield pairs (query, point) that include each query's k nearest points and all their ties."""
        factors = self.queries(queries)
        if self._dtype is np.float64:
            yield from self._scan(factors, k)
            return
        if self._references_in_range and self.in_range(factors):
            pairs = next(scan := self._scan(factors, k))
            if next(scan, None) is None:
                yield pairs
                return
        # Float32 nominates far too many, as it does in clusters that lie far from the centre.
        yield from self._precise.candidates(queries, k)

    @cached_property
    def _references_in_range(self) -> bool:
        return self.in_range(self.references)

    @cached_property
    def _precise(self) -> GemmSearch:
        return GemmSearch(self._embed, self._points, np.float64)

    def _factors(self, points: Floats, *, query: bool) -> Factors:
        matrix = np.empty((len(points), self._embed.width + 2), self._dtype)

        def fill(span: slice) -> None:
            coordinates = self._embed(points[span])
            with np.errstate(over="ignore"):
                squares = np.einsum("ij,ij->i", coordinates, coordinates) * (1 - self._error)
                matrix[span, :-2] = -2 * coordinates if query else coordinates
                matrix[span, -2], matrix[span, -1] = (1, squares) if query else (squares, 1)

        in_parallel(fill, spans(len(points), max(1, tuning.FACTOR_CELLS // matrix.shape[1])), "indexing")
        return Factors(matrix, points[:, self._embed.wide].astype(np.uint32))

    def _scan(self, queries: Factors, k: int) -> Iterator[tuple[Ints, Ints]]:
        """Nominate in one batch, or in several if the nominees are far more than k for each query."""
        # Each block is dealt into piles, and the piles into heaps. The k-th lowest of the heaps' minima
        # bounds the k-th distance, and only the few piles whose minimum is within that are looked into.
        count, heaps = len(queries), 1 if k == 1 else max(16, 2 * k)
        fit = min(len(self.references) + _DEPTH * heaps - 1, 4 * tuning.SCORE_CELLS // count)
        piles = heaps * max(1, fit // (_DEPTH * heaps))
        block = np.empty((_DEPTH * piles, count), self._dtype)
        lowest = np.full((count, k), np.inf, self._dtype)
        found: list[tuple[Ints, Ints, Floats]] = []
        held, crowd = 0, 16 * (k + 8) * count
        for span in spans(len(self.references), len(block)):
            self.references[span].scores(queries, out=block[: span.stop - span.start])
            block[span.stop - span.start :] = np.inf
            scores = block.reshape(_DEPTH, -1)
            minima = scores.min(axis=0).reshape(piles, count)
            best = np.hstack([lowest, minima.reshape(-1, heaps, count).min(axis=0).T])
            lowest = np.minimum(best[:, :1], best[:, 1:]) if k == 1 else np.sort(best, axis=1)[:, :k]
            bound = self.ceiling(queries, lowest[:, -1])
            promising = np.flatnonzero(minima <= bound)
            pile, query = np.divmod(promising, count)
            inside = scores.take(promising, axis=1)
            close = np.flatnonzero(inside <= bound[query])
            level, which = np.divmod(close, max(1, len(promising)))
            found.append((query[which], span.start + level * piles + pile[which], inside.ravel()[close]))
            if (held := held + len(close)) > 2 * crowd:
                found = [_within(found, bound)]  # the bound has tightened since most were found
                if (held := len(found[0][0])) > crowd:
                    yield found[0][:2]
                    found, held = [(query[:0], query[:0], bound[:0])], 0
        yield _within(found, bound)[:2]


def _within(found: list[tuple[Ints, Ints, Floats]], bound: Floats) -> tuple[Ints, Ints, Floats]:
    query, point, score = map(np.concatenate, zip(*found, strict=True))
    close = score <= bound[query]
    return query[close], point[close], score[close]
