"""A weight for each row, as an expression."""

from __future__ import annotations

from abc import ABC, abstractmethod

import polars as pl

from polars_imb._queries.groups import Groups, per_group
from polars_imb._queries.tables import as_lists
from polars_imb._utils.arrays import Ints, run_numbers
from polars_imb._utils.columns import aliased, group_numbers


class RowWeights(ABC):
    @property
    @abstractmethod
    def inputs(self) -> dict[str, pl.Expr]: ...

    @abstractmethod
    def of_rows(self, table: pl.DataFrame, group: Ints | None = None, *, separately: bool = False) -> pl.Series:
        """For a table of `inputs`, with a mean of 1 in each group. Groups may be validated `separately`."""

    def within(self, groups: Groups) -> pl.Expr:
        """Each row's weight, in a query on the whole frame."""

        def weights(rows: pl.Series) -> pl.Series:
            table = rows.struct.unnest()
            return self.of_rows(table, table["group"].to_numpy() if groups.keys else None)

        group = {"group": group_numbers(aliased(groups.columns))} if groups.keys else {}
        return pl.struct(aliased(self.inputs | group)).map_batches(weights, pl.Float64)

    def in_context(self) -> pl.Expr:
        """Each row's weight, within whatever groups the expression is used in."""

        def weights(table: pl.DataFrame, sizes: Ints) -> pl.Series:
            if len(sizes) == 1:
                return self.of_rows(table, separately=True).implode()
            return as_lists(self.of_rows(table, run_numbers(sizes), separately=True), sizes)

        return per_group(self.inputs, weights, pl.List(pl.Float64)).explode(empty_as_null=False)
