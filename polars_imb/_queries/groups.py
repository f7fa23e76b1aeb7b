"""Group keys, which go by private names while a query runs."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from polars_imb._queries.columns import Column
from polars_imb._utils.arrays import Ints, starts
from polars_imb._utils.columns import Columns, Schema, aliased, col, group_keys, group_numbers
from polars_imb._utils.errors import ImbalanceError


class Groups:
    def __init__(self, schema: Schema, by: Columns | None, *taken: str) -> None:
        self.names = [] if by is None else group_keys(schema, by, *taken)
        self.keys = [f"key{number}" for number in range(len(self.names))]
        self._dtypes = {name: schema[name] for name in self.names}

    @property
    def columns(self) -> dict[str, pl.Expr]:
        """The user's columns, by their private names."""
        return {key: col(name) for name, key in zip(self.names, self.keys, strict=True)}

    def schema(self, values: Schema) -> Schema:
        """That of a result: the keys under their own names again, followed by the values."""
        if clash := [name for name in self.names if name in values]:
            raise ImbalanceError(f"cannot group by {clash[0]!r}, as the result has a column of that name; rename it")
        return {**self._dtypes, **values}

    def sort(self, table: pl.DataFrame) -> tuple[pl.DataFrame, Ints]:
        """The table in the order of the keys, and the number of lines in each group."""
        if not self.keys:
            return table, np.array([table.height])
        table = table.sort(self.keys, nulls_last=True, maintain_order=True)
        return table, np.bincount(table.select(group_numbers(self.keys, are_sorted=True)).to_series().to_numpy())

    def result(self, table: pl.DataFrame, sizes: Ints, lines: Ints | int, values: Iterable[pl.Series]) -> pl.DataFrame:
        """Values that take this many lines for each group of a sorted table, behind their keys."""
        firsts = starts(sizes).repeat(lines) if self.keys else sizes
        keys = [table[key].gather(firsts).alias(name) for name, key in zip(self.names, self.keys, strict=True)]
        return pl.DataFrame([*keys, *values])


def runs(sizes: Ints) -> list[slice]:
    """The lines of each group in a sorted table."""
    return [slice(*ends) for ends in pairwise([0, *itertools.accumulate(sizes.tolist())])]


def per_group(
    columns: Mapping[str, pl.Expr], function: Callable[[pl.DataFrame, Ints], pl.Series], dtype: pl.DataType
) -> pl.Expr:
    """
    An aggregation, by a function that is given many groups at once: their rows end to end, and their sizes.

    Under `group_by` or `over`, a call for each group would cost more than the work.
    """

    def apply(lists: pl.Series) -> pl.Series:
        if len(lists) == 1:
            rows = lists[0].struct.unnest()
            return function(rows, np.array([rows.height]))
        rows = lists.explode(empty_as_null=False).struct.unnest()
        return function(rows, lists.list.len().to_numpy().astype(np.int64))

    return pl.struct(aliased(columns)).implode().map_batches(apply, dtype, is_elementwise=True)


def cluster_numbers(schema: Schema, names: Sequence[str]) -> pl.Expr:
    """A number for each group of rows that belong together. A row with a null key is a group of its own."""
    keys = {str(place): Column.named(schema, name).nan_as_null for place, name in enumerate(names)}
    keyless = pl.any_horizontal(key.is_null() for key in keys.values())
    alone = pl.len().cast(pl.Int64) + pl.int_range(1, pl.len() + 1)
    return pl.when(keyless).then(alone).otherwise(group_numbers(aliased(keys)))
