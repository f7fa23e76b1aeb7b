"""Column statistics, gathered a block at a time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, Mask, spans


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
    def of(block: Floats) -> Moments:
        columns = block.T if block.shape[1] > 16 else np.ascontiguousarray(block.T)  # short rows make slow loops
        low, high = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
        binary = ~((low < 0) | (high > 1))
        if np.count_nonzero(binary):
            binary[binary] = ~((columns[binary] > 0) & (columns[binary] < 1)).any(axis=1)
        with np.errstate(all="ignore"):  # infinities are reported later, by name
            total, count = columns.sum(axis=1), np.full(len(columns), len(block))
            if np.isnan(total).any():
                present = ~np.isnan(columns)
                columns, count = np.where(present, columns, 0), present.sum(axis=1)
                total = columns.sum(axis=1)
                squares = _squares((columns - (total / np.maximum(count, 1))[:, None]) * present)
            elif block.size <= tuning.DISTANCE_CELLS:
                squares = _squares(columns - (total / len(block))[:, None])
            else:  # a few columns at a time, so that the deviations stay in the cache
                parts = spans(len(columns), max(1, tuning.DISTANCE_CELLS // len(block)))
                squares = np.concatenate([_squares(columns[p] - (total[p] / len(block))[:, None]) for p in parts])
        return Moments(len(block), count, total, squares, low, high, binary)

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


def _squares(deviations: Floats) -> Floats:
    sums: Floats = np.einsum("ij,ij->i", deviations, deviations)
    return sums
