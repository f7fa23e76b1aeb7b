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
    """Distinct points: site i holds the rows `order[start[i]:][:size[i]]`, in ascending order."""

    order: Ints
    start: Ints
    size: Ints

    @staticmethod
    def find(metric: Distance, points: Floats, labels: Ints | None = None) -> UniquePoints | None:
        """Group the points by value, and by class if labels are given; or return None if they all differ."""
        if len(points) <= tuning.DEDUPLICATE_ROWS:
            return None
        direction = _direction(points.shape[1]).copy()
        direction[: len(metric.scales)] *= metric.scales
        shadow = np.einsum("ij,j->i", points, direction)
        ranked = np.sort(shadow)
        if not (same := ranked[1:] == ranked[:-1]).any():
            return None
        order = np.argsort(shadow, kind="stable") if labels is None else np.lexsort((labels, shadow))
        # Equal shadows only suggest equal points. One that differs merely splits a site in two.
        pairs = np.flatnonzero(same)
        same[pairs] = (points.take(order[pairs], axis=0) == points.take(order[pairs + 1], axis=0)).all(axis=1)
        if labels is not None:
            same[pairs] &= labels[order[pairs]] == labels[order[pairs + 1]]
        start = np.flatnonzero(np.concatenate([[True], ~same]))
        return UniquePoints(order, start, np.diff(start, append=len(points)))

    @property
    def first(self) -> Ints:
        """The earliest row at each site."""
        return self.order[self.start]

    def site_of_row(self) -> Ints:
        site = np.empty_like(self.order)
        site[self.order] = np.repeat(np.arange(len(self.size)), self.size)
        return site

    def rows(self, sites: Ints, counts: Ints) -> Ints:
        """The first `counts[i]` rows of each `sites[i]`, end to end."""
        return self.order[ranges(self.start[sites], counts)]


@cache
def _direction(width: int) -> Floats:
    return np.random.default_rng(0).uniform(1, 2, width)
