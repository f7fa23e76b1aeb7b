"""Checks on data that run inside a query. Each is an aggregation that gives True or raises."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import polars as pl

from polars_imb._utils.columns import Schema, col, dtype_of
from polars_imb._utils.errors import ImbalanceError, plural


def refuse(bad: pl.Expr, error: Callable[..., Exception], *facts: pl.Expr) -> pl.Expr:
    """Raise `error(*facts)` wherever the aggregation `bad` is true."""

    def check(findings: pl.Series) -> pl.Series:
        failed = findings.struct.field("0").fill_null(False)
        if failed.any():
            raise error(*list(findings.filter(failed)[0].values())[1:])
        return ~failed

    fields = [fact.alias(str(number)) for number, fact in enumerate([bad, *facts])]
    return pl.struct(fields).map_batches(check, pl.Boolean, is_elementwise=True)


def guarded(value: pl.Expr, guards: Iterable[pl.Expr]) -> pl.Expr:
    guards = list(guards)
    return pl.when(*guards).then(value) if guards else value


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


def no_missing(name: str, count: pl.Expr, role: str) -> pl.Expr:
    def error(found: int) -> Exception:
        return ImbalanceError(
            f"column {name!r} has {plural(found, 'null')} (NaN counts as null), which cannot count as {role}; "
            "drop those rows or fill them in"
        )

    return refuse(count > 0, error, count)


def bad_weights(weight: Column) -> pl.Expr:
    """The number of row weights that are null, infinite or negative."""
    values = weight.numeric("row weights").floats
    return (~(values.is_finite() & (values >= 0))).fill_null(True).sum()


def row_sums(weight: Column | None) -> tuple[pl.Expr, pl.Expr, pl.Expr]:
    """Aggregations: the number of rows, their total weight, and the number whose weights are bad."""
    mass = pl.len() if weight is None else weight.floats.sum()
    return pl.len(), mass.cast(pl.Float64), pl.lit(0) if weight is None else bad_weights(weight)


def sound_weights(name: str, count: pl.Expr) -> pl.Expr:
    def error(found: int) -> Exception:
        return ImbalanceError(
            f"column {name!r} has {plural(found, 'row weight')} that {'is' if found == 1 else 'are'} "
            "null, infinite or negative; drop those rows or mend their weights"
        )

    return refuse(count > 0, error, count)
