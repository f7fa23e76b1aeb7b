"""The cells of a synthetic row, by dtype: interpolated, rounded or voted on."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_imb._engine.plan import SampleBatch
from polars_imb._engine.targets.label_sets import LabelSets
from polars_imb._features.column_roles import Feature
from polars_imb._features.encoder import as_levels
from polars_imb._utils.arrays import Floats, Ints, Mask, plurality

# Whole numbers below this can be added and subtracted in int64. Larger ones become Python integers.
_ROOMY = 2**61
_EXACT = 2**53
_SINGLE_ROOM = 1e38
_SINGLE_GAP = 1 - 2**-20  # far enough below 1 that float32 rounding cannot pass the neighbour
_python_ints = np.frompyfunc(int, 1, 1)


class Limits(NamedTuple):
    """What each raw numeric column holds in the input, with a line for each new row or one for them all."""

    low: Floats
    high: Floats
    binary: Mask


class Numbers:
    """One numeric, temporal or boolean feature. `columns` is its place among the raw numeric columns."""

    def __init__(self, feature: Feature, parents: pl.Series, columns: slice, origin: int, *, clip: bool) -> None:
        self._feature, self._parents, self._columns = feature, parents, columns
        self._flat, self._clip = feature.flat(parents), clip
        self._kind = _Reals(self._flat) if feature.scalar.is_float() else _Wholes(self._flat, origin)
        self._values = self._kind.values.reshape(len(parents), feature.width)
        missing = self._kind.missing.reshape(self._values.shape)
        self._missing = missing if missing.any() else None

    def cells(self, batch: SampleBatch, limits: Limits) -> pl.Series:
        flat = self._kind.series(self._made(batch, limits).ravel())
        if self._missing is None:
            return self._shaped(flat)
        nearer, width = _nearer(batch), self._feature.width
        inherited = self._flat.gather((nearer[:, None].astype(np.int64) * width + np.arange(width)).ravel())
        cells = self._shaped(inherited.zip_with(pl.Series(_either(self._missing, batch).ravel()), flat))
        if self._feature.shape and self._parents.has_nulls():
            whole = self._parents.gather(nearer)
            return whole.zip_with(whole.is_null(), cells)
        return cells

    def _made(self, batch: SampleBatch, limits: Limits) -> NDArray[Any]:
        made = base = self._values.take(batch.base, axis=0)
        outside = False
        if batch.neighbor is not None and batch.gap is not None:
            outside = bool(batch.gap.min() < 0)
            neighbor = self._values.take(batch.neighbor, axis=0)
            made = self._kind.between(base, neighbor, batch.gap[:, None], outside=outside)
        if batch.shift is not None:
            made, outside = self._kind.shifted(made, batch.shift[:, self._columns]), True
        if outside and self._clip:
            low, high = self._kind.bounds(limits.low[:, self._columns], limits.high[:, self._columns])
            made = np.minimum(np.maximum(made, low), high)
            if made.dtype == object:  # limits that were moved inwards must not move a row from where it is
                made = np.where((base < low) | (base > high), self._kind.exact(base), made)
        # Flags and one-hot columns mean nothing between 0 and 1, or beyond. Origins apply to other columns only.
        flags = limits.binary[:, self._columns] & self._kind.counts_from_zero
        if not flags.any():
            return made
        return np.where(flags, self._kind.exact(self._values.take(_nearer(batch), axis=0)), made)

    def _shaped(self, flat: pl.Series) -> pl.Series:
        return flat.reshape((-1, *self._feature.shape)) if self._feature.shape else flat


class _Reals:
    counts_from_zero = True

    def __init__(self, parents: pl.Series) -> None:
        self._name, stored = parents.name, parents.to_numpy()
        self._dtype = stored.dtype
        # Float32 halves the memory traffic, wherever a difference cannot overflow it.
        self._single = self._dtype == np.float32 and not (np.abs(stored) > _SINGLE_ROOM).any()
        self.values: Floats = stored if self._single else stored.astype(np.float64, copy=False)
        self.missing: Mask = np.isnan(stored)

    def between(self, base: Floats, neighbor: Floats, gap: Floats, *, outside: bool) -> Floats:
        if self._single:
            gap = np.minimum(gap, _SINGLE_GAP).astype(np.float32)
        neighbor -= base
        neighbor *= gap
        neighbor += base
        return neighbor

    def shifted(self, base: Floats, shift: Floats) -> Floats:
        return base + shift

    def bounds(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        return low, high

    def exact(self, values: Floats) -> Floats:
        return values

    def series(self, values: Floats) -> pl.Series:
        if self._dtype != values.dtype:
            largest = float(np.finfo(self._dtype).max)
            values = values.clip(-largest, largest, out=np.empty(len(values), self._dtype), casting="same_kind")
        return pl.Series(self._name, values)


class _Wholes:
    """Integers, and whatever is stored as one. No digit is lost in a float: only steps are rounded."""

    def __init__(self, parents: pl.Series, origin: int) -> None:
        self._name, self._dtype, self._origin = parents.name, parents.dtype, origin
        self.counts_from_zero = origin == 0
        stored = parents.cast(pl.UInt8) if parents.dtype == pl.Boolean else parents.to_physical()
        self._storage = stored.dtype
        self.missing: Mask = stored.is_null().to_numpy()
        stored = stored.fill_null(0) if stored.has_nulls() else stored
        low, high = int(stored.min()), int(stored.max())  # type: ignore[arg-type]
        self._huge, self._as_floats = max(-low, high) >= _ROOMY, max(-low, high) < _EXACT // 4
        self.values = np.array(stored.to_list(), object) if self._huge else stored.cast(pl.Int64).to_numpy()
        if self._as_floats:  # which hold them exactly, and save two conversions
            self.values = self.values.astype(np.float64)

    def between(self, base: NDArray[Any], neighbor: NDArray[Any], gap: Floats, *, outside: bool) -> NDArray[Any]:
        neighbor -= base
        step = neighbor.astype(np.float64, copy=False)
        step *= gap
        return self._stepped(base, step, clip=outside)

    def shifted(self, base: NDArray[Any], shift: Floats) -> NDArray[Any]:
        return self._stepped(base, shift.copy(), clip=True)

    def bounds(self, low: Floats, high: Floats) -> tuple[NDArray[Any], NDArray[Any]]:
        """Raw limits as stored values. A float may have rounded a large one outwards, so it moves back in."""
        low, high = np.nan_to_num(low), np.nan_to_num(high)
        if self._origin == 0 and max(-low.min(), high.max()) < _EXACT:
            return low.astype(np.int64), high.astype(np.int64)
        low = np.where(np.abs(low) < _EXACT, low, np.nextafter(low, np.inf))
        high = np.where(np.abs(high) < _EXACT, high, np.nextafter(high, -np.inf))
        return np.asarray(_python_ints(low)) + self._origin, np.asarray(_python_ints(high)) + self._origin

    def exact(self, values: NDArray[Any]) -> NDArray[Any]:
        """Some of the parents' values as integers."""
        return values.astype(np.int64) if self._as_floats else values

    def series(self, values: NDArray[Any]) -> pl.Series:
        values = values.astype(np.int64) if values.dtype == np.float64 else values
        stored = pl.Series(self._name, values.tolist() if values.dtype == object else values, self._storage)
        return stored.reinterpret(dtype=self._dtype) if self._dtype.is_decimal() else stored.cast(self._dtype)

    def _stepped(self, base: NDArray[Any], step: Floats, *, clip: bool) -> NDArray[Any]:
        step = np.rint(step, out=step)
        if self._as_floats and not clip:
            step += base
            return step
        base = self.exact(base)
        huge = self._huge or (clip and np.abs(step).max() > 2 * _ROOMY)
        moved = np.asarray(base + (_python_ints(step) if huge else step.astype(np.int64)))
        return np.asarray(moved.clip(*self._dtype_bounds())) if clip else moved

    def _dtype_bounds(self) -> tuple[int, int]:
        if isinstance(self._dtype, pl.Decimal):
            largest = 10 ** (self._dtype.precision or 38) - 1
            return -largest, largest
        if self._dtype == pl.Time:
            return 0, 24 * 3600 * 10**9 - 1
        column = pl.Series(dtype=self._storage)
        return column.lower_bound().item(), column.upper_bound().item()


class Categories:
    """One categorical feature: the nearer parent's, or with `voters` the vote of a base row and its neighbours."""

    def __init__(self, parents: pl.Series, voters: Ints | None) -> None:
        self._parents = parents
        self._elected: Ints | None = None
        if voters is not None:
            levels = as_levels(parents)
            self._missing = levels.is_null().to_numpy()
            codes = np.append(levels.rank("dense").cast(pl.Int64).fill_null(-1).to_numpy(), -1)  # nulls abstain
            self._elected = voters[np.arange(len(voters)), plurality(codes[voters])]

    def cells(self, batch: SampleBatch, _: Limits) -> pl.Series:
        source = _nearer(batch)
        if self._elected is not None:
            source = np.where(_either(self._missing, batch), source, self._elected[batch.base])
        return self._parents.gather(source)


class LabelVote:
    """A list of the labels that more than half of a base row and its neighbours have. They all share one."""

    def __init__(self, parents: pl.Series, voters: Ints) -> None:
        alone = pl.Series(voters[:, 0] == voters[:, 1])  # and so copied as it is
        self._elected = parents.zip_with(alone, LabelSets.of(parents.name, parents).majority(voters).lists())

    def cells(self, batch: SampleBatch, _: Limits) -> pl.Series:
        return self._elected.gather(batch.base)


def _either(missing: Mask, batch: SampleBatch) -> Mask:
    """Where either parent lacks a value."""
    return missing[batch.base] if batch.neighbor is None else missing[batch.base] | missing[batch.neighbor]


def _nearer(batch: SampleBatch) -> Ints:
    if batch.neighbor is None or batch.gap is None:
        return batch.base
    return np.where(batch.gap > 0.5, batch.neighbor, batch.base)
