"""
The levels of a category, and the codes that one estimator knows them by.

Null is a level of its own. A level that the estimator's training rows lacked takes the code of an ordinary level.
"""

from __future__ import annotations

import numpy as np
import polars as pl

from polars_imb._utils.arrays import Ints, sums
from polars_imb._utils.columns import unnamed, unused_name


def nan_as_null(column: pl.Series) -> pl.Series:
    return unnamed(column).fill_nan(None).alias(column.name) if column.dtype.is_float() else column


def level_texts(column: pl.Series) -> pl.Series:
    """The values of a category as text, with NaN as null."""
    return column if column.dtype == pl.String else nan_as_null(column).cast(pl.String)


def fitted_levels(column: pl.Series) -> list[str]:
    """The levels that are not null, commonest first."""
    counts = level_texts(column).alias("level").drop_nulls().value_counts()
    return counts.sort("count", "level", descending=[True, False])["level"].to_list()


def enum_of(levels: list[str]) -> pl.Enum:
    """The levels, and after them one that stands for all unseen levels."""
    return pl.Enum([*levels, unused_name("unseen", set(levels))])


def in_enum(texts: pl.Series, enum: pl.Enum) -> pl.Series:
    """Text in an `enum_of` some levels. Only a null stays null."""
    found = unnamed(texts).cast(enum, strict=False)
    if found.null_count() > texts.null_count():
        found = found.set(found.is_null() & unnamed(texts).is_not_null(), enum.categories[-1])
    return found.alias(texts.name)


def is_unseen(column: pl.Series, enum: pl.Enum) -> pl.Series:
    """Mark the rows that have the last level of their `enum_of` some levels."""
    return unnamed(column).cat.physical().eq_missing(len(enum.categories) - 1)


def level_numbers(column: pl.Series) -> Ints:
    """Each row's place in its Enum. Null comes after all the levels."""
    numbers = unnamed(column).cat.physical().cast(pl.UInt32)
    return (numbers.fill_null(_size(column)) if numbers.has_nulls() else numbers).to_numpy()


def fit_codes(column: pl.Series, classes: Ints, most_codes: int | None) -> tuple[Ints, list[str]]:
    """
    The code of each of the `level_numbers`, and the name of each code.

    Where there are more levels than `most_codes`, the rarest share one. Null never shares its code.
    """
    numbers, null = level_numbers(column), _size(column)
    counts = np.bincount(numbers, minlength=null + 1)
    present, has_nulls = np.flatnonzero(counts[:null]), bool(counts[null])
    room = len(present) if most_codes is None else most_codes - has_nulls
    own = present
    if len(present) > room:
        own = np.sort(present[np.argsort(-counts[present], kind="stable")[: room - 1]])
    names = column.dtype.categories.gather(own).to_list() + ["other"] * (len(own) < len(present))  # type: ignore[attr-defined]
    codes = np.full(null + 1, len(own), np.int32)
    codes[own], codes[null] = np.arange(len(own)), len(names)
    filled = numbers != null
    codes[counts == 0] = _ordinary_code(codes[numbers[filled]], classes[filled]) if len(present) else 0
    return codes, names + ["null"] * has_nulls


def _ordinary_code(codes: Ints, classes: Ints) -> int:
    """The code whose class shares are nearest to those of all rows. Few rows add their sampling error to that."""
    sizes, totals = sums(codes, None), sums(classes, None)
    cells, counts = np.unique(codes.astype(np.int64) * len(totals) + classes, return_counts=True)
    code, of_class = np.divmod(cells, len(totals))
    chi_squared = sums(code, (counts / sizes[code]) ** 2 * len(codes) / totals[of_class]) - 1
    return int((chi_squared + (np.count_nonzero(totals) - 1) / sizes).argmin())


def _size(column: pl.Series) -> int:
    """This is slow for many levels, as Polars copies them all each time that it is asked for the dtype."""
    return len(column.dtype.categories)  # type: ignore[attr-defined]
