"""Finds columns by name, never reading a name as a pattern, and checks their dtypes."""

from __future__ import annotations

import difflib
import re
from collections.abc import Container, Iterable, Mapping
from typing import TypeAlias

import numpy as np
import polars as pl
import polars.selectors as cs

from polars_imb._utils import constants, tuning
from polars_imb._utils.arrays import Ints
from polars_imb._utils.errors import ImbalanceError, TooManyClassesError, listing, plural

Frame: TypeAlias = pl.DataFrame | pl.LazyFrame
Schema: TypeAlias = Mapping[str, pl.DataType]
Columns: TypeAlias = str | pl.Expr | Iterable[str | pl.Expr]

_FOR_NUMBERS = 'for a numeric target use `smogn`, `with_weights(scheme="density")` or `regression_metrics`'
_ID_WORDS = {"id", "uuid", "guid"}
_WRITTEN_INDEX = re.compile(r"|index|row_nr|Unnamed: 0(\.\d+)?|__index_level_\d+__")
_WORD_BREAK = re.compile(r"[\W\d_]+|(?<=[^\WA-Z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def col(name: str) -> pl.Expr:
    """Like `pl.col`, but "*" and "^a.*$" are names like any other."""
    return cs.by_name(name).as_expr()


def aliased(columns: Mapping[str, pl.Expr]) -> list[pl.Expr]:
    return [column.alias(name) for name, column in columns.items()]


def dtype_of(schema: Schema, name: str) -> pl.DataType:
    if not isinstance(name, str):
        raise TypeError(f"expected a column name, got {type(name).__name__}")
    if name not in schema:
        similar = difflib.get_close_matches(name, schema, n=1)
        hint = f"did you mean {similar[0]!r}?" if similar else f"the columns are {listing(schema)}"
        raise ImbalanceError(f"there is no column {name!r}; {hint}")
    return schema[name]


def is_categorical(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def is_identifier(name: str, dtype: pl.DataType | None = None) -> bool:
    """
    Whether a column is called like an id (`id`, `customer_id`, `CustomerID`) or like an index that tools write.

    A Boolean one, such as `id_verified`, cannot identify rows.
    """
    if dtype == pl.Boolean:
        return False
    words = [word.lower() for word in _WORD_BREAK.split(name) if word]
    return bool(_ID_WORDS.intersection(words[:1] + words[-1:]) or _WRITTEN_INDEX.fullmatch(name))


def label_dtype(schema: Schema, name: str) -> pl.DataType:
    """The dtype of a column that must hold labels."""
    dtype = dtype_of(schema, name)
    if isinstance(dtype, pl.Array):
        raise indicator_target(name, dtype)
    if isinstance(dtype, pl.List):
        raise ImbalanceError(
            f"column {name!r} has a list of labels in each row, and this method takes one label; for those, use "
            "`multilabel_over`, `multilabel_under`, `multilabel_smote`, `split`, `class_counts`, `class_weights`, "
            "`best_threshold`, `metrics` or `report`"
        )
    if not (dtype.is_integer() or dtype.is_float() or is_categorical(dtype) or dtype in (pl.Boolean, pl.Null)):
        raise ImbalanceError(
            f"column {name!r} is of type {dtype}, and labels must be integers, whole floats, booleans, "
            "strings, Categorical or Enum; cast it first" + (f", or {_FOR_NUMBERS}" if dtype.is_decimal() else "")
        )
    return dtype


def list_label_dtype(schema: Schema, name: str) -> pl.DataType:
    """The dtype of the labels in a column that must hold a list of them in each row."""
    dtype = dtype_of(schema, name)
    if isinstance(dtype, pl.Array):
        raise indicator_target(name, dtype)
    if not isinstance(dtype, pl.List):
        raise ImbalanceError(
            f"column {name!r} is of type {dtype}, and this method takes a List of labels in each row; "
            "for one label to a row, use a method such as `random_over` or `smote`"
        )
    return label_dtype(pl.Schema({name: dtype.inner}), name)


def number_dtype(schema: Schema, name: str) -> pl.DataType:
    """The dtype of a column that must hold a numeric target."""
    dtype = dtype_of(schema, name)
    if not dtype.is_numeric():
        raise ImbalanceError(
            f"column {name!r} is of type {dtype}, and this method takes a numeric target; "
            "cast it, or for classes use a method such as `smote`"
        )
    return dtype


def selected(schema: Schema, columns: Columns | None) -> dict[str, bool]:
    """The columns that some names and selectors stand for, and whether each was named outright."""
    found: dict[str, bool] = {}
    for item in [columns] if isinstance(columns, str | pl.Expr) else () if columns is None else columns:
        if not isinstance(item, pl.Expr):
            dtype_of(schema, item)
            found[item] = True
        elif not item.meta.is_column_selection():
            raise ImbalanceError(f"expected column names or selectors, got the expression {item}")
        else:
            try:
                names = pl.LazyFrame(schema=schema).select(item).collect_schema()
            except pl.exceptions.ColumnNotFoundError as error:
                raise ImbalanceError(f"a selected column does not exist: {error}") from None
            for name in names:
                named = item.meta.is_column() or (is_identifier(name) and requires(schema, name, item))
                found[name] = named or found.get(name, False)
    return found


def requires(schema: Schema, name: str, *expressions: pl.Expr) -> bool:
    """Whether any of them lists this column by name, as `pl.col("a", "b")` does and `cs.numeric()` does not."""
    others = pl.LazyFrame(schema={other: dtype for other, dtype in schema.items() if other != name})
    try:
        others.select(expressions).collect_schema()
    except pl.exceptions.ColumnNotFoundError:
        return True
    return False


def group_keys(schema: Schema, by: Columns | None, *taken: str) -> list[str]:
    """The columns to group by, which cannot be among those already `taken` for another role."""
    keys = list(selected(schema, by))
    if clash := [key for key in keys if key in taken]:
        raise ImbalanceError(f"cannot group by {clash[0]!r}, which this call already uses as another column")
    return keys


def group_numbers(keys: Iterable[str | pl.Expr], *, are_sorted: bool = False) -> pl.Expr:
    """Number the groups from 0, in the order of their keys. Null is a key like any other."""
    together = pl.struct(keys)
    return together.rle_id().cast(pl.Int64) if are_sorted else together.rank("dense").cast(pl.Int64) - 1


def unused_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def missing_labels(target: str, count: int) -> ImbalanceError:
    return ImbalanceError(
        f"column {target!r} has {plural(count, 'null')} (NaN counts as null), and every row needs a label; "
        "drop those rows or fill them in"
    )


def fractional_label(target: str, label: float) -> ImbalanceError:
    return ImbalanceError(
        f"column {target!r} has the fractional label {label!r}; classes must be whole numbers, so bin or round it, "
        f"or {_FOR_NUMBERS}"
    )


def too_few_classes(target: str, labels: list[object]) -> ImbalanceError:
    found = f"only one class, {labels[0]!r}" if labels else "no labelled rows"
    return ImbalanceError(f"column {target!r} has {found}, and at least two classes are needed")


def unknown_label(target: str, label: object, labels: Iterable[object]) -> ImbalanceError:
    found = f"its classes are {classes}" if (classes := listing(labels)) else "it has no rows"
    return ImbalanceError(f"column {target!r} has no class {label!r}; {found}")


def labels_are_ids(target: str, classes: int) -> ImbalanceError:
    return TooManyClassesError(
        f"column {target!r} has {classes:,} classes, most of them with one row, and the limit for that is "
        f"{constants.MAX_CLASSES:,}; it looks like an id or a measurement, so name the column of class labels"
    )


def unusable_numbers(name: str, count: int) -> ImbalanceError:
    return ImbalanceError(
        f"column {name!r} is null, NaN or infinite in {plural(count, 'row')}, and every row needs a finite value; "
        "drop those rows or fill them in"
    )


def constant_target(name: str) -> ImbalanceError:
    return ImbalanceError(f"column {name!r} is constant or empty, so no value is rarer than another; check the target")


def null_lists(name: str, count: int) -> ImbalanceError:
    return ImbalanceError(
        f"column {name!r} has {plural(count, 'null list')}; "
        "drop those rows, or use `fill_null([])` if they have no labels"
    )


def indicator_target(name: str, array: pl.Array | None = None) -> ImbalanceError:
    as_list = "" if array is None else ".arr.to_list()"
    found = "has one 0 or 1 for each label" if array is None else f"is of type {array}"
    return ImbalanceError(
        f"column {name!r} {found}, and a target holds the labels themselves; turn 0s and 1s into a List of labels with "
        f"`pl.col({name!r}){as_list}.list.eval((pl.element() == 1).arg_true())`, or into one class with "
        f"`pl.col({name!r}){as_list}.list.arg_max()`"
    )


def physical(column: pl.Series) -> pl.Series:
    """The numbers that a column is stored as. Polars runs a query to find that, even if they are the column itself."""
    if not (column.dtype.is_temporal() or column.dtype.is_decimal() or isinstance(column.dtype, pl.Enum)):
        return column
    return unnamed(column).to_physical().alias(column.name)


def unnamed(column: pl.Series) -> pl.Series:
    """Many methods of a Series run a query, in which Polars would read a name such as "^a.*$" as a pattern."""
    return column.alias("values")


def as_index(rows: Ints) -> pl.Series:
    """Places to gather from, in the dtype that Polars takes without converting and checking each."""
    return pl.Series(rows.astype(np.uint32 if pl.get_index_type() == pl.UInt32 else np.uint64, copy=False))


def gathered(frame: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    """Some rows. A frame's own gather wakes Polars' threads, which takes longer than a small job does."""
    index = as_index(rows)
    if len(rows) * frame.width > tuning.SERIAL_GATHER_CELLS or not frame.width:
        return frame[index]
    return pl.DataFrame([column[index] for column in frame])
