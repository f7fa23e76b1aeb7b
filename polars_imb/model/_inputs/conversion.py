"""A column of new rows in the dtype that was fitted, wherever that loses nothing and is unambiguous."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from decimal import Decimal, InvalidOperation

import polars as pl

from polars_imb._utils.columns import is_categorical, unnamed
from polars_imb._utils.errors import ImbalanceError, warn
from polars_imb.model._inputs.levels import in_enum, is_unseen, level_texts, nan_as_null
from polars_imb.model._inputs.text import parsed

_WARNED_ROWS = 100  # A smaller batch may well have mostly unseen levels.


def converted(column: pl.Series, fitted: pl.DataType, *, is_flag: bool = False) -> pl.Series:
    """A fitted dtype of Null stands for one that is not known. A flag is a number that was only ever 0 or 1."""
    given = column.dtype
    if given == fitted or fitted == pl.Null:
        return column
    if is_empty(column):
        return pl.Series(dtype=fitted).clear(len(column)).alias(column.name)
    if is_categorical(fitted) and is_categorical(given):
        return column.cast(pl.String).cast(fitted, strict=False)
    if is_categorical(given):
        values = parsed(column.cast(pl.String), fitted)
        if values.null_count() > column.null_count():
            raise mismatch(column, fitted, repr(unnamed(column).filter(unnamed(values).is_null()).drop_nulls()[0]))
        return converted(values, fitted)
    if fitted.is_numeric() and (given.is_numeric() or (given == pl.Boolean and is_flag)):
        column = column if fitted.is_float() else nan_as_null(column)
        exact = column.cast(fitted) if fitted.is_float() else _exactly(column, fitted)
        return column.cast(pl.Float64) if exact is None else exact  # 2.5 is no integer, but it is a quantity.
    if fitted == pl.Boolean and given.is_numeric():
        found = _exactly(nan_as_null(column), fitted)
    elif _are_comparable_times(given, fitted):
        found = _exactly(column, fitted)
    elif fitted.is_nested() and given.is_nested():
        found = _reshaped(column, fitted)
    else:
        found = None
    if found is None:
        raise mismatch(column, fitted)
    return found


def as_levels(column: pl.Series, fitted: pl.DataType, levels: pl.Enum) -> pl.Series:
    """A category in the `enum_of` its fitted levels. A level may come in another spelling, such as 7 for "007"."""
    given = column.dtype
    as_text = is_categorical(given)
    if given == pl.Boolean and {_fold(level) for level in levels.categories[:-1]} <= {"true", "false"}:
        as_text = True
    elif not all(is_categorical(dtype) or dtype.is_numeric() for dtype in (given, fitted)):
        column = converted(column, fitted)
    text = unnamed(level_texts(column))
    found = in_enum(text, levels)
    is_new = is_unseen(found, levels)
    lost_spelling = given.is_numeric() and is_categorical(fitted)  # A 7 may have been "007", though "7" is a level.
    if not is_new.any() and not (lost_spelling and None in _by_key(levels, _number).values()):
        return found.alias(column.name)
    unseen = (text if lost_spelling else text.filter(is_new)).drop_nulls().unique().to_list()
    key: Callable[[str], Hashable] = _fold if as_text and is_categorical(fitted) else _number
    known = _by_key(levels, key)
    if key is _fold and None in known.values():  # Two levels differ in case alone, so case matters here.
        known = {}
    # Numbers cannot stand for words, nor words for numbers.
    changed_kind = is_categorical(fitted) != as_text and is_new.sum() == text.count()
    if changed_kind and unseen and not (known and any(_number(value) is not None for value in unseen)):
        raise mismatch(column, fitted)
    respelled = {value: known[key(value)] for value in unseen if key(value) in known}
    if not as_text and None in respelled.values():  # A 7 is ambiguous where "7.0" and "007" are both levels.
        raise mismatch(column, fitted)
    if respelled := {value: level for value, level in respelled.items() if level is not None}:
        found = in_enum(text.replace(respelled), levels)
        is_new = is_unseen(found, levels)
    if len(column) >= _WARNED_ROWS and 2 * is_new.sum() > len(column):
        example, rows = text.filter(is_new).min(), f"{is_new.sum():,} of {len(column):,} rows"
        warn(f"column {column.name!r} has unseen levels, such as {example!r}, in {rows}", topic=column.name)
    return found.alias(column.name)


def convertible_value(name: str, dtype: pl.DataType) -> pl.Series:
    """A value that can be converted wherever any value of this dtype can. For text or a nested dtype it is null."""
    if dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean:
        return pl.Series(name, [0]).cast(dtype)
    return pl.Series(name, [None])


def mismatch(column: pl.Series, fitted: pl.DataType, example: str = "it") -> ImbalanceError:
    return ImbalanceError(
        f"column {column.name!r} is of type {column.dtype}, and the model was fitted to {fitted}; converting {example} "
        "would lose something or be a guess, so give it as it was fitted"
    )


def is_empty(column: pl.Series) -> bool:
    """Whether every value is null or NaN."""
    return column.null_count() == len(column) or (column.dtype.is_float() and math.isnan(column.max()))  # type: ignore[arg-type]


def _exactly(column: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    """The column in another dtype, if it can be cast back to what it was."""
    found = column.cast(dtype, strict=False)
    return found if found.cast(column.dtype, strict=False).equals(column) else None


def _are_comparable_times(given: pl.DataType, fitted: pl.DataType) -> bool:
    """A time without a zone names no instant, so it cannot stand for one that has a zone, nor the reverse."""
    if given in (pl.Date, pl.Datetime) and fitted in (pl.Date, pl.Datetime):
        return (getattr(given, "time_zone", None) is None) == (getattr(fitted, "time_zone", None) is None)
    return given == pl.Duration and fitted == pl.Duration


def _reshaped(column: pl.Series, fitted: pl.DataType) -> pl.Series | None:
    """Other containers give an embedding as a list, and its numbers as Float64."""
    try:
        return column.cast(fitted) if isinstance(column.dtype, pl.Struct) == isinstance(fitted, pl.Struct) else None
    except pl.exceptions.PolarsError:
        return None


def _fold(text: str) -> str:
    return text.strip().casefold()


def _number(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def _by_key(levels: pl.Enum, key: Callable[[str], Hashable]) -> dict[Hashable, str | None]:
    """Each level under its key, or None under a key that several share."""
    known: dict[Hashable, str | None] = {}
    for level in levels.categories[:-1]:
        if (found := key(level)) is not None:
            known[found] = None if found in known else level
    return known
