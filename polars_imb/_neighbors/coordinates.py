"""Plain coordinates that approximate a `Distance`, for backends that know nothing of scales or categories."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeVar

import numpy as np

from polars_imb._neighbors.distance import Distance
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.threads import built, built_once

T = TypeVar("T")

_CENTRE_SAMPLE_ROWS = 64
_COST_SAMPLE_ROWS = 512
_SHORT_ROW = 6  # columns: too short an inner loop for NumPy, which then had better go down the rows


class References:
    """The points that are searched, with whatever backends have built from them."""

    def __init__(self, distance: Distance, points: Floats) -> None:
        self.distance, self.points = distance, points

    @property
    def coordinates(self) -> SearchCoordinates:
        return self.built(SearchCoordinates)

    @built_once
    def sample(self) -> References:
        """Enough of the points to estimate a cost from."""
        step = len(self.points) // _COST_SAMPLE_ROWS
        return References(self.distance, self.points[::step] if step > 1 else self.points)

    def has(self, build: Callable[[References], Any]) -> bool:
        return build.__name__ in vars(self)

    def built(self, build: Callable[[References], T]) -> T:
        return built(self, build)


class SearchCoordinates:
    """
    Coordinates in which plain distances to some reference points equal the real ones, up to rounding.

    A category gets an axis for each level. Those of many levels get none, and are listed in `wide`.
    """

    def __init__(self, references: References) -> None:
        distance, points = references.distance, references.points
        self.distance, self._centre = distance, centre_of(points[:, : len(distance.weights)])
        self._levels = {column: np.unique(points[:, column]) for column in range(len(self._centre), points.shape[1])}
        self._narrow = [column for column, levels in self._levels.items() if len(levels) <= tuning.AXIS_LEVELS]
        self.wide = [column for column in self._levels if column not in self._narrow]
        self.width = len(self._centre) + sum(len(self._levels[column]) + 1 for column in self._narrow)

    def __call__(self, points: Floats) -> Floats:
        numbers = np.empty((len(points), len(self._centre)))
        order: Literal["C", "F"] = "F" if numbers.shape[1] <= _SHORT_ROW else "C"
        np.subtract(points[:, : len(self._centre)], self._centre, out=numbers, order=order)
        np.multiply(numbers, self.distance.scales, out=numbers, order=order)
        if not self._narrow:
            return numbers
        length = 0.5 ** (1 / self.distance.power)
        axes = [length * np.eye(len(self._levels[column]) + 1) for column in self._narrow]
        one_hot = [
            of_column[self.level_numbers(points, column)] for of_column, column in zip(axes, self._narrow, strict=True)
        ]
        return np.hstack([numbers, *one_hot])

    def level_numbers(self, points: Floats, column: int) -> Ints:
        """A category's levels, counted from 0. One more number stands for every level that no reference has."""
        levels, codes = self._levels[column], points[:, column]
        places = np.minimum(np.searchsorted(levels, codes), len(levels) - 1)
        return np.where(levels[places] == codes, places, len(levels))


def centre_of(numbers: Floats) -> Floats:
    """A point near the bulk of the data, whatever the outliers, so that rounding errors stay small there."""
    sample = numbers[:: len(numbers) // _CENTRE_SAMPLE_ROWS + 1]
    centre: Floats = np.sort(sample, axis=0)[len(sample) // 2]
    return centre
