"""The cells of a synthetic row, by dtype: interpolated, rounded or voted on."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_imb._arrays import Floats, Ints, Mask, plurality
from polars_imb._frame.layout import Feature
from polars_imb._samplers.plan import Births

# Whole numbers below this can be added and subtracted in int64. Larger ones become Python integers.
_ROOMY = 2**61


class Numbers:
    """One numeric, temporal or boolean feature. `columns` is its place among the shifts."""

    def __init__(self, feature: Feature, parents: pl.Series, columns: slice) -> None:
        self.key, self._feature, self._parents, self._columns = feature.key, feature, parents, columns
        self._flat = feature.flat(parents)
        self._kind = _Reals(self._flat) if feature.scalar.is_float() else _Wholes(self._flat)
        self._values = self._kind.values.reshape(len(parents), feature.width)
        missing = self._kind.missing.reshape(self._values.shape)
        self._missing = missing if missing.any() else None

    def cells(self, births: Births) -> pl.Series:
        base = self._values.take(births.base, axis=0)
        if births.shift is not None:
            made = self._kind.shifted(base, births.shift[:, self._columns])
        else:
            assert births.neighbor is not None
            assert births.gap is not None
            made = self._kind.between(base, self._values.take(births.neighbor, axis=0), births.gap[:, None])
        flat = self._kind.series(made.ravel())
        if self._missing is None:
            return self._shaped(flat)
        nearer, width = _nearer(births), self._feature.width
        inherited = self._flat.gather((nearer[:, None].astype(np.int64) * width + np.arange(width)).ravel())
        cells = self._shaped(inherited.zip_with(pl.Series(_either(self._missing, births).ravel()), flat))
        if self._feature.shape and self._parents.has_nulls():
            whole = self._parents.gather(nearer)
            return whole.zip_with(whole.is_null(), cells)
        return cells

    def _shaped(self, flat: pl.Series) -> pl.Series:
        return flat.reshape((-1, *self._feature.shape)) if self._feature.shape else flat


class _Reals:
    def __init__(self, parents: pl.Series) -> None:
        self._name, stored = parents.name, parents.to_numpy()
        self._dtype = stored.dtype
        self.values: Floats = stored.astype(np.float64, copy=False)
        self.missing: Mask = np.isnan(stored)

    def between(self, base: Floats, neighbor: Floats, gap: Floats) -> Floats:
        neighbor -= base
        neighbor *= gap
        neighbor += base
        return neighbor

    def shifted(self, base: Floats, shift: Floats) -> Floats:
        base += shift
        return base

    def series(self, values: Floats) -> pl.Series:
        if self._dtype != np.float64:
            largest = float(np.finfo(self._dtype).max)
            values = values.clip(-largest, largest, out=np.empty(len(values), self._dtype), casting="same_kind")
        return pl.Series(self._name, values)


class _Wholes:
    """Integers, and whatever is stored as one. They never pass through a float: only their steps do."""

    def __init__(self, parents: pl.Series) -> None:
        self._name, self._dtype = parents.name, parents.dtype
        stored = parents.cast(pl.UInt8) if parents.dtype == pl.Boolean else parents.to_physical()
        self._storage = stored.dtype
        self.missing: Mask = stored.is_null().to_numpy()
        stored = stored.fill_null(0) if stored.has_nulls() else stored
        low, high = int(stored.min()), int(stored.max())  # type: ignore[arg-type]
        self._huge = max(-low, high) >= _ROOMY
        self.values = np.array(stored.to_list(), object) if self._huge else stored.cast(pl.Int64).to_numpy()
        # Flags and one-hot columns mean nothing outside the segment between two rows, so there they stay put.
        self._flag = low >= 0 and high <= 1 and (self._dtype.is_integer() or self._dtype == pl.Boolean)

    def between(self, base: NDArray[Any], neighbor: NDArray[Any], gap: Floats) -> NDArray[Any]:
        outwards = gap.min() < 0
        step = (neighbor - base).astype(np.float64) * (gap.clip(0) if outwards and self._flag else gap)
        return self._stepped(base, step, clip=outwards)

    def shifted(self, base: NDArray[Any], shift: Floats) -> NDArray[Any]:
        return base if self._flag else self._stepped(base, shift, clip=True)

    def series(self, values: NDArray[Any]) -> pl.Series:
        stored = pl.Series(self._name, values.tolist() if values.dtype == object else values, self._storage)
        return stored.reinterpret(dtype=self._dtype) if self._dtype.is_decimal() else stored.cast(self._dtype)

    def _stepped(self, base: NDArray[Any], step: Floats, *, clip: bool) -> NDArray[Any]:
        step = np.rint(step)
        huge = self._huge or (clip and np.abs(step).max() > 2 * _ROOMY)
        moved = np.asarray(base + (np.frompyfunc(int, 1, 1)(step) if huge else step.astype(np.int64)))
        return np.asarray(moved.clip(*self._bounds())) if clip else moved

    def _bounds(self) -> tuple[int, int]:
        if isinstance(self._dtype, pl.Decimal):
            largest = 10 ** (self._dtype.precision or 38) - 1
            return -largest, largest
        if self._dtype == pl.Time:
            return 0, 24 * 3600 * 10**9 - 1
        column = pl.Series(dtype=self._storage)
        return column.lower_bound().item(), column.upper_bound().item()


class Categories:
    """One categorical feature: the vote of a base row and its neighbours, in which nulls abstain."""

    def __init__(self, parents: pl.Series, voters: Ints) -> None:
        self.key, self._parents = parents.name, parents
        self._missing = parents.is_null().to_numpy() if parents.has_nulls() else None
        codes = np.append(parents.rank("dense").cast(pl.Int64).fill_null(-1).to_numpy(), -1)
        self._elected = voters[np.arange(len(voters)), plurality(codes[voters])]

    def cells(self, births: Births) -> pl.Series:
        source = self._elected[births.base]
        if self._missing is not None:
            source = np.where(_either(self._missing, births), _nearer(births), source)
        return self._parents.gather(source)


def _either(missing: Mask, births: Births) -> Mask:
    """Where either parent lacks a value."""
    return missing[births.base] if births.neighbor is None else missing[births.base] | missing[births.neighbor]


def _nearer(births: Births) -> Ints:
    if births.neighbor is None or births.gap is None:
        return births.base
    return np.where(births.gap > 0.5, births.neighbor, births.base)
