"""
Many small groups of scores, ranked all at once.

Groups of about one size are the lines of a matrix, so that a sort or a running sum along its last axis serves them all.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from polars_imb._queries.rates import Rates
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, Mask, members, renumbered, spans, starts
from polars_imb._utils.threads import in_parallel

R = TypeVar("R")

_SIZES_PER_DOUBLING = 4


def are_small(sizes: Ints) -> bool:
    """Whether a call for each group would cost more than the work on its rows."""
    return len(sizes) >= tuning.MANY_GROUPS and bool(sizes.mean() <= tuning.SMALL_GROUP_ROWS)


class RankedGroups:
    """A line of `scores` for each group, highest first. A short line repeats a score, in cells that count as 0."""

    def __init__(self, scores: Floats, firsts: Ints, sizes: Ints) -> None:
        rows = firsts[:, None] + np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)
        order = np.argsort(-scores.take(rows), axis=1)
        self._rows = firsts[:, None] + np.minimum(order, sizes[:, None] - 1)
        self._is_real, self.scores = order < sizes[:, None], scores.take(self._rows)
        self.ends_tie: Mask = np.ones(self.scores.shape, bool)
        self.ends_tie[:, :-1] = self.scores[:, 1:] != self.scores[:, :-1]
        self._has_ties = not self.ends_tie.all()

    def of_rows(self, values: NDArray[Any] | None) -> Floats:
        """A value for each row, or 1, in the places of their scores."""
        return self._is_real * (1.0 if values is None else values.take(self._rows).astype(np.float64))

    def reaching(self, cells: Floats) -> Floats:
        """For each score, the sum of some cells over that score and all higher."""
        running = cells.cumsum(axis=1)
        if not self._has_ties:
            return running
        places = np.where(self.ends_tie.ravel(), np.arange(cells.size), cells.size)
        return running.take(np.minimum.accumulate(places[::-1])[::-1]).reshape(cells.shape)

    def above(self, cells: Floats) -> Floats:
        """The same over the higher scores alone."""
        before = np.pad(cells.cumsum(axis=1)[:, :-1], [(0, 0), (1, 0)])
        if not self._has_ties:
            return before
        places = np.where(np.roll(self.ends_tie.ravel(), 1), np.arange(cells.size), 0)
        return before.take(np.maximum.accumulate(places)).reshape(cells.shape)

    def sides(self, positive: Mask, weights: Floats | None) -> tuple[Floats, Floats]:
        """The weights of the positive rows, and of the others."""
        mass = self.of_rows(weights)
        positives = mass * positive.take(self._rows)
        return positives, mass - positives

    def rates(self, positive: Mask, weights: Floats | None) -> Rates:
        """With each score as the threshold."""
        tp, fp = map(self.reaching, self.sides(positive, weights))
        return Rates(tp, fp, tp[:, -1:], fp[:, -1:])


def map_ranked(function: Callable[[RankedGroups], R], scores: Floats, sizes: Ints) -> list[tuple[Ints, R]]:
    """Apply a function to all groups that have rows, many at a time. Each result comes with its groups' numbers."""
    firsts, filled = starts(sizes), np.flatnonzero(sizes)
    kinds, kind_of = renumbered(np.ceil(_SIZES_PER_DOUBLING * np.log2(sizes[filled])).astype(np.int64))
    batches = []
    for alike in members(kind_of, len(kinds)):
        lines = max(1, tuning.GROUP_MATRIX_CELLS // int(sizes[filled[alike]].max()))
        batches += [filled[alike[span]] for span in spans(len(alike), lines)]

    def apply(groups: Ints) -> tuple[Ints, R]:
        return groups, function(RankedGroups(scores, firsts[groups], sizes[groups]))

    return in_parallel(apply, batches, "groups")
