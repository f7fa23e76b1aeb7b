"""Group keys, which go by private names while a query runs."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from polars_imb._queries.columns import Column
from polars_imb._utils.arrays import Ints, starts
from polars_imb._utils.columns import Columns, Schema, aliased, group_keys, group_numbers
from polars_imb._utils.errors import ImbalanceError


class Groups:
    """`by` has names, selectors and expressions. An expression's key is called as its result is."""

    def __init__(self, schema: Schema, by: Columns | None, *taken: str) -> None:
        keys: dict[str, Column] = {}
        for item in [by] if isinstance(by, str | pl.Expr) else () if by is None else by:
            if isinstance(item, pl.Expr) and not item.meta.is_column_selection():
                found = [_computed_key(schema, item)]
            else:
                found = [Column.named(schema, name) for name in group_keys(schema, item, *taken)]
            for key in found:
                if not keys.setdefault(key.name, key).expr.meta.eq(key.expr):
                    raise ImbalanceError(f"two keys in `by` are called {key.name!r}; give one another `alias`")
        self.names, self.keys = list(keys), [f"key{number}" for number in range(len(keys))]
        self._dtypes = {name: key.dtype for name, key in keys.items()}
        self._expressions = [key.expr for key in keys.values()]

    @property
    def columns(self) -> dict[str, pl.Expr]:
        """The user's keys, by their private names."""
        return dict(zip(self.keys, self._expressions, strict=True))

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

    def of_no_rows(self, schema: Schema, message: str) -> pl.DataFrame:
        """Without rows there are no groups. Without keys either, a result is owed, so that is an error."""
        if not self.keys:
            raise ImbalanceError(message)
        return pl.DataFrame(schema=schema)


NO_GROUPS = Groups({}, None)


def _computed_key(schema: Schema, expression: pl.Expr) -> Column:
    try:
        found = pl.LazyFrame(schema=schema).select(expression).collect_schema()
    except pl.exceptions.PolarsError as error:
        raise ImbalanceError(f"cannot group by {expression}: {error}") from None
    if len(found) != 1:
        raise ImbalanceError(f"an expression in `by` must give one column, and {expression} gives {len(found)}")
    return Column(expression, found.names()[0], found.dtypes()[0])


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
