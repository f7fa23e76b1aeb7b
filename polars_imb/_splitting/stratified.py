"""Chooses test rows at random, with the same share of each class, quantile or label."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from polars_imb._engine.class_counts import ClassCounts
from polars_imb._engine.draws import sample_ranks
from polars_imb._engine.lineage import Lineage
from polars_imb._engine.targets.kinds import TargetKind
from polars_imb._engine.targets.label_sets import LabelSets
from polars_imb._execution.table import Table
from polars_imb._features.column_roles import ColumnRoles
from polars_imb._splitting.by_group import GroupSplit
from polars_imb._splitting.content_order import content_order
from polars_imb._splitting.iterative import iterative_split
from polars_imb._splitting.split import Split, rows_to_test
from polars_imb._utils.arrays import Ints, Mask, apportion, renumbered, starts
from polars_imb._utils.errors import ImbalanceError, listing, warn

_SIZE_TOLERANCE = 0.01  # of the test rows asked for


class StratifiedSplit(Split):
    def __init__(
        self,
        roles: ColumnRoles,
        kind: TargetKind | None,
        fraction: float,
        seed: int,
        lineage: Lineage,
        *,
        may_vary: bool,
    ) -> None:
        super().__init__(roles, kind, fraction, lineage, may_vary=may_vary)
        self._seed = seed

    def _sides(self, table: Table, counts: ClassCounts, strata: Ints, target: Any) -> Ints:
        rng, tested = np.random.default_rng(self._seed), np.zeros(table.height, bool)
        if self.roles.by:
            return self._of_groups(table, counts, strata, target, rng).view(np.uint8)
        order = self._order(table, None, strata)
        if isinstance(target, LabelSets):
            tested[order] = iterative_split(target[order], self._fraction, rng)
            return tested.view(np.uint8)
        wanted = _wanted(counts.counts, self._fraction, of_classes=target is None)
        wanted[self._lone_test_rows(counts.counts, wanted, rng)] = 1
        for first, count, size in zip(starts(counts.counts), counts.counts.tolist(), wanted.tolist(), strict=True):
            tested[order[first + sample_ranks(count, size, rng)]] = True
        return tested.view(np.uint8)

    def _lone_test_rows(self, totals: Ints, wanted: Ints, rng: np.random.Generator) -> Ints:
        """Classes of one row make up the test side, where it is short by more than rounding can explain."""
        lone, size = np.flatnonzero(totals == 1), round(totals.sum() * self._fraction)
        short = size - int(wanted.sum())
        if short <= max(_SIZE_TOLERANCE * size, len(totals) - len(lone)):
            return lone[:0]
        return lone[sample_ranks(len(lone), min(short, len(lone) - 1), rng)]

    def _of_groups(
        self, table: Table, counts: ClassCounts, strata: Ints, target: Any, rng: np.random.Generator
    ) -> Mask:
        group = self._groups(table, counts, strata)
        if group.max() == 0:
            raise ImbalanceError(f"{listing(self.roles.by)} forms a single group, which cannot be on both sides")
        tested, one_sided = groups_to_test(group, counts.class_of[strata], target, self._fraction, rng)
        labels = [*target.labels, None] if isinstance(target, LabelSets) else counts.labels
        if len(one_sided):
            stuck = listing(labels[code] for code in one_sided)
            warn(f"split: the groups leave class {stuck} of {self.roles.target!r} on one side only")
        return tested

    def _groups(self, table: Table, counts: ClassCounts, strata: Ints) -> Ints:
        """Each row's group, from 0. A row with a null key is a group of its own, numbered after the real groups."""
        group, singles = counts.group_of[strata], np.flatnonzero(counts.null_keys()[strata])
        singles = singles[self._order(table, singles, strata[singles])]
        group[singles] = counts.group_of[-1] + 1 + np.arange(len(singles))
        return renumbered(group)[1]

    def _order(self, table: Table, positions: Ints | None, strata: Ints) -> Ints:
        roles = self.roles
        names = [name for name, dtype in roles.schema.items() if name != roles.target and dtype != pl.Object]
        # Floats come last: an aggregation may round them differently from one run to the next.
        names.sort(key=lambda name: roles.schema[name].is_float())
        names += [roles.target] if roles.derived else []
        return content_order(table, positions, strata, [roles.key(name) for name in names])


def groups_to_test(
    group: Ints, classes: Ints, target: Any, fraction: float, rng: np.random.Generator
) -> tuple[Mask, Ints]:
    """Mark the rows of the test groups. Also give the classes or labels that are left on one side only."""
    owners = group
    if isinstance(target, LabelSets):  # a row counts once for each of its labels, and once as a row
        owners = np.append(group.repeat(np.diff(target.matrix.indptr)), group)
        classes = np.append(target.matrix.indices, np.full(len(group), len(target.labels)))
    codes, classes = renumbered(classes.astype(np.int64))
    pairs, place = renumbered(owners * len(codes) + classes)
    named = target is None or isinstance(target, LabelSets)
    wanted = _wanted(np.bincount(classes), fraction, of_classes=named)
    split = GroupSplit(pairs // len(codes), pairs % len(codes), np.bincount(place), wanted, rng)
    return split.tested[group], codes[split.one_sided(split.test_rows) & named]


def _wanted(totals: Ints, fraction: float, *, of_classes: bool) -> Ints:
    """Every class is on both sides if it can be. Quantiles need only add up to the size asked for."""
    if of_classes:
        return np.asarray(np.minimum(np.maximum(np.rint(totals * fraction), 1), totals - 1), np.int64)
    return apportion(rows_to_test(int(totals.sum()), fraction), totals.astype(np.float64))
