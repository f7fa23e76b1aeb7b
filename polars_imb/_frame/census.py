"""Counts the classes, and the classes within groups, as pieces of a frame go by."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_imb._arrays import Ints
from polars_imb._columns import fractional_label, is_categorical, missing_labels, too_few_classes, unknown_label
from polars_imb._errors import ImbalanceError
from polars_imb._frame.layout import Layout
from polars_imb._samplers.goals import Goal, Resize

# With this many classes or fewer, a comparison for each is quicker than hashing every label.
_FEW = 8


class Group(NamedTuple):
    """The rows that are resampled together: the whole frame, or one group of `by`."""

    strata: slice
    labels: list[object]
    counts: Ints


class Census:
    """
    Classes are numbered in the order of their labels. A stratum is one class within one group;
    strata are numbered by group key and then by class. Neither depends on the order of the rows.
    """

    def __init__(self, layout: Layout, pieces: Iterable[pl.DataFrame]) -> None:
        self._layout, self._target = layout, layout.key(layout.target)
        totals = Counter[Any]()
        tables: list[pl.DataFrame] = []
        for piece in pieces:
            totals.update(self._count(piece[self._target]))
            if layout.by:
                tables.append(piece.group_by(layout.strata_keys).agg(rows=pl.len().cast(pl.Int64)))
                tables = tables if len(tables) < 32 else [self._summed(tables)]
        if missing := totals.pop(None, 0):
            raise missing_labels(layout.target, missing)
        self.labels: list[object] = sorted(totals)
        if len(self.labels) < 2:
            raise too_few_classes(layout.target, self.labels)

        self._table: pl.DataFrame | None = None
        self.counts: Ints = np.array([totals[label] for label in self.labels])
        self.class_of: Ints = np.arange(len(self.labels))
        self.group_of: Ints = np.zeros(len(self.labels), np.int64)
        if layout.by:
            table, keys = self._summed(tables), layout.strata_keys[:-1]
            table = table.with_columns(code=self.classes(table)).sort(*keys, "code").with_row_index("stratum")
            self.counts, self.class_of = table["rows"].to_numpy(), table["code"].to_numpy()
            self.group_of = table.select(pl.struct(keys).rle_id()).to_series().to_numpy()
            self._table = table

    def classes(self, piece: pl.DataFrame) -> Ints:
        """Each row's class, or the number of classes for a label that was not counted."""
        column, unknown = piece[self._target], len(self.labels)
        if unknown > _FEW or column.has_nulls():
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

    def groups(self) -> Iterator[Group]:
        edges = np.flatnonzero(self.group_of[1:] != self.group_of[:-1]) + 1
        for start, stop in pairwise([0, *edges.tolist(), len(self.counts)]):
            labels = [self.labels[code] for code in self.class_of[start:stop].tolist()]
            yield Group(slice(start, stop), labels, self.counts[start:stop])

    def goals(self, goal: Goal) -> list[tuple[Group, Any]]:
        """What each group should become, or None for a group of one class, which passes through."""
        for label in goal.named:
            if label not in self.labels:
                raise unknown_label(self._layout.target, label, self.labels)
        goals = [(group, self._goal(goal, group)) for group in self.groups()]
        if isinstance(goal, Resize) and goal.grow:
            check_height(int(self.counts.sum()) + sum(int(needs.sum()) for _, needs in goals if needs is not None))
        return goals

    def _goal(self, goal: Goal, group: Group) -> Any:
        try:
            return goal(group.labels, group.counts) if len(group.labels) > 1 else None
        except ImbalanceError as error:
            place = f"column {self._layout.target!r}"
            if self._table is not None:
                keys = self._table[self._layout.strata_keys[:-1]].row(group.strata.start)
                place += f", group {dict(zip(self._layout.by, keys, strict=True))}"
            raise ImbalanceError(f"in {place}, {error}") from None

    def _count(self, column: pl.Series) -> dict[Any, int]:
        if column.dtype.is_float():
            column = column.fill_nan(None)
            if len(fractions := column.filter(column % 1 != 0)):
                raise fractional_label(self._layout.target, fractions[0])
        if len(column) > 2**14 and not column.has_nulls():
            guesses = column.gather_every(len(column) // 2**11).unique().to_list()
            if len(guesses) <= _FEW:
                counts = {label: int((column == label).sum()) for label in guesses}
                if sum(counts.values()) == len(column):
                    return counts
        return dict(column.value_counts().iter_rows())

    def _summed(self, tables: list[pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(tables).group_by(self._layout.strata_keys).sum()


def check_height(rows: int) -> None:
    """Refuse a result that Polars could not index."""
    most = 2**32 - 1 if pl.get_index_type() == pl.UInt32 else 2**63 - 1
    if rows > most:
        raise ImbalanceError(
            f"the result would have at least {rows:,} rows, and Polars can index {most:,}; "
            "ask for smaller `counts` or a larger `ratio`"
        )
