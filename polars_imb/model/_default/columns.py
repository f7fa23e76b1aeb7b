"""The features as two matrices, of numbers and of keys. All folds share them."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.columns import unnamed
from polars_imb.model._inputs.encoding import number_columns
from polars_imb.model._inputs.levels import level_numbers
from polars_imb.model._inputs.tables import is_matrix

_LEAST_CODES, _ROWS_PER_CODE = 30, 3  # With more values, each in this many rows, whole numbers may be codes too.
_MOST_SPAN = 200_000  # Codes that lie further apart would need too large a table.


class Values(NamedTuple):
    """Each has a line for each column. A key numbers the levels of a category, and null has the last number."""

    numbers: Floats
    keys: Ints


class _Part(NamedTuple):
    feature: int
    name: str
    values: Any


@dataclass(frozen=True)
class Columns:
    """The numbers come first in `names` and `features`. The keys follow: categories, codes, bins and then pairs."""

    names: list[str]
    features: list[list[int]]  # Each column is made from these features.
    width: int  # This is the number of features.
    varying: list[int]  # Only these of the features' numbers are used, as the others were constant.
    sizes: list[int]  # Each key has this many values. The last two stand for an unseen level and for null.
    codes: list[tuple[int, int]]  # Some numbers are keys too. Each of those has its line, and its least value.
    binned: list[tuple[int, Floats]]  # A few numbers are keys by their bins. Each has its line, and its cuts.
    pairs: list[tuple[int, int, Ints]]  # Each has two keys, and the combinations of them that were seen.

    @staticmethod
    def of(rows: Any, features: list[str]) -> Columns:
        all_numbers, keys = _parts(rows, features)
        varying = [place for place, number in enumerate(all_numbers) if _varies(number.values)]
        varying = varying or list(range(len(all_numbers)))[:1]
        numbers = [all_numbers[place] for place in varying]
        sizes, codes = [len(key.values.dtype.categories) + 1 for key in keys], []
        for line, number in enumerate(numbers):
            if _may_be_codes(number.values):
                low, high = int(np.nanmin(number.values)), int(np.nanmax(number.values))
                codes.append((line, low))
                sizes.append(high - low + 3)
                keys.append(number._replace(name=f"{number.name} as a level"))
        names, sources = [part.name for part in numbers + keys], [[part.feature] for part in numbers + keys]
        return Columns(names, sources, len(features), varying, sizes, codes, [], [])

    def with_bins(self, binned: list[tuple[int, Floats]]) -> Columns:
        return replace(
            self,
            names=self.names + [f"{self.names[line]} in bins" for line, _ in binned],
            features=self.features + [self.features[line] for line, _ in binned],
            sizes=self.sizes + [len(cuts) + 3 for _, cuts in binned],
            binned=binned,
        )

    def with_pairs(self, keys: Ints, paired: list[int]) -> Columns:
        """Each two of the `paired` keys make one more."""
        names, features = self.names[len(self.varying) :], self.features[len(self.varying) :]
        pairs = [(a, b, np.unique(self._combined(keys, a, b))) for a, b in itertools.combinations(paired, 2)]
        return replace(
            self,
            names=self.names + [f"{names[a]} and {names[b]}" for a, b, _ in pairs],
            features=self.features + [features[a] + features[b] for a, b, _ in pairs],
            sizes=self.sizes + [len(seen) + 2 for _, _, seen in pairs],
            pairs=pairs,
        )

    def read(self, rows: Any) -> Values:
        all_numbers, categories = _parts(rows, None)
        numbers, keys = np.empty((len(self.varying), len(rows))), np.empty((len(self.sizes), len(rows)), np.int32)
        for line, place in zip(numbers, self.varying, strict=True):
            line[:] = all_numbers[place].values
        for key, category in enumerate(categories):
            keys[key] = level_numbers(category.values)
        for key, (place, low) in enumerate(self.codes, len(categories)):
            offsets, unseen = numbers[place] - low, self.sizes[key] - 2
            keys[key] = np.where((offsets >= 0) & (offsets < unseen), offsets, unseen + np.isnan(offsets))
        for key, (place, cuts) in enumerate(self.binned, len(categories) + len(self.codes)):
            keys[key] = bin_numbers(numbers[place], cuts)
        for key, (a, b, seen) in enumerate(self.pairs, len(self.sizes) - len(self.pairs)):
            combined = self._combined(keys, a, b)
            places = seen[:-1].searchsorted(combined)
            keys[key] = np.where(seen[places] == combined, places, len(seen))
        return Values(numbers, keys)

    def _combined(self, keys: Ints, a: int, b: int) -> Ints:
        return np.asarray(keys[a].astype(np.int64) * self.sizes[b] + keys[b])


def bin_numbers(values: Floats, cuts: Floats) -> Ints:
    """As in any key, the last two numbers are for an unseen level and for null."""
    return np.where(np.isnan(values), len(cuts) + 2, cuts.searchsorted(values))


def _parts(rows: Any, features: list[str] | None) -> tuple[list[_Part], list[_Part]]:
    """The numbers as arrays, and the categories as columns."""
    if is_matrix(rows):
        return [_Part(place, features[place] if features else "", values) for place, values in enumerate(rows.T)], []
    numbers, categories = [], []
    for feature, column in enumerate(rows.get_columns()):
        dtype = column.dtype
        if isinstance(dtype, pl.Enum):
            categories.append(_Part(feature, column.name, column))
            continue
        numbers += [_Part(feature, part.name, part.to_numpy()) for part in number_columns(column)]
        if isinstance(dtype, pl.Date | pl.Datetime):
            numbers.append(_Part(feature, f"{column.name} weekday", unnamed(column).dt.weekday().to_numpy()))
        if isinstance(dtype, pl.Datetime):
            numbers.append(_Part(feature, f"{column.name} hour", unnamed(column).dt.hour().to_numpy()))
    return numbers, categories


def _varies(values: Any) -> bool:
    return not (values == values[0]).all() and not np.isnan(values).all()


def _may_be_codes(values: Any) -> bool:
    known = values[~np.isnan(values)].astype(np.float64)
    if not len(known) or not np.isfinite(known).all() or (known % 1).any() or np.ptp(known) > _MOST_SPAN:
        return False
    distinct = np.count_nonzero(np.bincount((known - known.min()).astype(np.int64)))
    return bool(_LEAST_CODES < distinct <= len(known) / _ROWS_PER_CODE)
