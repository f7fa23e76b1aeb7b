"""Counting, numbering and checking a column of labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from polars_imb._utils import constants, tuning
from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.columns import (
    constant_target,
    fractional_label,
    indicator_target,
    is_categorical,
    labels_are_ids,
    missing_labels,
    null_lists,
    too_few_classes,
    unusable_numbers,
)
from polars_imb._utils.errors import ImbalanceError

_SAMPLED_LABELS = 2048


def label_counts(column: pl.Series) -> pl.DataFrame:
    """The distinct labels, in no order, with their `rows`."""
    if len(column) > tuning.GUESS_LABELS_ROWS and not column.has_nulls() and not column.dtype.is_nested():
        guesses = column.gather_every(len(column) // _SAMPLED_LABELS + 1).unique()
        if len(guesses) <= tuning.FEW_CLASSES:
            counts = [int((column == label).sum()) for label in guesses]
            if sum(counts) == len(column):
                return pl.DataFrame([guesses, pl.Series("rows", counts)])
    labels, counts_of = column.value_counts(name="rows")
    return pl.DataFrame([labels, counts_of.cast(pl.Int64)])


def label_codes(column: pl.Series, labels: Sequence[object]) -> Ints:
    """Each row's place among the labels, or their number for a label that is not among them."""
    unknown = len(labels)
    if unknown > tuning.FEW_CLASSES or column.has_nulls():
        column = column.cast(pl.String) if is_categorical(column.dtype) else column
        old = pl.Series(labels, dtype=column.dtype)
        return column.replace_strict(old, range(unknown), default=unknown, return_dtype=pl.UInt32).to_numpy()
    codes = np.full(len(column), unknown, np.uint8)
    plain = column.to_numpy() if column.dtype in (pl.Int8, pl.Int32, pl.Int64, pl.Float64) else None
    for code, label in enumerate(labels):
        matches = (column == label).cast(pl.UInt8).to_numpy() if plain is None else (plain == label).view(np.uint8)
        codes -= matches * np.uint8(unknown - code)  # without branches, which a masked write would mispredict
    return codes


def check_label_rows(target: str, labels: pl.Series, rows: pl.Series | None = None) -> None:
    """Refuse null and fractional labels. In a table of sums, each line stands for some `rows`."""
    if labels.dtype.is_float():
        labels = labels.fill_nan(None)
        if len(fractions := labels.filter(labels % 1 != 0)):
            raise fractional_label(target, fractions.sort()[0])
    if labels.has_nulls():
        raise missing_labels(target, labels.null_count() if rows is None else int(rows.filter(labels.is_null()).sum()))


def check_labels(target: str, labels: pl.Series, counts: pl.Series) -> None:
    """Refuse distinct labels, given with their counts, that cannot be classes."""
    check_label_rows(target, labels, counts)
    if len(labels) > constants.MAX_CLASSES and 2 * (counts == 1).sum() > len(labels):
        raise labels_are_ids(target, len(labels))


def classes_of(target: str, column: pl.Series) -> tuple[list[Any], Ints]:
    """The two or more sorted labels of a column, and each row's place among them."""
    distinct, counts = label_counts(column.alias("label"))
    check_labels(target, distinct, counts)
    labels = sorted(distinct.to_list())
    if len(labels) < 2:
        raise too_few_classes(target, labels)
    return labels, label_codes(column, labels)


def target_numbers(target: str, column: pl.Series) -> Floats:
    """A numeric target, which must be finite and must vary."""
    values = column.cast(pl.Float64).to_numpy()
    if unusable := len(values) - int(np.count_nonzero(np.isfinite(values))):
        raise unusable_numbers(target, unusable)
    if not values.min(initial=np.inf) < values.max(initial=-np.inf):
        raise constant_target(target)
    return values


def check_lists(target: str, lists: pl.Series, rows: pl.Series | None = None) -> None:
    """Refuse null lists, and null labels within lists. In a table of sums, each line stands for some `rows`."""
    if lists.has_nulls():
        raise null_lists(target, lists.null_count() if rows is None else int(rows.filter(lists.is_null()).sum()))
    if lists.explode(empty_as_null=False).has_nulls():
        raise ImbalanceError(
            f"column {target!r} has null labels within its lists; remove them with `.list.drop_nulls()`"
        )


def are_indicators(lists: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Whether some lists of this inner dtype hold one 0 or 1 for each label, and not the labels themselves."""
    if not (dtype.is_numeric() or dtype == pl.Boolean):
        return pl.lit(False)
    lengths, values = lists.list.len(), lists.explode(empty_as_null=False).cast(pl.Float64)
    return (lengths.min() == lengths.max()) & (lengths.min() > 1) & (values.min() >= 0) & (values.max() <= 1)


def check_not_indicators(target: str, lists: pl.Series) -> None:
    """For all the lists of a target, or the distinct ones."""
    lengths = lists.list.len()
    if lengths.min() == lengths.max():  # which is rare, and saves the query
        inner = lists.head(0).explode().dtype
        if lists.to_frame().select(are_indicators(pl.first(), inner)).item():
            raise indicator_target(target)


def are_quantities(counts: Ints | Floats) -> bool:
    """Whether whole numbers with these counts are amounts, and not classes: many rows have a value of their own."""
    alone = int(np.count_nonzero(counts == 1))
    return alone >= constants.MIN_LONE_VALUES and alone > constants.LONE_VALUE_SHARE * int(counts.sum())
