"""Chooses test rows at random, with the same share of each class."""

from __future__ import annotations

import numpy as np
import polars as pl

from polars_imb._core.class_counts import ClassCounts
from polars_imb._core.content_order import content_order
from polars_imb._core.draws import sample_ranks
from polars_imb._core.group_split import GroupSplit
from polars_imb._core.lineage import Lineage
from polars_imb._core.split import Split
from polars_imb._execution.table import Table
from polars_imb._features.column_roles import ColumnRoles
from polars_imb._utils.arrays import Ints, Mask, starts
from polars_imb._utils.errors import ImbalanceError, listing, warn


class StratifiedSplit(Split):
    def __init__(self, roles: ColumnRoles, fraction: float, seed: int, lineage: Lineage, *, may_vary: bool) -> None:
        super().__init__(roles, fraction, lineage, may_vary=may_vary)
        self._seed = seed

    def _sides(self, table: Table, counts: ClassCounts, strata: Ints) -> Ints:
        rng = np.random.default_rng(self._seed)
        totals = np.bincount(counts.class_of, counts.counts).astype(np.int64)
        wanted = np.minimum(np.maximum(np.rint(totals * self._fraction), 1), totals - 1).astype(np.int64)
        if self.roles.by:
            return self._choose_groups(table, counts, strata, wanted, rng).view(np.uint8)
        order, tested = self._order(table, None, strata), np.zeros(table.height, bool)
        for first, count, size in zip(starts(totals), totals.tolist(), wanted.tolist(), strict=True):
            tested[order[first + sample_ranks(count, size, rng)]] = True
        return tested.view(np.uint8)

    def _choose_groups(
        self, table: Table, counts: ClassCounts, strata: Ints, wanted: Ints, rng: np.random.Generator
    ) -> Mask:
        """A row with a null key is a group of its own, numbered after the real groups."""
        keyless, group = counts.null_keys(), counts.group_of[strata]
        singles = np.flatnonzero(keyless[strata])
        singles = singles[self._order(table, singles, strata[singles])]
        group[singles] = counts.group_of[-1] + 1 + np.arange(len(singles))
        numbers, groups = np.unique(np.append(counts.group_of[~keyless], group[singles]), return_inverse=True)
        if len(numbers) < 2:
            raise ImbalanceError(f"{listing(self.roles.by)} forms a single group, which cannot be on both sides")
        classes = np.append(counts.class_of[~keyless], counts.class_of[strata[singles]])
        sizes = np.append(counts.counts[~keyless], np.ones(len(singles), np.int64))
        split = GroupSplit(groups, classes, sizes, wanted, rng)
        if stuck := [counts.labels[code] for code in np.flatnonzero(split.one_sided(split.test_rows))]:
            warn(f"split: the groups leave class {listing(stuck)} of {self.roles.target!r} on one side only")
        tested = np.zeros(numbers[-1] + 1, bool)
        tested[numbers] = split.tested
        return tested[group]

    def _order(self, table: Table, positions: Ints | None, strata: Ints) -> Ints:
        roles = self.roles
        names = [name for name, dtype in roles.schema.items() if name != roles.target and dtype != pl.Object]
        # Floats come last: an aggregation may round them differently from one run to the next.
        names.sort(key=lambda name: roles.schema[name].is_float())
        return content_order(table, positions, strata, [roles.key(name) for name in names])
