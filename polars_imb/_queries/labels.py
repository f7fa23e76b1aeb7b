"""A column of labels inside a query: comparing it with Python values, and checking it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from polars_imb._queries.guards import Column, refuse
from polars_imb._utils import constants
from polars_imb._utils.columns import (
    fractional_label,
    is_categorical,
    label_dtype,
    labels_are_ids,
    missing_labels,
    unknown_label,
)
from polars_imb._utils.errors import ImbalanceError, listing


@dataclass(frozen=True)
class Labels(Column):
    def __post_init__(self) -> None:
        label_dtype({self.name: self.dtype}, self.name)

    def at(self, expr: pl.Expr) -> Labels:
        """The same labels, as they stand in a later step of the query."""
        return Labels(expr, self.name, self.dtype)

    def literal(self, label: Any) -> pl.Expr:
        """A Python value as one of these labels. Text never stands for a number, nor the reverse."""
        label = label.item() if isinstance(label, np.generic) else label
        if isinstance(label, str if is_categorical(self.dtype) else Real):
            stored = pl.Series([label]).cast(self.dtype, strict=False)
            if stored[0] == label:
                return pl.lit(stored[0], self.dtype)
        raise ImbalanceError(f"column {self.name!r} is of type {self.dtype}, so it has no class {label!r}")

    def equal(self, label: Any) -> pl.Expr:
        return self.expr == self.literal(label)

    @property
    def some(self) -> pl.Expr:
        """Enough of the labels for a message."""
        return self.expr.drop_nulls().unique().sort().head(10).implode()

    def valid(self, rows: pl.Expr | None = None) -> list[pl.Expr]:
        """Guards against null and fractional labels. In an aggregated table, a line stands for `rows` rows."""
        nulls = self.missing.sum() if rows is None else rows.filter(self.missing).sum()
        return [refuse(nulls > 0, partial(missing_labels, self.name), nulls), *self.whole()]

    def not_ids(self, counts: pl.Expr) -> pl.Expr:
        """A guard, given the rows of each class, against a target that is an identifier."""
        ids = (counts.len() > constants.MAX_CLASSES) & ((counts == 1).mean() > 0.5)
        return refuse(ids, partial(labels_are_ids, self.name), counts.len())

    def whole(self) -> list[pl.Expr]:
        if not self.dtype.is_float():
            return []
        fraction = self.expr.filter(~self.missing & (self.expr % 1 != 0)).first()
        return [refuse(fraction.is_not_null(), partial(fractional_label, self.name), fraction)]

    def include(self, labels: Iterable[Any], *, unless: pl.Expr | None = None) -> list[pl.Expr]:
        """Guards that each of these labels occurs."""
        needed = pl.lit(True) if unless is None else ~unless
        return [
            refuse(needed & ~self.equal(label).any(), partial(unknown_label, self.name, label), self.some)
            for label in labels
        ]

    def positive(self, given: Any, *, unless: pl.Expr | None = None) -> tuple[Any, list[pl.Expr]]:
        """The positive class, and the guard that makes a default safe."""
        if given is not None:
            return given, []
        if self.dtype == pl.Boolean:
            return True, []
        if not self.dtype.is_numeric():
            raise self.needs_positive()
        other = ((self.expr != 0) & (self.expr != 1) & ~self.missing).any()
        # Listing the labels costs a pass of hashing, so it waits until they are wrong.
        found = self.at(self.expr.filter(other)).some
        return 1, [refuse(other if unless is None else other & ~unless, self.needs_positive, found)]

    def needs_positive(self, labels: list[Any] | None = None) -> ImbalanceError:
        found = f"has the labels {listing(labels)}" if labels else f"is of type {self.dtype}"
        return ImbalanceError(
            f"column {self.name!r} {found}, so name the positive class with `positive=`; "
            "only Boolean labels and labels 0 and 1 have a default"
        )
