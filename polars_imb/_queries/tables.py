"""
The two steps of a query: Polars makes a table from the rows, and a Python function finishes it.

A DataFrame takes both steps at once. For a LazyFrame they become part of its plan.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_imb._utils.arrays import Ints
from polars_imb._utils.columns import Frame, Schema, aliased
from polars_imb._utils.labels import label_counts


class Summable(Protocol):
    """Rows that are not one frame, but can be added up in groups."""

    def collect_schema(self) -> Schema: ...

    def group_sums(self, keys: Mapping[str, pl.Expr], values: Mapping[str, pl.Expr]) -> pl.DataFrame: ...


AnyFrame: TypeAlias = Frame | Summable
Figures: TypeAlias = dict[str, NDArray[Any]]


def group_sums(frame: AnyFrame, keys: Mapping[str, pl.Expr], values: Mapping[str, pl.Expr]) -> Frame:
    """A line for each combination of the keys, with its number of `rows` and the sum of each value."""
    if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.group_sums(keys, values)
    if values:
        return frame.select(**keys, **values).group_by(*keys).agg(pl.col(*values).sum(), rows=pl.len())
    if len(keys) == 1 and isinstance(frame, pl.DataFrame):
        return label_counts(frame.select(**keys).to_series())
    return frame.group_by(aliased(keys)).agg(rows=pl.len())


def then(table: Frame, finish: Callable[[pl.DataFrame], pl.DataFrame], schema: Schema) -> Frame:
    """Apply a function to a whole table, now or when it is collected."""
    if isinstance(table, pl.DataFrame):
        return finish(table)
    return table.map_batches(
        finish, schema=dict(schema), predicate_pushdown=False, projection_pushdown=False, slice_pushdown=False
    )


def collected(table: Frame) -> pl.DataFrame:
    return table if isinstance(table, pl.DataFrame) else table.collect()


def as_series(figures: Mapping[str, NDArray[Any]]) -> list[pl.Series]:
    """Columns in which NaN, an undefined figure, is null."""
    return [pl.Series(name, values, nan_to_null=True) for name, values in figures.items()]


def as_lists(values: pl.Series, sizes: Ints) -> pl.Series:
    """Lists of these sizes, from their values laid end to end."""
    import pyarrow as pa

    return pl.Series(pa.LargeListArray.from_arrays(np.append(0, sizes.cumsum()), values.to_arrow()))
