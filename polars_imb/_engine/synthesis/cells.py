"""The cells of a synthetic row, by dtype: interpolated, rounded or voted on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_imb._engine.plan import SampleBatch
from polars_imb._engine.targets.label_sets import LabelSets
from polars_imb._features.column_roles import Feature
from polars_imb._features.encoder import as_levels
from polars_imb._utils import pooled
from polars_imb._utils.arrays import Floats, Ints, Mask, plurality
from polars_imb._utils.columns import as_index, physical
from polars_imb._utils.threads import built_once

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


class Batch:
    """Some new rows' draws, with what all their columns need worked out once."""

    def __init__(self, draws: SampleBatch, limits: Limits) -> None:
        self.base, self.neighbor, self.gap, self.shift = draws
        self.limits = limits
        self.extrapolates = self.gap is not None and bool(self.gap.min() < 0)

    @built_once
    def nearer(self) -> Ints:
        """The parent that each row is closer to."""
        if self.neighbor is None or self.gap is None:
            return self.base
        return np.asarray(self.base + (self.neighbor - self.base) * (self.gap > 0.5))  # a choice would mispredict

    @built_once
    def base_index(self) -> pl.Series:
        return as_index(self.base)

    @built_once
    def nearer_index(self) -> pl.Series:
        return as_index(self.nearer)

    def either(self, missing: Mask) -> Mask:
        """Where either parent lacks a value."""
        of_base = pooled.take(missing, self.base)
        return of_base if self.neighbor is None else of_base | pooled.take(missing, self.neighbor)


class Numbers:
    """
    One Array feature, or some features of one numeric, temporal or boolean dtype, as a matrix with a line for each row.

    `columns` are their places among the raw numeric columns.
    """

    def __init__(
        self, features: Sequence[Feature], parents: pl.DataFrame, columns: Ints, origin: int, *, clip: bool
    ) -> None:
        self.keys, self._shape = [feature.key for feature in features], features[0].shape
        self._first, self._columns, self._clip = parents[self.keys[0]], columns, clip
        self._order: Literal["C", "F"] = "C" if self._shape else "F"  # in which the values lie end to end
        self._flat = pl.concat([feature.flat(parents[feature.key]) for feature in features])
        self._kind = _Reals(self._flat) if features[0].scalar.is_float() else _Wholes(self._flat, origin)
        self._values = self._matrix(self._kind.values)
        self._missing = None if self._kind.missing is None else self._matrix(self._kind.missing)
        self._nulls = self._matrix(self._flat.is_null().to_numpy()) if self._flat.has_nulls() else None

    def cells(self, batch: Batch) -> list[pl.Series]:
        made, rows = self._made(batch), len(batch.base)
        if self._missing is not None:  # Where either parent lacks a value, the nearer one is copied.
            nearer = self._kind.exact(pooled.take(self._values, batch.nearer))
            made = np.where(batch.either(self._missing), nearer, made)
        flat = self._kind.series(made.ravel(self._order))
        if self._nulls is not None:
            flat = flat.set(pl.Series(pooled.take(self._nulls, batch.nearer).ravel(self._order)), None)
        if not self._shape:
            return [flat.slice(place * rows, rows).alias(key) for place, key in enumerate(self.keys)]
        arrays = flat.reshape((-1, *self._shape))
        if self._first.has_nulls():
            whole = self._first.gather(batch.nearer_index)
            return [whole.zip_with(whole.is_null(), arrays)]
        return [arrays]

    def _matrix(self, flat: NDArray[Any]) -> NDArray[Any]:
        return flat.reshape((len(self._first), -1), order=self._order)

    def _made(self, batch: Batch) -> NDArray[Any]:
        made = base = pooled.take(self._values, batch.base)
        limits, outside = batch.limits, batch.extrapolates or batch.shift is not None
        if batch.neighbor is not None and batch.gap is not None:
            neighbor = pooled.take(self._values, batch.neighbor)
            made = self._kind.between(base, neighbor, batch.gap[:, None], outside=batch.extrapolates)
        if batch.shift is not None:
            made = self._kind.shifted(made, batch.shift[:, self._columns])
        if outside and self._clip:
            low, high = self._kind.bounds(limits.low[:, self._columns], limits.high[:, self._columns])
            made = np.minimum(np.maximum(made, low), high)
            if made.dtype == object:  # limits that were moved inwards must not move a row from where it is
                made = np.where((base < low) | (base > high), self._kind.exact(base), made)
        if isinstance(self._kind, _Wholes) and not outside:  # rounding has chosen the nearer parent's flag
            return made
        # Flags and one-hot columns mean nothing between 0 and 1, or beyond. Origins apply to other columns only.
        flags = limits.binary[:, self._columns] & self._kind.counts_from_zero
        for start, stop in np.flatnonzero(np.diff(flags.any(axis=0), prepend=False, append=False)).reshape(-1, 2):
            inherited, marked = pooled.take(self._values[:, start:stop], batch.nearer), flags[:, start:stop]
            np.copyto(
                made[:, start:stop], self._kind.exact(inherited), casting="unsafe", where=bool(marked.all()) or marked
            )
        return made


class _Reals:
    counts_from_zero = True

    def __init__(self, parents: pl.Series) -> None:
        self._name, stored = parents.name, parents.to_numpy()
        self._dtype = stored.dtype
        # Float32 halves the memory traffic, wherever a difference cannot overflow it.
        self._single = self._dtype == np.float32 and not (np.abs(stored) > _SINGLE_ROOM).any()
        self.values: Floats = stored if self._single else stored.astype(np.float64, copy=False)
        missing = np.isnan(stored)
        self.missing: Mask | None = missing if missing.any() else None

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
        stored = parents.cast(pl.UInt8) if self._dtype == pl.Boolean else physical(parents)
        self._storage = stored.dtype
        self.missing: Mask | None = stored.is_null().to_numpy() if stored.has_nulls() else None
        stored = stored if self.missing is None else stored.fill_null(0)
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
        values = pooled.converted(values, np.int64) if values.dtype == np.float64 else values
        if values.dtype == object:
            stored = pl.Series(self._name, values.tolist(), self._storage)
        else:
            stored = pl.Series(self._name, values).cast(self._storage)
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
        self.keys, self._parents = [parents.name], parents
        self._elected: Ints | None = None
        if voters is not None:
            levels = as_levels(parents)
            self._missing = levels.is_null().to_numpy()
            codes = np.append(levels.rank("dense").cast(pl.Int64).fill_null(-1).to_numpy(), -1)  # nulls abstain
            self._elected = voters[np.arange(len(voters)), plurality(codes[voters])]

    def cells(self, batch: Batch) -> list[pl.Series]:
        if self._elected is None:
            return [self._parents[batch.nearer_index]]
        source = np.where(batch.either(self._missing[:, None])[:, 0], batch.nearer, self._elected[batch.base])
        return [self._parents[as_index(source)]]


class LabelVote:
    """A list of the labels that more than half of a base row and its neighbours have. They all share one."""

    def __init__(self, parents: pl.Series, voters: Ints) -> None:
        self.keys = [parents.name]
        alone = pl.Series(voters[:, 0] == voters[:, 1])  # and so copied as it is
        self._elected = parents.zip_with(alone, LabelSets.of(parents.name, parents).majority(voters).lists())

    def cells(self, batch: Batch) -> list[pl.Series]:
        return [self._elected[batch.base_index]]
