"""A column of labels inside a query: comparing it with Python values, and checking it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from polars_imb._queries.columns import Column
from polars_imb._utils import constants
from polars_imb._utils.columns import is_categorical, label_dtype, unknown_label
from polars_imb._utils.errors import ImbalanceError, listing
from polars_imb._utils.labels import check_label_rows, check_labels, check_lists, check_not_indicators, label_counts


@dataclass(frozen=True)
class Labels(Column):
    def __post_init__(self) -> None:
        label_dtype({self.name: self.dtype}, self.name)

    def value(self, label: Any) -> Any:
        """A Python value as one of these labels. Text never stands for a number, nor the reverse."""
        label = label.item() if isinstance(label, np.generic) else label
        if isinstance(label, str if is_categorical(self.dtype) else Real):
            stored = pl.Series([label]).cast(self.dtype, strict=False)[0]
            if stored == label:
                return stored
        raise ImbalanceError(f"column {self.name!r} is of type {self.dtype}, so it has no class {label!r}")

    def equal(self, label: Any) -> pl.Expr:
        return self.expr == pl.lit(self.value(label), self.dtype)

    def positive(self, given: Any) -> Any:
        """The positive class. `check_default` says whether the data allows a default."""
        if given is not None:
            return self.value(given)
        if self.dtype == pl.Boolean:
            return True
        if not self.dtype.is_numeric():
            raise self.needs_positive()
        return 1

    def has_default(self, values: pl.Series) -> bool:
        """Whether the positive class has a default, which it has for Boolean labels and for 0 and 1."""
        if self.dtype == pl.Boolean or not len(values):
            return True
        return self.dtype.is_numeric() and all(end in (0, 1) for end in (values.min(), values.max()))

    def check_default(self, values: pl.Series) -> None:
        if not self.has_default(values):
            raise self.needs_positive(values.unique().sort().to_list())

    def check_occur(self, wanted: Iterable[Any], found: Sequence[Any]) -> None:
        for label in wanted:
            if self.value(label) not in found:
                raise unknown_label(self.name, label, found)

    def check_classes(self, table: pl.DataFrame, key: str) -> None:
        """Refuse a table whose column of these labels cannot be classes."""
        check_label_rows(self.name, table[key], table.get_column("rows", default=None))
        if table.height > constants.MAX_CLASSES:
            totals = table.group_by(key).agg(pl.sum("rows")) if "rows" in table else label_counts(table[key])
            check_labels(self.name, totals[key], totals["rows"])

    def needs_positive(self, labels: list[Any] | None = None) -> ImbalanceError:
        found = f"has the labels {listing(labels)}" if labels else f"is of type {self.dtype}"
        return ImbalanceError(
            f"column {self.name!r} {found}, so name the positive class with `positive=`; "
            "only Boolean labels and labels 0 and 1 have a default"
        )


def by_each_label(name: str, table: pl.DataFrame, key: str, *keys: str) -> pl.DataFrame:
    """From sums for each list of labels to sums for each label, within any other keys."""
    check_lists(name, table[key], table["rows"])
    check_not_indicators(name, table[key])
    return table.with_columns(pl.col(key).list.unique()).explode(key, empty_as_null=False).group_by(*keys, key).sum()
