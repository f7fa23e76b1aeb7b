"""Counts the classes, and the classes within groups, as pieces of a frame go by."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_imb._engine.strategy import Resize, Strategy
from polars_imb._execution.executor import Executor, Shared
from polars_imb._execution.partitions import Partition
from polars_imb._features.column_roles import ColumnRoles
from polars_imb._features.encoder import as_levels
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Ints, Mask
from polars_imb._utils.columns import (
    group_numbers,
    too_few_classes,
    unknown_label,
)
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.labels import check_labels, label_codes, label_counts
from polars_imb._utils.progress import steps


class Group(NamedTuple):
    """The rows that are resampled together: the whole frame, or one group of `by`."""

    key: tuple[Any, ...]
    strata: slice
    labels: list[object]
    counts: Ints


class ClassCounts(Shared):
    """
    A class's code is its place in the order of the labels. A stratum is one class within one group;
    strata are numbered by group key and then by class. Neither depends on the order of the rows.
    """

    def __init__(self, roles: ColumnRoles, partitions: Iterable[Partition], executor: Executor) -> None:
        self._roles, self._target = roles, roles.class_key
        self.heights: list[int] = []
        tables: list[pl.DataFrame] = []
        for table in steps(executor.map(count_strata, partitions, roles.strata_keys), "reading"):
            self.heights.append(int(table["rows"].sum()))
            tables.append(table)
            if len(tables) >= tuning.COUNT_TABLES:
                tables = [_summed(tables, roles.strata_keys)]
        if not tables:
            raise too_few_classes(roles.target, [])
        table = _summed(tables, roles.strata_keys)
        totals = table.group_by(self._target).agg(pl.sum("rows")) if roles.by else table
        check_labels(roles.target, totals[self._target], totals["rows"])
        sizes = dict(totals.iter_rows())
        self.labels: list[object] = sorted(sizes)
        self._fewest = 1 if roles.derived else 2
        if len(self.labels) < self._fewest:
            raise too_few_classes(roles.target, self.labels)

        self._table: pl.DataFrame | None = None
        self.counts: Ints = np.array([sizes[label] for label in self.labels])
        self.class_of: Ints = np.arange(len(self.labels))
        self.group_of: Ints = np.zeros(len(self.labels), np.int64)
        if roles.by:
            keys = roles.strata_keys[:-1]
            table = table.with_columns(code=self.classes(table)).sort(*keys, "code")
            self.counts, self.class_of = table["rows"].to_numpy(), table["code"].to_numpy()
            self.group_of = table.select(group_numbers(keys, are_sorted=True)).to_series().to_numpy()
            self._table = table.with_columns(stratum=pl.int_range(pl.len()))

    def classes(self, piece: pl.DataFrame) -> Ints:
        """Each row's class, or the number of classes for a label that was not counted."""
        return label_codes(piece[self._target], self.labels)

    def strata(self, piece: pl.DataFrame) -> Ints:
        """Each row's stratum, or the number of strata for one that was not counted."""
        if self._table is None:
            return self.classes(piece)
        keys = self._roles.strata_keys
        found = piece[keys].join(self._table, on=keys, how="left", nulls_equal=True, maintain_order="left")
        return found["stratum"].fill_null(len(self.counts)).to_numpy()

    def null_keys(self) -> Mask:
        """Mark the strata in which a group key is null or NaN."""
        assert self._table is not None
        keys = self._table[self._roles.strata_keys[:-1]].fill_nan(None)
        return keys.select(pl.any_horizontal(pl.all().is_null())).to_series().to_numpy()

    def groups(self) -> Iterator[Group]:
        firsts = [0, *(np.flatnonzero(self.group_of[1:] != self.group_of[:-1]) + 1).tolist()]
        keys: Iterable[tuple[Any, ...]] = [()]
        if self._table is not None:
            keys = zip(*(_plain(column) for column in self._table[firsts, self._roles.strata_keys[:-1]]), strict=True)
        labels = [self.labels[code] for code in self.class_of.tolist()]
        for key, (start, stop) in zip(keys, pairwise([*firsts, len(labels)]), strict=True):
            yield Group(key, slice(start, stop), labels[start:stop], self.counts[start:stop])

    def goals(self, strategy: Strategy) -> list[tuple[Group, Any]]:
        """What each group should become, or None for a group of one class, which passes through."""
        for label in strategy.named:
            if label not in self.labels:
                raise unknown_label(self._roles.target, label, self.labels)
        goals = [(group, self._goal(strategy, group)) for group in self.groups()]
        if isinstance(strategy, Resize) and strategy.grow:
            check_height(int(strategy.final_counts(goals).sum()))
        return goals

    def _goal(self, strategy: Strategy, group: Group) -> Any:
        try:
            return strategy(group.labels, group.counts) if len(group.labels) >= self._fewest else None
        except ImbalanceError as error:
            place = f"column {self._roles.target!r}"
            if self._table is not None:
                keys = self._table[self._roles.strata_keys[:-1]].row(group.strata.start)
                place += f", group {dict(zip(self._roles.by, keys, strict=True))}"
            raise ImbalanceError(f"in {place}, {error}") from None


def count_strata(partition: Partition, keys: list[str]) -> pl.DataFrame:
    """The strata in a partition, with their `rows`."""
    piece = partition.read(keys)
    if len(keys) > 1:
        return piece.group_by(keys).agg(rows=pl.len().cast(pl.Int64))
    return label_counts(piece.to_series())


def _plain(keys: pl.Series) -> list[Any]:
    """Group keys as values whose text does not depend on the process, or on which row was seen first."""
    values = as_levels(keys).to_list()
    return [value + 0.0 if isinstance(value, float) else value for value in values]  # -0.0 is 0.0


def _summed(tables: list[pl.DataFrame], keys: list[str]) -> pl.DataFrame:
    return pl.concat(tables).group_by(keys).sum() if len(tables) > 1 else tables[0]


def check_height(rows: int) -> None:
    """Refuse a result that Polars could not index."""
    most = 2**32 - 1 if pl.get_index_type() == pl.UInt32 else 2**63 - 1
    if rows > most:
        raise ImbalanceError(
            f"the result would have at least {rows:,} rows, and Polars can index {most:,}; "
            "ask for smaller `counts` or a larger `ratio`"
        )
