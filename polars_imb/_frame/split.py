"""
Chooses the test rows of a stratified split.

The two halves of a lazy split are collected separately, and may see their rows in different orders.
So the choice rests on what the rows hold, never on where they stand.
"""

from __future__ import annotations

import numpy as np
import polars as pl

from polars_imb._arrays import Ints, Mask, members, starts
from polars_imb._errors import ImbalanceError, listing, warn
from polars_imb._frame.census import Census
from polars_imb._frame.layout import Layout
from polars_imb._frame.spool import Spool
from polars_imb._progress import steps
from polars_imb._samplers.plan import Plan
from polars_imb._samplers.random_under import random_under


class Split:
    """Plans either half. A frame that cannot change between the two is only looked at once."""

    def __init__(self, layout: Layout, fraction: float, seed: int, *, fixed: bool) -> None:
        self._layout, self._fraction, self._seed, self._fixed = layout, fraction, seed, fixed
        self._tested: Mask | None = None

    def half(self, test: bool, spool: Spool, census: Census) -> Plan:
        tested = self._choose(spool, census) if self._tested is None else self._tested
        self._tested = tested if self._fixed else None
        return Plan(np.flatnonzero(tested != test))

    def _choose(self, spool: Spool, census: Census) -> Mask:
        rng = np.random.default_rng(self._seed)
        strata = np.concatenate([census.strata(piece) for _, piece in spool.pieces(self._layout.strata_keys)])
        totals = np.bincount(census.class_of, census.counts).astype(np.int64)
        wanted = np.minimum(np.maximum(np.rint(totals * self._fraction), 1), totals - 1).astype(np.int64)
        if self._layout.by:
            return self._test_groups(census, totals, wanted, rng).take(census.group_of).take(strata)
        order, tested = self._by_content(spool, starts(totals)[strata]), np.zeros(spool.height, bool)
        for first, count, size in zip(starts(totals), totals.tolist(), wanted.tolist(), strict=True):
            tested[order[first + random_under(count, size, rng)]] = True
        return tested

    def _by_content(self, spool: Spool, rank: Ints) -> Ints:
        """Sort by class, and then by one column after another for as long as rows are tied."""
        layout, tied = self._layout, np.arange(spool.height)
        names = [name for name, dtype in layout.schema.items() if name != layout.target and dtype != pl.Object]
        # Floats come last: an aggregation may round them differently from one run to the next.
        for name in steps(sorted(names, key=lambda name: layout.schema[name].is_float()), "ordering rows"):
            rows = spool.take(tied, [layout.key(name)]).with_columns(rank=rank[tied].astype(np.int64))
            within = pl.struct("rank", layout.key(name)).rank("min") - pl.col("rank").rank("min")
            rank[tied] += rows.select(within).to_series().to_numpy()
            if not len(tied := tied[np.bincount(rank[tied])[rank[tied]] > 1]):
                break
        return np.argsort(rank, kind="stable")

    def _test_groups(self, census: Census, totals: Ints, wanted: Ints, rng: np.random.Generator) -> Mask:
        """Deal out the groups class by class, rarest first, coming as near to each class's share as they allow."""
        side = np.full(int(census.group_of[-1]) + 1, -1)
        if len(side) < 2:
            raise ImbalanceError(f"{listing(self._layout.by)} forms a single group, which cannot be on both sides")
        classes = list(members(census.class_of, len(totals)))
        for label in np.argsort(totals, kind="stable"):
            groups, sizes = census.group_of[classes[label]], census.counts[classes[label]]
            short = wanted[label] - sizes[side[groups] == 1].sum()
            free = rng.permutation(np.flatnonzero(side[groups] < 0))
            free = free[np.argsort(sizes[free] > short, kind="stable")]  # those that would overshoot alone go last
            miss = np.abs(np.append(0, np.cumsum(sizes[free])) - short)
            least = int(not (side[groups] == 1).any() and len(groups) > 1)
            most = len(free) - int(not (side[groups] == 0).any())
            taken = least + int(miss[least : most + 1].argmin()) if least <= most else 0
            side[groups[free]] = np.arange(len(free)) < taken
        return self._on_both_sides(census, side == 1, totals)

    def _on_both_sides(self, census: Census, tested: Mask, totals: Ints) -> Mask:
        """Where a class is on one side only, move one of its groups across if no other class suffers for it."""

        def lopsided() -> Mask:
            test_rows = np.bincount(census.class_of, census.counts * tested[census.group_of])
            found: Mask = ((test_rows == 0) | (test_rows == totals)) & (totals > 1)
            return found

        for label in np.flatnonzero(lopsided()):
            before, own = lopsided(), np.flatnonzero(census.class_of == label)
            for group in census.group_of[own[np.argsort(census.counts[own], kind="stable")]][: 100 * before[label]]:
                tested[group] ^= True
                if not (after := lopsided())[label] and not (after & ~before).any():
                    break
                tested[group] ^= True
        if stuck := [census.labels[label] for label in np.flatnonzero(lopsided())]:
            warn(f"split: the groups leave class {listing(stuck)} of {self._layout.target!r} on one side only")
        return tested
