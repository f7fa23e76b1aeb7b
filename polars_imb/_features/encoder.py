"""Reads feature columns as one raw matrix: numbers, with NaN where missing, and then category codes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import polars as pl

from polars_imb._features.layout import Feature, Layout
from polars_imb._features.moments import Moments
from polars_imb._utils import constants
from polars_imb._utils.arrays import Floats
from polars_imb._utils.columns import is_categorical
from polars_imb._utils.errors import ImbalanceError

# Squares of larger values, summed, would overflow.
_LARGEST = 1e140
_EPSILONS: dict[pl.DataType, float] = {pl.Float16(): 2.0**-10, pl.Float32(): 2.0**-23}


class Encoder:
    def __init__(self, layout: Layout, column: Callable[[str], Iterable[pl.Series]]) -> None:
        """`column` gives all of a column, by its key, in any number of pieces."""
        self._numeric = layout.numeric
        self._widths = [feature.width for feature in layout.numeric]
        self.origins = {f.key: _origin(f, column(f.key)) for f in layout.numeric if not f.scalar.is_float()}
        self._levels = {feature.key: pl.Enum([]) for feature in layout.categorical}
        self.width = sum(self._widths) + len(self._levels)
        # Decimals are read as their unscaled integers, which keeps equal differences equal.
        self.units = np.repeat([10.0 ** -getattr(f.scalar, "scale", 0) for f in layout.numeric], self._widths)
        self.epsilons = np.repeat([_EPSILONS.get(f.scalar, 2.0**-52) for f in layout.numeric], self._widths)
        self.block_rows = max(constants.MIN_MOMENT_ROWS, constants.MOMENT_CELLS // max(self.width, 4))

    def learn(self, frame: pl.DataFrame) -> None:
        """
        Give a code to each level in these rows.

        All other levels share one code, which is enough to compare their rows with these.
        So a column of ids takes memory for the rows that are held, and no others.
        """
        for key, known in self._levels.items():
            found = as_levels(frame[key]).drop_nulls().unique(maintain_order=True).cast(pl.String)
            self._levels[key] = pl.Enum(pl.concat([known.categories, found]).unique(maintain_order=True))

    def raw(self, frame: pl.DataFrame, *, categories: bool = True) -> Floats:
        """The matrix for some rows, in whichever memory order most of the frame has."""
        shape = (frame.height, self.width if categories else len(self.units))
        columns = np.empty(shape, order="C" if 2 * max(self._widths, default=0) > max(self.width, 32) else "F").T
        at = 0
        for feature, width in zip(self._numeric, self._widths, strict=True):
            columns[at : (at := at + width)] = self._numbers(feature, frame).reshape(frame.height, width).T
        for codes, (key, levels) in zip(columns[at:], self._levels.items(), strict=False):
            column = as_levels(frame.get_column(key))
            known = column.cast(levels, strict=False).to_physical().cast(pl.Float64).to_numpy()
            codes[:] = np.nan_to_num(known + 1, nan=len(levels.categories) + 1)
            codes[column.is_null().to_numpy()] = 0
        return columns.T

    def check(self, moments: Moments) -> None:
        """Refuse numbers that no distance can be computed from."""
        extreme = np.fmax(-moments.low, moments.high)
        for column in np.flatnonzero(extreme > _LARGEST)[:1]:
            name = self._numeric[np.searchsorted(np.cumsum(self._widths), column, side="right")].name
            found = "an infinite value" if np.isinf(extreme[column]) else f"a value as large as {extreme[column]:.3g}"
            raise ImbalanceError(
                f"feature {name!r} has {found}, and distances need values within ±{_LARGEST:g}; "
                "replace it with null, clip the column, or leave it out of `features`"
            )

    def _numbers(self, feature: Feature, frame: pl.DataFrame) -> Floats:
        values = feature.flat(frame.get_column(feature.key))
        if feature.scalar.is_float():
            return values.to_numpy()
        values = values.to_physical()
        if origin := self.origins[feature.key]:
            values = values.cast(pl.Int128) - pl.Series([origin], dtype=pl.Int128)
        return values.cast(pl.Float64).to_numpy()


def as_levels(column: pl.Series) -> pl.Series:
    """A categorical feature as text, if it holds numeric codes. NaN is null, and -0.0 is 0.0."""
    if is_categorical(column.dtype):
        return column
    if column.dtype.is_float():
        column = column.fill_nan(None).set(column == 0, 0.0)
    return column.to_physical().cast(pl.String)


def _origin(feature: Feature, pieces: Iterable[pl.Series]) -> int:
    """
    What to count a whole-number column from: 0, unless all its values are huge.

    Timestamps and ids can be too large for a float to tell apart, though their differences are not.
    """
    ends: list[Any] = []
    for piece in pieces:
        values = feature.flat(piece).to_physical()
        if values.null_count() < len(values):
            ends += [values.min(), values.max()]
            if min(ends) <= 2**52 and max(ends) >= -(2**52):
                return 0
    # Counting is done in Int128, so values near its limits are left as they are.
    return int(min(ends, key=abs)) if ends and max(map(abs, ends)) < 2**126 else 0
