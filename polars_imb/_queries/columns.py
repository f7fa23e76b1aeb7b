"""A column that a call has named, or an expression in its place."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import polars as pl

from polars_imb._utils.arrays import Floats
from polars_imb._utils.columns import Schema, col, dtype_of
from polars_imb._utils.errors import ImbalanceError


@dataclass(frozen=True)
class Column:
    """An expression, with the name and dtype that checks and their messages need."""

    expr: pl.Expr
    name: str
    dtype: pl.DataType

    @classmethod
    def named(cls, schema: Schema, name: str) -> Self:
        dtype = dtype_of(schema, name)
        return cls(col(name), name, dtype)

    @classmethod
    def optional(cls, schema: Schema, name: str | None) -> Self | None:
        return None if name is None else cls.named(schema, name)

    @property
    def missing(self) -> pl.Expr:
        return self.expr.is_null() | self.expr.is_nan() if self.dtype.is_float() else self.expr.is_null()

    @property
    def nan_as_null(self) -> pl.Expr:
        return self.expr.fill_nan(None) if self.dtype.is_float() else self.expr

    def numeric(self, role: str) -> Column:
        """This column, which must hold numbers."""
        if not (self.dtype.is_numeric() or self.dtype in (pl.Boolean, pl.Null)):
            raise ImbalanceError(f"column {self.name!r} is of type {self.dtype}, and {role} must be numbers")
        return self

    @property
    def floats(self) -> pl.Expr:
        return self.expr.cast(pl.Float64)

    @property
    def may_round(self) -> bool:
        """Whether it is of a type whose whole numbers a float can fail to tell apart."""
        return self.dtype in (pl.Int64, pl.UInt64, pl.Int128, pl.UInt128)


def beyond_floats(values: Floats) -> bool:
    return bool(max(-values.min(initial=0), values.max(initial=0)) >= 2**53)
