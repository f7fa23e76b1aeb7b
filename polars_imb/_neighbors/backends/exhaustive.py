"""Every distance, exactly: quickest for a few rows, and the last resort for any metric."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from polars_imb._neighbors.distance import Distance
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, spans


class ExhaustiveSearch:
    def __init__(self, metric: Distance, points: Floats) -> None:
        self._metric, self._points = metric, points
        self.batch = max(1, 64 * tuning.DISTANCE_CELLS // points.size)

    def candidates(self, queries: Floats, k: int) -> Iterator[tuple[Ints, Ints]]:
        """Yield pairs (query, point) that include each query's k nearest points and all their ties."""
        blocks = spans(len(self._points), max(1, tuning.DISTANCE_CELLS // queries.size))
        distance = np.hstack([self._metric.between(queries[:, None], self._points[block]) for block in blocks])
        query, point = np.nonzero(distance <= np.partition(distance, k - 1, axis=1)[:, k - 1 : k])
        yield query, point
