"""Deals the rows into folds that each have the same share of every class, quantile or label."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from polars_imb._engine.class_counts import ClassCounts
from polars_imb._engine.targets.label_sets import LabelSets
from polars_imb._execution.table import Table
from polars_imb._splitting.iterative import iterative_split
from polars_imb._splitting.stratified import StratifiedSplit, groups_to_test
from polars_imb._utils.arrays import Ints, renumbered, starts
from polars_imb._utils.errors import ImbalanceError, listing, plural


def fold_column(count: int) -> pl.Series:
    return pl.Series("imb_fold", range(count), pl.UInt32)


class FoldSplit(StratifiedSplit):
    """Its `fraction` is the share of one fold."""

    name = "with_folds"

    def _sides(self, table: Table, counts: ClassCounts, strata: Ints, target: Any) -> Ints:
        count, rng = round(1 / self._fraction), np.random.default_rng(self._seed)
        if self.roles.by:
            group = self._groups(table, counts, strata)
            if (found := int(group.max()) + 1) < count:
                raise ImbalanceError(
                    f"{listing(self.roles.by)} forms {plural(found, 'group')}, too few for {count} folds"
                )
            return _of_groups(group, counts.class_of[strata], target, count, rng)
        if table.height < count:
            raise ImbalanceError(f"{plural(table.height, 'row')} are too few for {count} folds")
        order, folds = self._order(table, None, strata), np.full(table.height, count - 1)
        if isinstance(target, LabelSets):
            for fold in range(count - 1):
                tested = iterative_split(target[order], 1 / (count - fold), rng)
                folds[order[tested]], order = fold, order[~tested]
            return folds
        dealt = np.arange(table.height) % count  # which goes on from one class to the next, so sizes stay level
        for first, size in zip(starts(counts.counts).tolist(), counts.counts.tolist(), strict=True):
            rng.shuffle(dealt[first : first + size])
        folds[order] = dealt
        return folds


def _of_groups(group: Ints, classes: Ints, target: Any, count: int, rng: np.random.Generator) -> Ints:
    """Each fold in turn is the test side of a split of the groups that are left."""
    fold_of, left = np.full(int(group.max()) + 1, count - 1), np.arange(len(group))
    for fold in range(count - 1):
        numbers, among_left = renumbered(group[left])
        if len(numbers) < 2:
            break
        labels = target[left] if isinstance(target, LabelSets) else target
        tested, _ = groups_to_test(among_left, classes[left], labels, 1 / (count - fold), rng)
        fold_of[group[left[tested]]], left = fold, left[~tested]
    sizes = np.bincount(group)
    for empty in np.flatnonzero(np.bincount(fold_of, minlength=count) == 0):  # among a few uneven groups
        spare = np.flatnonzero(fold_of == np.bincount(fold_of).argmax())
        fold_of[spare[sizes[spare].argmin()]] = empty
    return np.asarray(fold_of[group])
