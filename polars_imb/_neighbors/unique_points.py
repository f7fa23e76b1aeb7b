"""Collapses identical points, whose ties would otherwise make a search quadratic."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from polars_imb._neighbors.distance import Distance
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, Mask, ranges, spans
from polars_imb._utils.threads import in_parallel

_SAMPLE_ROOTS = 16  # times the square root of the rows: enough to hold dozens of pairs of copies, if they matter
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class UniquePoints:
    """Unique point i stands for the rows `order[start[i]:][:size[i]]`, which ascend, as do their firsts."""

    order: Ints
    start: Ints
    size: Ints

    @staticmethod
    def find(distance: Distance, points: Floats, codes: Ints | None = None) -> UniquePoints | None:
        """Group the points by value, and by class if codes are given; or return None if few are repeated."""
        if len(points) <= tuning.DEDUPLICATE_ROWS:
            return None
        if len(points) > tuning.SAMPLED_DUPLICATE_ROWS and not _may_repeat(distance, points):
            return None
        keys, row_bits = _sorted_keys(distance, points, codes)
        same = (keys[1:] ^ keys[:-1]) < 2**row_bits
        pairs = np.flatnonzero(same)
        if _cost_of_copies(pairs) <= tuning.DUPLICATE_SHARE * len(points):
            return None
        # Equal hashes only suggest equal points. One that differs merely splits a group in two.
        order = (keys & 2**row_bits - 1).view(np.int64)
        left, right = order[pairs], order[pairs + 1]

        def are_equal(span: slice) -> Mask:
            differing = points.take(left[span], axis=0) != points.take(right[span], axis=0)
            return np.asarray(np.einsum("ij->i", differing) == 0)

        same[pairs] = np.concatenate(in_parallel(are_equal, spans(len(pairs), tuning.DISTANCE_CELLS), "indexing"))
        if codes is not None:
            same[pairs] &= codes[left] == codes[right]
        start = np.flatnonzero(np.concatenate([[True], ~same]))
        by_first_row = np.full(len(points), -1)
        by_first_row[order[start]] = np.arange(len(start))
        by_first_row = by_first_row.compress(by_first_row >= 0)
        return UniquePoints(order, start[by_first_row], np.diff(start, append=len(points))[by_first_row])

    @cached_property
    def first(self) -> Ints:
        """The earliest row at each point."""
        return self.order[self.start]

    def point_of_row(self) -> Ints:
        point = np.empty_like(self.order)
        point[self.rows(np.arange(len(self.size)), self.size)] = np.repeat(np.arange(len(self.size)), self.size)
        return point

    def rows(self, points: Ints, counts: Ints) -> Ints:
        """The first `counts[i]` rows of each `points[i]`, end to end."""
        return self.order[ranges(self.start[points], counts)]


def _sorted_keys(distance: Distance, points: Floats, codes: Ints | None) -> tuple[Ints, int]:
    """Keys that hold a hash of each point and its class, above this many bits for the number of its row."""
    direction = _direction(points.shape[1]).copy()
    direction[: len(distance.scales)] *= distance.scales
    keys, row_bits = np.empty(len(points), np.uint64), len(points).bit_length()

    def fill(span: slice) -> None:
        hashes = np.einsum("ij,j->i", points[span], direction).view(np.uint64)
        hashes ^= hashes >> 32
        if codes is not None:
            hashes += codes[span].astype(np.uint64)
        keys[span] = hashes * _MIXER >> row_bits << row_bits | np.arange(span.start, span.stop, dtype=np.uint64)

    in_parallel(fill, spans(len(points), tuning.DISTANCE_CELLS), "indexing")
    keys.sort()
    return keys, row_bits


def _cost_of_copies(pairs: Ints) -> int:
    """Left as they are, the copies of a point cost a search about the square of their number."""
    copies = np.diff(np.flatnonzero(np.diff(pairs, prepend=-2, append=-2) != 1))
    return int(np.square(copies).sum())


def _may_repeat(distance: Distance, points: Floats) -> bool:
    """Judge by a sample, in which a share s of the rows keeps about s² of the cost of copies."""
    draws = np.sort(np.random.default_rng(0).integers(len(points), size=_SAMPLE_ROOTS * math.isqrt(len(points))))
    sample = draws[np.diff(draws, prepend=-1) > 0]
    keys, row_bits = _sorted_keys(distance, points.take(sample, axis=0), None)
    cost = _cost_of_copies(np.flatnonzero((keys[1:] ^ keys[:-1]) < 2**row_bits))
    return cost > tuning.DUPLICATE_SHARE / 2 * len(sample) ** 2 / len(points)


@cache
def _direction(width: int) -> Floats:
    return np.random.default_rng(0).uniform(1, 2, width)
