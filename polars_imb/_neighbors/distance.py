"""The distance that decides."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polars_imb._utils import constants
from polars_imb._utils.arrays import Floats


@dataclass(frozen=True)
class Distance:
    """
    A weighted Minkowski distance between points whose numbers come first and category codes last.
    A code is a fraction in [0, 1) that stands for a level.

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
            differing = (a != b)[..., numeric:].view(np.uint8)  # whole rows compare quicker than parts of them
            mismatches = np.einsum("...j->...", differing, dtype=np.min_scalar_type(differing.shape[-1]))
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
