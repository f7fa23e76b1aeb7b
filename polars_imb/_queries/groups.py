"""Group keys, which go by private names while a query is built."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol, TypeAlias

import polars as pl

from polars_imb._utils.columns import Columns, Schema, col, group_keys
from polars_imb._utils.errors import ImbalanceError


class Summable(Protocol):
    """Rows that are not one LazyFrame, but can be added up in groups. Most queries begin with that."""

    def collect_schema(self) -> Schema: ...

    def group_sums(self, keys: Sequence[pl.Expr], sums: Mapping[str, pl.Expr]) -> pl.LazyFrame: ...


AnyFrame: TypeAlias = pl.LazyFrame | Summable


def group_sums(frame: AnyFrame, /, *keys: pl.Expr, **sums: pl.Expr) -> pl.LazyFrame:
    """`group_by(keys).agg(sums)`, for aggregations whose values for parts of a group add up to that for all of it."""
    return frame.group_by(keys).agg(**sums) if isinstance(frame, pl.LazyFrame) else frame.group_sums(keys, sums)


class Groups:
    def __init__(self, schema: Schema, by: Columns | None, *taken: str) -> None:
        self.names = group_keys(schema, by, *taken)
        self.keys = [f"key{number}" for number in range(len(self.names))]

    @property
    def columns(self) -> list[pl.Expr]:
        """The user's columns under their private names."""
        return [col(name).alias(key) for name, key in zip(self.names, self.keys, strict=True)]

    def over(self, expr: pl.Expr) -> pl.Expr:
        return expr.over(self.keys) if self.keys else expr

    def aggregate(self, frame: pl.LazyFrame, **values: pl.Expr) -> pl.LazyFrame:
        return frame.group_by(self.keys).agg(**values) if self.keys else frame.select(**values)

    def aggregate_input(self, frame: pl.LazyFrame, **values: pl.Expr) -> pl.LazyFrame:
        """Like `aggregate`, for the user's own frame, in which the keys still have their names."""
        return frame.group_by(self.columns).agg(**values) if self.keys else frame.select(**values)

    def join(self, left: pl.LazyFrame, right: pl.LazyFrame) -> pl.LazyFrame:
        return left.join(right, on=self.keys, nulls_equal=True) if self.keys else left.join(right, how="cross")

    def sort(self, frame: pl.LazyFrame, *then: str | pl.Expr) -> pl.LazyFrame:
        return frame.sort(*self.keys, *then, nulls_last=True) if self.keys or then else frame

    def result(self, frame: pl.LazyFrame, **values: pl.Expr) -> pl.LazyFrame:
        """The keys under their own names again, followed by the values."""
        if clash := [name for name in self.names if name in values]:
            raise ImbalanceError(f"cannot group by {clash[0]!r}, as the result has a column of that name; rename it")
        return frame.select(
            *(pl.col(key).alias(name) for name, key in zip(self.names, self.keys, strict=True)), **values
        )
