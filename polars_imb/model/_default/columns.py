"""The features as two matrices, of numbers and of keys. Nothing here looks at the target, so all folds share it."""

from __future__ import annotations

from dataclasses import dataclass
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
INTS, WEEKDAY, HOUR, PAIRS = True, True, False, 0


class Values(NamedTuple):
    """Each has a line for each column. A key numbers the levels of a category, and null has the last number."""

    numbers: Floats
    keys: Ints

    def of_rows(self, rows: Ints) -> Values:
        return Values(self.numbers.take(rows, axis=1), self.keys.take(rows, axis=1))


@dataclass(frozen=True)
class Columns:
    """The numbers come first in `names` and `features`, and then the keys."""

    names: list[str]
    features: list[int]  # Each column is made from this feature.
    width: int  # This is the number of features.
    varying: list[int]  # Only these of the features' numbers are used, as the others were constant.
    codes: list[list[int]]  # Some numbers are keys too. Each of those has its place, and its least value.
    sizes: list[int]  # Each key has this many values. The last two stand for an unseen level and for null.
    pairs: list[Any]

    @staticmethod
    def of(rows: Any, features: list[str]) -> Columns:
        numbers, categories = _parts(rows, features)
        numbers = [(place, *number) for place, number in enumerate(numbers)]
        numbers = [number for number in numbers if _varies(number[3])] or numbers[:1]
        names = [name for _, _, name, _ in numbers] + [column.name for _, column in categories]
        sources = [feature for _, feature, _, _ in numbers] + [feature for feature, _ in categories]
        sizes, codes = [len(column.dtype.categories) + 1 for _, column in categories], []
        for line, (_, feature, name, values) in enumerate(numbers):
            if INTS and _may_be_codes(values):
                low, high = int(np.nanmin(values)), int(np.nanmax(values))
                codes.append([line, low])
                sizes.append(high - low + 3)
                names.append(f"{name} as a level")
                sources.append(feature)
        return Columns(names, sources, len(features), [place for place, *_ in numbers], codes, sizes, [])

    def read(self, rows: Any) -> Values:
        all_numbers, categories = _parts(rows, None)
        numbers, keys = np.empty((len(self.varying), len(rows))), np.empty((len(self.sizes), len(rows)), np.int32)
        for line, place in zip(numbers, self.varying, strict=True):
            line[:] = all_numbers[place][2]
        for line, (_, column) in zip(keys, categories, strict=False):
            line[:] = level_numbers(column)
        for key, (place, low) in enumerate(self.codes, len(categories)):
            offsets, unseen = numbers[place] - low, self.sizes[key] - 2
            keys[key] = np.where((offsets >= 0) & (offsets < unseen), offsets, unseen + np.isnan(offsets))
        for key, (a, b, known) in enumerate(self.pairs, len(categories) + len(self.codes)):
            both = keys[a].astype(np.int64) * self.sizes[b] + keys[b]
            at = known.searchsorted(both).clip(max=len(known) - 1)
            keys[key] = np.where(known[at] == both, at, len(known))
        return Values(numbers, keys)


def _parts(rows: Any, features: list[str] | None) -> tuple[list[tuple[int, str, Any]], list[tuple[int, Any]]]:
    """The feature, the name and the values of each number; and the feature and the column of each category."""
    if is_matrix(rows):
        return [(place, features[place] if features else "", values) for place, values in enumerate(rows.T)], []
    numbers, categories = [], []
    for feature, column in enumerate(rows.get_columns()):
        if isinstance(column.dtype, pl.Enum):
            categories.append((feature, column))
            continue
        numbers += [(feature, part.name, part.to_numpy()) for part in number_columns(column)]
        if WEEKDAY and column.dtype in (pl.Date, pl.Datetime):
            numbers.append((feature, f"{column.name} weekday", unnamed(column).dt.weekday().to_numpy()))
        if HOUR and column.dtype == pl.Datetime:
            numbers.append((feature, f"{column.name} hour", unnamed(column).dt.hour().to_numpy()))
    return numbers, categories


def _varies(values: Any) -> bool:
    return not (values == values[0]).all() and not np.isnan(values).all()


def _may_be_codes(values: Any) -> bool:
    known = values[~np.isnan(values)].astype(np.float64)
    if not np.isfinite(known).all() or (known % 1).any() or np.ptp(known) > _MOST_SPAN:
        return False
    distinct = np.count_nonzero(np.bincount((known - known.min()).astype(np.int64)))
    return bool(_LEAST_CODES < distinct <= len(known) / _ROWS_PER_CODE)
