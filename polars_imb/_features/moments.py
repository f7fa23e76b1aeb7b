"""Column statistics, gathered a block at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, Mask

_SHORT_ROW = 64  # columns: NumPy is quicker to turn shorter rows into columns than to loop over them


@dataclass(frozen=True)
class Moments:
    """What is known of some numeric columns, leaving out their NaNs."""

    rows: int
    count: Ints
    total: Floats
    squares: Floats  # of the deviations from the mean
    low: Floats
    high: Floats
    binary: Mask  # whether a column holds nothing but 0 and 1

    @staticmethod
    def of(blocks: Iterable[NDArray[Any]]) -> Moments:
        """For the same rows of some matrices, side by side."""
        with np.errstate(all="ignore"):  # infinities are reported later, by name
            rows, *fields = zip(*map(_of_columns, _stacked(blocks)), strict=True)
        return Moments(rows[0], *(parts[0] if len(rows) == 1 else np.concatenate(parts) for parts in fields))

    def __add__(self, other: Moments) -> Moments:
        count = self.count + other.count
        with np.errstate(all="ignore"):
            between = (self.mean - other.mean) ** 2 * self.count * other.count / np.maximum(count, 1)
            total, squares = self.total + other.total, self.squares + other.squares + between
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return Moments(self.rows + other.rows, count, total, squares, low, high, self.binary & other.binary)

    @property
    def mean(self) -> Floats:
        return np.where(self.low == self.high, self.low, self.total / np.maximum(self.count, 1))

    @property
    def deviation(self) -> Floats:
        return np.sqrt(self.squares / np.maximum(self.count, 1))


def _stacked(blocks: Iterable[NDArray[Any]]) -> Iterator[Floats]:
    """Copies with a line for each column, of as many blocks as stay in the cache together."""
    waiting: list[NDArray[Any]] = []
    cells = 0
    for block in blocks:
        if waiting and (cells + block.size > tuning.COLUMN_GROUP_CELLS or _has_long_rows(block)):
            yield _as_lines(waiting)
            waiting, cells = [], 0
        waiting.append(block)
        cells += block.size
    yield _as_lines(waiting)


def _has_long_rows(block: NDArray[Any]) -> bool:
    return bool(block.shape[1] > _SHORT_ROW)


def _as_lines(blocks: list[NDArray[Any]]) -> Floats:
    shape = (sum(block.shape[1] for block in blocks), len(blocks[0]))
    lines = np.empty(shape, order="F" if _has_long_rows(blocks[0]) else "C")
    return np.concatenate([block.T for block in blocks], out=lines, casting="unsafe")


def _of_columns(columns: Floats) -> tuple[Any, ...]:
    """The fields of `Moments`. The values are used up."""
    rows = columns.shape[1]
    low, high = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
    binary = ~((low < 0) | (high > 1))
    if binary.any():
        binary[binary] = _are_whole(columns if binary.all() else columns[binary])
    total, count = np.einsum("ij->i", columns), np.full(len(columns), rows)
    missing = np.isnan(columns) if np.isnan(total).any() else None
    if missing is not None:
        columns[missing] = 0
        total, count = np.einsum("ij->i", columns), count - missing.sum(axis=1)
    columns -= (total / np.maximum(count, 1))[:, None]
    if missing is not None:
        columns[missing] = 0
    return rows, count, total, np.einsum("ij,ij->i", columns, columns), low, high, binary


def _are_whole(shares: Floats) -> Mask:
    """Which lines of numbers in [0, 1] hold nothing between the two."""
    return np.asarray(~((shares > 0) & (shares < 1)).any(axis=1))
