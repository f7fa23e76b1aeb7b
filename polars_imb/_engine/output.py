"""The input rows that survive, as partitions of the result, with the library's own columns kept true."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from polars_imb._engine.class_counts import ClassCounts
from polars_imb._engine.plan import Plan
from polars_imb._engine.synthesis import provenance
from polars_imb._execution.executor import Shared
from polars_imb._execution.partitions import Partition, pick
from polars_imb._execution.table import Placed, Table
from polars_imb._features.column_roles import WEIGHT, ColumnRoles
from polars_imb._utils.arrays import Floats, Ints, Mask, grouping, within
from polars_imb._utils.columns import as_index


class Selection(Protocol):
    @property
    def needs_strata(self) -> bool: ...

    def rows(self, height: int, strata: Ints) -> Ints | Mask | None:
        """The places or a mask of the rows that stay, or None for all of them."""


@dataclass(frozen=True)
class ByPosition:
    """The part of a `Plan` for one partition, with places in it for positions."""

    dropped: Ints
    replaced: Ints
    kept: Ints

    @property
    def needs_strata(self) -> bool:
        return bool(len(self.replaced))

    def rows(self, height: int, strata: Ints) -> Mask | None:
        if not (len(self.dropped) or len(self.replaced)):
            return None
        stays = ~np.isin(strata, self.replaced) if len(self.replaced) else np.ones(height, bool)
        stays[self.dropped], stays[self.kept] = False, True
        return stays


@dataclass(frozen=True)
class ByRank:
    """The rows at these places once a partition is sorted by stratum, which needs no position in the whole."""

    places: Ints
    strata: int
    needs_strata = True

    def rows(self, height: int, strata: Ints) -> Ints:
        return np.sort(grouping(strata, self.strata)[self.places])


@dataclass(frozen=True)
class Output(Shared):
    """What all partitions of a result share. `factors` multiply each stratum's weights."""

    roles: ColumnRoles
    counts: ClassCounts
    factors: Floats | None = None

    def inputs_for(self, columns: Sequence[str], *, strata: bool = False) -> list[str]:
        """The input columns that some output columns are made from: at least one, so that there is a height."""
        roles, wanted = self.roles, set(columns)
        if strata or self._reweighs(columns):
            wanted.update(roles.strata_keys)
        return [key for key in roles.table_keys if key in wanted] or [roles.class_key]

    def finished(self, rows: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        """These columns of some result rows, with each class keeping its total weight."""
        if self.factors is not None and self._reweighs(columns):
            key, factors = self.roles.key(WEIGHT), pl.Series(self.factors[self.counts.strata(rows)])
            weights = rows[key].cast(pl.Float64) * factors if WEIGHT in self.roles.schema else factors
            rows = rows.with_columns(weights.cast(self.roles.output[WEIGHT]).alias(key))
        return rows if rows.columns == columns else rows[list(columns)]

    def _reweighs(self, columns: Sequence[str]) -> bool:
        return self.roles.reweighs and self.roles.key(WEIGHT) in columns


@dataclass(frozen=True)
class KeptRows:
    """Some rows of an input partition, as they are or as `copies` of rows that the result has already."""

    placed: Placed
    output: Output
    selection: Selection
    copies: bool = False
    in_memory = False

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        (partition, start, height), roles = self.placed, self.output.roles
        piece = partition.read(self.output.inputs_for(columns, strata=self.selection.needs_strata))
        strata = self.output.counts.strata(piece) if self.selection.needs_strata else np.empty(0, np.int64)
        kept = self.selection.rows(height, strata)
        piece = piece if kept is None else pick(partition, piece, kept)
        if roles.begins_provenance:
            piece = provenance.begin(roles, piece, start + np.arange(height)[slice(None) if kept is None else kept])
        return self.output.finished(provenance.mark(roles, piece) if self.copies else piece, columns)


@dataclass(frozen=True)
class MarkedRows:
    """All rows of an input partition, with the added column: its first value, except at the `marked` places."""

    placed: Placed
    output: Output
    marked: Ints
    marks: Ints
    in_memory = False

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        added = self.output.roles.added_column
        assert added is not None
        marks = np.zeros(self.placed.height, np.min_scalar_type(len(added)))
        marks[self.marked] = self.marks
        piece = self.placed.partition.read(self.output.inputs_for(columns))
        piece = piece.with_columns(added[as_index(marks)].alias(self.output.roles.key(added.name)))
        return self.output.finished(piece, columns)


def surviving_rows(table: Table, output: Output, plan: Plan) -> Iterator[Partition]:
    for placed in table.parts:
        start, stop = placed.start, placed.start + placed.height
        if output.roles.added_column is None:
            dropped, kept = (rows[within(rows, start, stop)] - start for rows in (plan.dropped, plan.kept))
            yield KeptRows(placed, output, ByPosition(dropped, plan.replaced, kept))
        else:
            span = within(plan.marked, start, stop)
            yield MarkedRows(placed, output, plan.marked[span] - start, plan.marks[span])
