"""Puts whole groups on the test side, so that every class has as nearly as possible its share of rows there."""

from __future__ import annotations

import numpy as np

from polars_imb._utils.arrays import Floats, Ints, Mask, members, ranges, starts

_MAX_SWAPS = 200
_CANDIDATES = 200  # groups from each side that are considered for one swap
_TRIES = 100  # moves that are tried before giving up on keeping every class on both sides
_TOLERANCE = 0.005  # of a class's test rows


class GroupSplit:
    """
    The input has an entry for each class within each group, sorted by group, with its count of rows.

    `wanted` is each class's number of test rows. `tested` marks the groups chosen.
    """

    def __init__(self, groups: Ints, classes: Ints, counts: Ints, wanted: Ints, rng: np.random.Generator) -> None:
        self._groups, self._classes, self._counts, self._wanted, self._rng = groups, classes, counts, wanted, rng
        self._entries = np.bincount(groups)
        self._first_entry = starts(self._entries)
        self._totals = np.bincount(classes, counts)
        self.tested = self._deal()
        self.test_rows = np.bincount(classes, counts * self.tested[groups]).astype(np.float64)
        self._reach_both_sides()
        for _ in range(_MAX_SWAPS):
            if (np.abs(self.test_rows - wanted) <= _TOLERANCE * wanted).all() or not self._swap():
                break

    def one_sided(self, test_rows: Floats) -> Mask:
        """Mark the classes of two rows or more that would be on one side only."""
        found: Mask = ((test_rows == 0) | (test_rows == self._totals)) & (self._totals > 1)
        return found

    def _deal(self) -> Mask:
        """Deal out the groups at random, class by class and rarest first, until each class has about its share."""
        side = np.full(len(self._entries), -1)
        entries = list(members(self._classes, len(self._totals)))
        for code in np.argsort(self._totals, kind="stable"):
            groups, sizes = self._groups[entries[code]], self._counts[entries[code]]
            short = self._wanted[code] - sizes[side[groups] == 1].sum()
            free = self._rng.permutation(np.flatnonzero(side[groups] < 0))
            free = free[np.argsort(sizes[free] > short, kind="stable")]  # those that would overshoot alone go last
            miss = np.abs(np.append(0, np.cumsum(sizes[free])) - short)
            least = int(not (side[groups] == 1).any() and len(groups) > 1)
            most = len(free) - int(not (side[groups] == 0).any())
            taken = least + int(miss[least : most + 1].argmin()) if least <= most else 0
            side[groups[free]] = np.arange(len(free)) < taken
        tested: Mask = side == 1
        return tested

    def _reach_both_sides(self) -> None:
        """Where a class is on one side only, move one of its groups across if no other class suffers for it."""
        for code in np.flatnonzero(self.one_sided(self.test_rows)):
            entries = np.flatnonzero(self._classes == code)
            for group in self._groups[entries[np.argsort(self._counts[entries], kind="stable")]][:_TRIES]:
                if not self.one_sided(self.test_rows)[code] or len(entries) == 1:
                    break
                self._move(np.array([group]))

    def _swap(self) -> bool:
        """Make the exchange of two groups, or the move of one, that most lessens the squared error in the shares."""
        sides = [np.flatnonzero(self.tested), np.flatnonzero(~self.tested)]
        leaving, joining = (self._rng.choice(side, min(len(side), _CANDIDATES), replace=False) for side in sides)
        # A last line of zeros stands for no group.
        lost, gained = (np.pad(self._shares(self._rows(groups)), [(0, 1), (0, 0)]) for groups in (leaving, joining))
        error = self._shares((self.test_rows - self._wanted)[None])
        rest = error - lost
        after = np.square(rest).sum(axis=1)[:, None] + np.square(gained).sum(axis=1)
        after += 2 * np.einsum("ik,jk->ij", rest, gained)
        better = np.flatnonzero(after < after[-1, -1] * (1 - 1e-9))
        for pair in better[np.argsort(after.ravel()[better], kind="stable")[:_TRIES]].tolist():
            out, into = divmod(pair, len(gained))
            if self._move(np.append(leaving[out : out + 1], joining[into : into + 1])):
                return True
        return False

    def _move(self, groups: Ints) -> bool:
        """Put these groups on their other sides, unless that leaves another class on one side only."""
        direction = np.where(self.tested[groups], -1, 1)
        test_rows = self.test_rows + (direction[:, None] * self._rows(groups)).sum(axis=0)
        if (self.one_sided(test_rows) & ~self.one_sided(self.test_rows)).any():
            return False
        self.tested[groups], self.test_rows = ~self.tested[groups], test_rows
        return True

    def _rows(self, groups: Ints) -> Floats:
        """The rows of each class in some groups, with the shape (groups, classes)."""
        entries = ranges(self._first_entry[groups], self._entries[groups])
        table = np.zeros((len(groups), len(self._totals)))
        table[np.repeat(np.arange(len(groups)), self._entries[groups]), self._classes[entries]] = self._counts[entries]
        return table

    def _shares(self, rows: Floats) -> Floats:
        """Rows as shares of their classes, and of all rows: a share that weighs as much as the others together."""
        overall = rows.sum(axis=1) / self._totals.sum() * np.sqrt(len(self._totals))
        return np.column_stack([rows / self._totals, overall])
