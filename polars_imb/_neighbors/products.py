"""Bounds on squared Euclidean distances from one matrix product: |q|² + |r|² - 2 q·r."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from polars_imb._neighbors.coordinates import References
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, spans
from polars_imb._utils.threads import in_parallel


@dataclass(frozen=True)
class Factors:
    """One side of a product: for each point, a row of `matrix` and the `levels` of its wide categories."""

    matrix: Floats
    levels: Ints

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, which: Ints | slice) -> Factors:
        if isinstance(which, slice):
            return Factors(self.matrix[which], self.levels[which])
        return Factors(self.matrix.take(which, axis=0), self.levels[which])

    def scores(self, other: Factors, out: Floats | None = None) -> Floats:
        """A lower bound on the distance from each of these points (rows) to each of the others."""
        scores: Floats = np.matmul(self.matrix, other.matrix.T, out=out)
        for ours, theirs in zip(self.levels.T, other.levels.T, strict=True):
            scores += ours[:, None] != np.ascontiguousarray(theirs)
        return scores


class Products:
    """
    The squares are shrunk by the most that rounding could add, so a score is never above the true
    distance, and `ceiling` says how far below it can be.
    """

    def __init__(self, references: References, dtype: type[np.floating[Any]]) -> None:
        self._coordinates, self._dtype = references.coordinates, dtype
        precision = np.finfo(dtype)
        self._error = (self._coordinates.width + len(self._coordinates.wide) + 8) * float(precision.eps)
        self.underflow = float(precision.tiny / precision.eps)
        self._limit = float(precision.max) / 64
        self.references = self.factors(references.points, query=False)
        self.usable = self.in_range(self.references)

    def factors(self, points: Floats, *, query: bool) -> Factors:
        matrix = np.empty((len(points), self._coordinates.width + 2), self._dtype)
        levels = np.empty((len(points), len(self._coordinates.wide)), np.uint32)

        def fill(span: slice) -> None:
            coordinates = self._coordinates(points[span])
            with np.errstate(over="ignore"):
                squares = np.einsum("ij,ij->i", coordinates, coordinates) * (1 - self._error)
                matrix[span, :-2] = -2 * coordinates if query else coordinates
                matrix[span, -2], matrix[span, -1] = (1, squares) if query else (squares, 1)
            for place, column in enumerate(self._coordinates.wide):
                levels[span, place] = self._coordinates.level_numbers(points[span], column)

        in_parallel(fill, spans(len(points), max(1, tuning.FACTOR_CELLS // matrix.shape[1])), "indexing")
        return Factors(matrix, levels)

    def in_range(self, factors: Factors) -> bool:
        """Whether the squares of these points stayed clear of overflow."""
        return bool(factors.matrix[:, -2:].max() < self._limit)

    def ceiling(self, queries: Factors, score: Floats) -> Floats:
        """The most that a pair with this score can be apart."""
        # A reference at distance d from q has |r|² <= 2 |q|² + 2 d, which bounds its own error too.
        return (score + 8 * self._error * queries.matrix[:, -1] + self.underflow) * (1 + 8 * self._error)

    def floor(self, queries: Factors, distance: Floats) -> Floats:
        """The score below which a pair is certainly nearer than `distance`."""
        return distance * (1 - 8 * self._error) - 8 * self._error * queries.matrix[:, -1] - 2 * self.underflow
