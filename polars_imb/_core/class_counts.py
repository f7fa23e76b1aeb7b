"""Counts the classes, and the classes within groups, as pieces of a frame go by."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_imb._core.strategy import Resize, Strategy
from polars_imb._features.layout import Layout
from polars_imb._utils import constants, tuning
from polars_imb._utils.arrays import Ints, Mask
from polars_imb._utils.columns import (
    fractional_label,
    is_categorical,
    labels_are_ids,
    missing_labels,
    too_few_classes,
    unknown_label,
)
from polars_imb._utils.errors import ImbalanceError


class Group(NamedTuple):
    """The rows that are resampled together: the whole frame, or one group of `by`."""

    strata: slice
    labels: list[object]
    counts: Ints


class ClassCounts:
    """
    Classes are numbered in the order of their labels. A stratum is one class within one group;
    strata are numbered by group key and then by class. Neither depends on the order of the rows.
    """

    def __init__(self, layout: Layout, pieces: Iterable[pl.DataFrame]) -> None:
        self._layout, self._target = layout, layout.key(layout.target)
        tables: list[pl.DataFrame] = []
        for piece in pieces:
            tables.append(self._count(piece))
            if len(tables) >= tuning.COUNT_TABLES:
                tables = [_summed(tables, layout.strata_keys)]
        if not tables:
            raise too_few_classes(layout.target, [])
        table = _summed(tables, layout.strata_keys) if len(tables) > 1 else tables[0]
        totals = _summed([table[[self._target, "rows"]]], [self._target]) if layout.by else table
        check_labels(layout.target, totals[self._target], totals["rows"])
        sizes = dict(totals.iter_rows())
        self.labels: list[object] = sorted(sizes)
        if len(self.labels) < 2:
            raise too_few_classes(layout.target, self.labels)

        self._table: pl.DataFrame | None = None
        self.counts: Ints = np.array([sizes[label] for label in self.labels])
        self.class_of: Ints = np.arange(len(self.labels))
        self.group_of: Ints = np.zeros(len(self.labels), np.int64)
        if layout.by:
            keys = layout.strata_keys[:-1]
            table = (
                table.with_columns(code=self.classes(table))
                .sort(*keys, "code")
                .with_columns(stratum=pl.int_range(pl.len()))
            )
            self.counts, self.class_of = table["rows"].to_numpy(), table["code"].to_numpy()
            self.group_of = table.select(pl.struct(keys).rle_id().cast(pl.Int64)).to_series().to_numpy()
            self._table = table

    def classes(self, piece: pl.DataFrame) -> Ints:
        """Each row's class, or the number of classes for a label that was not counted."""
        column, unknown = piece[self._target], len(self.labels)
        if unknown > tuning.FEW_CLASSES or column.has_nulls():
            column = column.cast(pl.String) if is_categorical(column.dtype) else column
            old = pl.Series(self.labels, dtype=column.dtype)
            return column.replace_strict(old, range(unknown), default=unknown, return_dtype=pl.UInt32).to_numpy()
        codes = np.full(len(column), unknown, np.uint8)
        for code, label in enumerate(self.labels):
            codes -= (column == label).to_numpy().view(np.uint8) * np.uint8(unknown - code)
        return codes

    def strata(self, piece: pl.DataFrame) -> Ints:
        """Each row's stratum, or the number of strata for one that was not counted."""
        if self._table is None:
            return self.classes(piece)
        keys = self._layout.strata_keys
        found = piece[keys].join(self._table, on=keys, how="left", nulls_equal=True, maintain_order="left")
        return found["stratum"].fill_null(len(self.counts)).to_numpy()

    def null_keys(self) -> Mask:
        """Mark the strata in which a group key is null or NaN."""
        assert self._table is not None
        keys = self._table[self._layout.strata_keys[:-1]].fill_nan(None)
        return keys.select(pl.any_horizontal(pl.all().is_null())).to_series().to_numpy()

    def groups(self) -> Iterator[Group]:
        edges = np.flatnonzero(self.group_of[1:] != self.group_of[:-1]) + 1
        for start, stop in pairwise([0, *edges.tolist(), len(self.counts)]):
            labels = [self.labels[code] for code in self.class_of[start:stop].tolist()]
            yield Group(slice(start, stop), labels, self.counts[start:stop])

    def goals(self, goal: Strategy) -> list[tuple[Group, Any]]:
        """What each group should become, or None for a group of one class, which passes through."""
        for label in goal.named:
            if label not in self.labels:
                raise unknown_label(self._layout.target, label, self.labels)
        goals = [(group, self._goal(goal, group)) for group in self.groups()]
        if isinstance(goal, Resize) and goal.grow:
            check_height(int(self.counts.sum()) + sum(int(needs.sum()) for _, needs in goals if needs is not None))
        return goals

    def resized(self, goal: Resize) -> Ints:
        """The rows of each stratum once the goal is met."""
        return np.concatenate(
            [
                group.counts if rows is None else group.counts + rows if goal.grow else rows
                for group, rows in self.goals(goal)
            ]
        )

    def _goal(self, goal: Strategy, group: Group) -> Any:
        try:
            return goal(group.labels, group.counts) if len(group.labels) > 1 else None
        except ImbalanceError as error:
            place = f"column {self._layout.target!r}"
            if self._table is not None:
                keys = self._table[self._layout.strata_keys[:-1]].row(group.strata.start)
                place += f", group {dict(zip(self._layout.by, keys, strict=True))}"
            raise ImbalanceError(f"in {place}, {error}") from None

    def _count(self, piece: pl.DataFrame) -> pl.DataFrame:
        """The strata in a piece, with their `rows`."""
        if self._layout.by:
            return piece.group_by(self._layout.strata_keys).agg(rows=pl.len().cast(pl.Int64))
        column = piece[self._target]
        if len(column) > tuning.GUESS_LABELS_ROWS and not column.has_nulls():
            guesses = column.gather_every(len(column) // 2**11 + 1).unique()
            if len(guesses) <= tuning.FEW_CLASSES:
                counts = [int((column == label).sum()) for label in guesses]
                if sum(counts) == len(column):
                    return pl.DataFrame([guesses, pl.Series("rows", counts)])
        return column.value_counts(name="rows").cast({"rows": pl.Int64})


def check_labels(target: str, labels: pl.Series, counts: pl.Series) -> None:
    """Refuse distinct labels, given with their counts, that cannot be classes."""
    if labels.dtype.is_float():
        labels = labels.fill_nan(None)
        if len(fractions := labels.filter(labels % 1 != 0)):
            raise fractional_label(target, fractions.sort()[0])
    if labels.has_nulls():
        raise missing_labels(target, int(counts.filter(labels.is_null()).sum()))
    if len(labels) > constants.MAX_CLASSES and 2 * (counts == 1).sum() > len(labels):
        raise labels_are_ids(target, len(labels))


def _summed(tables: list[pl.DataFrame], keys: list[str]) -> pl.DataFrame:
    return pl.concat(tables).group_by(keys).sum()


def check_height(rows: int) -> None:
    """Refuse a result that Polars could not index."""
    most = 2**32 - 1 if pl.get_index_type() == pl.UInt32 else 2**63 - 1
    if rows > most:
        raise ImbalanceError(
            f"the result would have at least {rows:,} rows, and Polars can index {most:,}; "
            "ask for smaller `counts` or a larger `ratio`"
        )
