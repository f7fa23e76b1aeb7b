"""Collapses identical points, whose ties would otherwise make a search quadratic."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from polars_imb._neighbors.distance import Distance
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, ranges


@dataclass(frozen=True)
class UniquePoints:
    """Unique point i stands for the rows `order[start[i]:][:size[i]]`, which ascend."""

    order: Ints
    start: Ints
    size: Ints

    @staticmethod
    def find(distance: Distance, points: Floats, codes: Ints | None = None) -> UniquePoints | None:
        """Group the points by value, and by class if codes are given; or return None if few are repeated."""
        if len(points) <= tuning.DEDUPLICATE_ROWS:
            return None
        direction = _direction(points.shape[1]).copy()
        direction[: len(distance.scales)] *= distance.scales
        projection = np.einsum("ij,j->i", points, direction)
        ranked = np.sort(projection)
        same = ranked[1:] == ranked[:-1]
        # Left as they are, the copies of a point cost a search about the square of their number.
        copies = np.diff(np.flatnonzero(np.diff(same, prepend=False, append=False)))[::2]
        if np.square(copies + 1).sum() <= tuning.DUPLICATE_SHARE * len(points):
            return None
        order = np.argsort(projection, kind="stable") if codes is None else np.lexsort((codes, projection))
        # Equal projections only suggest equal points. One that differs merely splits a group in two.
        pairs = np.flatnonzero(same)
        same[pairs] = (points.take(order[pairs], axis=0) == points.take(order[pairs + 1], axis=0)).all(axis=1)
        if codes is not None:
            same[pairs] &= codes[order[pairs]] == codes[order[pairs + 1]]
        start = np.flatnonzero(np.concatenate([[True], ~same]))
        return UniquePoints(order, start, np.diff(start, append=len(points)))

    @property
    def first(self) -> Ints:
        """The earliest row at each point."""
        return self.order[self.start]

    def point_of_row(self) -> Ints:
        point = np.empty_like(self.order)
        point[self.order] = np.repeat(np.arange(len(self.size)), self.size)
        return point

    def rows(self, points: Ints, counts: Ints) -> Ints:
        """The first `counts[i]` rows of each `points[i]`, end to end."""
        return self.order[ranges(self.start[points], counts)]


@cache
def _direction(width: int) -> Floats:
    return np.random.default_rng(0).uniform(1, 2, width)
