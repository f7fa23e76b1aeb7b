"""The distance that decides, and the plain coordinates that approximate it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from polars_imb._utils import constants
from polars_imb._utils.arrays import Floats

# A categorical column gets an axis for each level up to this many.
MOST_AXES = 16


@dataclass(frozen=True)
class Distance:
    """
    A weighted Minkowski distance between points whose numbers come first and category codes last.

    Differences are taken before they are scaled, so rows that are equally far apart in the user's
    units stay exactly so. Euclidean distances are kept squared. Columns that differ in every
    row change no order, so they are left out of the points and only counted, in `ids`.
    """

    weights: Floats
    power: float = 2
    ids: int = 0
    squared: bool = False  # whether the named distance is itself a sum of squares, as 1 - cos is

    @cached_property
    def scales(self) -> Floats:
        """The factor that each numeric column is stretched by."""
        return self.length(self.weights)

    def length(self, distance: Floats) -> Floats:
        """Undo the squaring, where there is any."""
        return np.sqrt(distance) if self.power == 2 else distance

    def true_length(self, distance: Floats) -> Floats:
        """The distance between two different rows as the user would work it out, for averaging."""
        return distance + self.ids if self.squared else self.length(distance + self.ids)

    def between(self, a: Floats, b: Floats) -> Floats:
        """Distances between matching points of two arrays that broadcast together."""
        numeric = len(self.weights)
        gaps = np.subtract(a[..., :numeric], b[..., :numeric], order="C")
        gaps = np.square(gaps, out=gaps) if self.power == 2 else np.abs(gaps, out=gaps)
        if self.power == np.inf:
            distance: Floats = (gaps * self.weights).max(axis=-1, initial=0)
        else:  # einsum, unlike BLAS, rounds a pair the same way in any batch
            distance = np.einsum("...j,j->...", gaps, self.weights)
        if a.shape[-1] > numeric:
            mismatches = np.count_nonzero(a[..., numeric:] != b[..., numeric:], axis=-1)
            distance = np.maximum(distance, mismatches > 0) if self.power == np.inf else distance + mismatches
        return distance

    def design_matrix(self, points: Floats) -> Floats:
        """Scaled numbers and the commonest levels one-hot, for estimators that take only numbers."""
        numbers = points[:, : len(self.weights)]
        parts = [(numbers - numbers.mean(axis=0)) * self.scales]
        for codes in points.T[len(self.weights) :]:
            levels, first, counts = np.unique(codes, return_index=True, return_counts=True)
            common = levels[np.lexsort((first, -counts))[: constants.ONE_HOT_LEVELS]]
            parts.append((codes[:, None] == common) * np.sqrt(0.5))
        return np.hstack(parts)


class SearchCoordinates:
    """
    Coordinates in which plain distances to some reference points equal the metric's, up to rounding.

    Categorical columns with many levels get no axes. They are listed in `wide`, and compared by code.
    """

    def __init__(self, metric: Distance, points: Floats) -> None:
        self.metric = metric
        numeric = len(metric.weights)
        # Near the bulk of the data, whatever the outliers, so that rounding errors stay small there.
        sample = points[:: len(points) // 64 + 1, :numeric]
        self._centre = np.sort(sample, axis=0)[len(sample) // 2]
        levels = {column: int(points[:, column].max()) + 1 for column in range(numeric, points.shape[1])}
        self._narrow = {column: count for column, count in levels.items() if count <= MOST_AXES}
        self.wide = [column for column in levels if column not in self._narrow]
        self.width = numeric + sum(count + 1 for count in self._narrow.values())

    def __call__(self, points: Floats) -> Floats:
        numbers = np.empty((len(points), len(self._centre)))
        # A handful of columns is too short an inner loop for NumPy, so then it goes down the rows instead.
        order: Literal["C", "F"] = "F" if numbers.shape[1] <= 6 else "C"
        np.subtract(points[:, : len(self._centre)], self._centre, out=numbers, order=order)
        np.multiply(numbers, self.metric.scales, out=numbers, order=order)
        if not self._narrow:
            return numbers
        axis = 0.5 ** (1 / self.metric.power)
        # The last axis of each column stands for every level that no reference point has.
        hot = [
            (np.minimum(points[:, column], count)[:, None] == np.arange(count + 1)) * axis
            for column, count in self._narrow.items()
        ]
        return np.hstack([numbers, *hot])
