"""A column that a call has named, or an expression in its place."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Self

import polars as pl

from polars_imb._utils.arrays import Floats
from polars_imb._utils.columns import Schema, col, dtype_of
from polars_imb._utils.errors import ImbalanceError, listing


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

    def of_class(self, label: object) -> Column:
        """The scores of one class: its field in a Struct of probabilities, or else this column itself."""
        if not isinstance(self.dtype, pl.Struct):
            return self.numeric("scores")
        if label is None:
            raise ImbalanceError(f"column {self.name!r} has a score for each class, so name one with `positive=`")
        names = [field.name for field in self.dtype.fields]
        spellings = [
            name for name in names if name == str(label) or (not isinstance(label, str) and parsed_label(name) == label)
        ]
        if not spellings:
            raise ImbalanceError(f"column {self.name!r} has no field for class {label!r}; it has {listing(names)}")
        place = names.index(spellings[0])
        # A field goes by its place, since Polars would read some names as patterns.
        field = self.expr.struct.rename_fields([str(number) for number in range(len(names))]).struct.field(str(place))
        return Column(field, self.name, pl.Schema(self.dtype.to_schema())[names[place]]).numeric("scores")

    @property
    def floats(self) -> pl.Expr:
        return self.expr.cast(pl.Float64)

    @property
    def may_round(self) -> bool:
        """Whether it is of a type whose whole numbers a float can fail to tell apart."""
        return self.dtype in (pl.Int64, pl.UInt64, pl.Int128, pl.UInt128)


def parsed_label(name: str) -> object:
    """The Boolean or the number that a field's name spells, or else the name."""
    if name in ("True", "False"):
        return name == "True"
    return float(name) if re.fullmatch(r"-?\d+\.0", name) else int(name) if re.fullmatch(r"-?\d+", name) else name


def beyond_floats(values: Floats) -> bool:
    return bool(max(-values.min(initial=0), values.max(initial=0)) >= 2**53)
