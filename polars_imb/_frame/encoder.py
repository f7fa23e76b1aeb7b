"""Reads feature columns as one raw matrix: numbers, with NaN where missing, and then category codes."""

from __future__ import annotations

import numpy as np
import polars as pl

from polars_imb._arrays import Floats
from polars_imb._errors import ImbalanceError
from polars_imb._frame.layout import Feature, Layout
from polars_imb._neighbors.moments import Moments

# Squares of larger values, summed, would overflow.
_LARGEST = 1e140


class Encoder:
    def __init__(self, layout: Layout) -> None:
        self._numeric = layout.numeric
        self._widths = [feature.width for feature in layout.numeric]
        self._origins: dict[str, int] = {}
        self._levels = {feature.key: pl.Enum([]) for feature in layout.categorical}
        self.width = sum(self._widths) + len(self._levels)
        # Decimals are read as their unscaled integers, which keeps equal differences equal.
        self.units = np.repeat([10.0 ** -getattr(f.scalar, "scale", 0) for f in layout.numeric], self._widths)
        self.block_rows = max(256, 2**19 // max(self.width, 4))

    def learn(self, frame: pl.DataFrame) -> None:
        """
        Give a code to each level in these rows.

        All other levels share one code, which is enough to compare their rows with these.
        So a column of ids takes memory for the rows that are held, and no others.
        """
        for key, known in self._levels.items():
            found = frame[key].drop_nulls().unique(maintain_order=True).cast(pl.String)
            self._levels[key] = pl.Enum(pl.concat([known.categories, found]).unique(maintain_order=True))

    def anchor(self, frame: pl.DataFrame) -> pl.DataFrame:
        """
        Note the first value of each whole-number column, to count from if it is huge, and hand the rows on.

        Timestamps and ids are too large for a float to tell apart, but their differences are not.
        """
        for feature in self._numeric:
            if feature.key not in self._origins and not feature.scalar.is_float():
                values = feature.flat(frame.get_column(feature.key)).to_physical().drop_nulls()
                if len(values):
                    huge = 2**52 < abs(values[0]) < 2**100 and values.dtype != pl.UInt128
                    self._origins[feature.key] = values[0] if huge else 0
        return frame

    def raw(self, frame: pl.DataFrame, *, categories: bool = True) -> Floats:
        """The matrix for some rows, in whichever memory order most of the frame has."""
        shape = (frame.height, self.width if categories else len(self.units))
        columns = np.empty(shape, order="C" if 2 * max(self._widths, default=0) > max(self.width, 32) else "F").T
        at = 0
        for feature, width in zip(self._numeric, self._widths, strict=True):
            columns[at : (at := at + width)] = self._numbers(feature, frame).reshape(frame.height, width).T
        for codes, (key, levels) in zip(columns[at:], self._levels.items(), strict=False):
            column = frame.get_column(key)
            column = column.cast(pl.String) if column.dtype == pl.Boolean else column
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
        if origin := self._origins.get(feature.key):
            values = values.cast(pl.Int128) - pl.Series([origin], dtype=pl.Int128)
        return values.cast(pl.Float64).to_numpy()
