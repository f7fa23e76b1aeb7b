"""Reads feature columns as one raw matrix: numbers, with NaN where missing, and then category codes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_imb._execution.table import Placed, Table
from polars_imb._features.column_roles import ColumnRoles, Feature
from polars_imb._features.moments import Moments
from polars_imb._utils.arrays import Floats
from polars_imb._utils.columns import is_categorical, physical
from polars_imb._utils.errors import ImbalanceError

LARGEST_VALUE = 1e140  # squares of larger values, summed, would overflow
_EXACT = 2**52  # whole numbers up to here, and their differences, are exact as floats
_NUMPY_INTEGERS = {pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64}
_EPSILONS: dict[pl.DataType, float] = {pl.Float16(): 2.0**-10, pl.Float32(): 2.0**-23}


@dataclass(frozen=True)
class Encoder:
    """A level's code is 53 bits of its hash, so no table of levels has to be gathered, held or sent."""

    numeric: list[Feature]
    categorical: list[Feature]
    origins: dict[str, int]
    units: Floats  # the worth of a raw 1 in each numeric column
    epsilons: Floats  # the relative rounding error of each

    @staticmethod
    def fit(roles: ColumnRoles, table: Table) -> Encoder:
        numeric, widths = roles.numeric, [feature.width for feature in roles.numeric]
        # Decimals are read as their unscaled integers, which keeps equal differences equal.
        units = np.repeat([10.0 ** -getattr(feature.scalar, "scale", 0) for feature in numeric], widths)
        epsilons = np.repeat([_EPSILONS.get(feature.scalar, 2.0**-52) for feature in numeric], widths)
        return Encoder(numeric, roles.categorical, _origins(numeric, table), units, epsilons)

    @property
    def width(self) -> int:
        return len(self.units) + len(self.categorical)

    def numbers(self, frame: pl.DataFrame) -> list[NDArray[Any]]:
        """The raw columns of each numeric feature, as they are stored wherever NumPy can read that."""
        found = [self._numbers(feature, frame).reshape(-1, feature.width) for feature in self.numeric]
        return found or [np.empty((frame.height, 0))]

    def raw(self, frame: pl.DataFrame, *, categories: bool = True) -> Floats:
        """The matrix for some rows, in whichever memory order most of the frame has."""
        widest = max((feature.width for feature in self.numeric), default=0)
        shape = (frame.height, self.width if categories else len(self.units))
        columns = np.empty(shape, order="C" if 2 * widest > self.width + 1 else "F").T
        start = 0
        for values in self.numbers(frame):
            columns[start : start + values.shape[1]] = values.T
            start += values.shape[1]
        for codes, feature in zip(columns[start:], self.categorical, strict=False):
            np.multiply(as_levels(frame.get_column(feature.key)).hash().to_numpy() >> 11, 2.0**-53, out=codes)
        return columns.T

    def check(self, moments: Moments) -> None:
        """Refuse numbers that no distance can be computed from."""
        extreme = np.fmax(-moments.low, moments.high)
        for column in np.flatnonzero(extreme > LARGEST_VALUE)[:1]:
            ends = np.cumsum([feature.width for feature in self.numeric])
            place = ends.searchsorted(column, side="right")
            name, width = self.numeric[place].name, self.numeric[place].width
            where = f" at place {column - ends[place] + width}" if self.numeric[place].shape else ""
            found = "an infinite value" if np.isinf(extreme[column]) else f"a value as large as {extreme[column]:.3g}"
            raise ImbalanceError(
                f"feature {name!r} has {found}{where}, and distances need values within ±{LARGEST_VALUE:g}; "
                "replace it with null, clip the column, or leave it out of `features`"
            )

    def _numbers(self, feature: Feature, frame: pl.DataFrame) -> NDArray[Any]:
        values = feature.flat(frame.get_column(feature.key))
        if feature.scalar.is_float():
            return values.to_numpy()
        values = physical(values)
        if origin := self.origins.get(feature.key):
            values = values.cast(pl.Int128) - pl.Series([origin], dtype=pl.Int128)
        plain = type(values.dtype) in _NUMPY_INTEGERS and not values.has_nulls()
        return (values if plain else values.cast(pl.Float64)).to_numpy()


def as_levels(column: pl.Series) -> pl.Series:
    """A categorical feature in a form that is the same in every process, with NaN as null."""
    if is_categorical(column.dtype):
        return column if column.dtype == pl.String else column.cast(pl.String)
    return column.fill_nan(None) if column.dtype.is_float() else column.to_physical()


def _origins(numeric: list[Feature], table: Table) -> dict[str, int]:
    """
    What to count each whole-number column from, where all its values are huge.

    Timestamps can be too large for a float to tell apart, though their differences are not.
    """
    features = [feature for feature in numeric if not feature.scalar.is_float()]
    ends: dict[str, list[int]] = {feature.key: [] for feature in features}
    for found in table.map("scaling", _extremes, features) if features else ():
        for key in ends:
            ends[key] += found[key]
        ends = {
            key: extremes
            for key, extremes in ends.items()
            if not extremes or min(extremes) > _EXACT or max(extremes) < -_EXACT
        }
        if not ends:
            break
    # Counting is done in Int128, so values near its limits are left as they are.
    return {
        key: min(extremes, key=abs) for key, extremes in ends.items() if extremes and max(map(abs, extremes)) < 2**126
    }


def _extremes(part: Placed, features: list[Feature]) -> dict[str, list[Any]]:
    frame, found = part.partition.read([feature.key for feature in features]), {}
    for feature in features:
        values = physical(feature.flat(frame.get_column(feature.key)))
        first = values[0]
        ends = [first] if first is not None and abs(first) <= _EXACT else [values.min(), values.max()]
        found[feature.key] = [end for end in ends if end is not None]
    return found
