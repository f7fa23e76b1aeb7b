"""Every distance, exactly: quickest for a few rows, and the last resort for any metric."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from polars_imb import _tuning as tuning
from polars_imb._arrays import Floats, Ints, spans
from polars_imb._neighbors.metric import Metric


class Exhaustive:
    def __init__(self, metric: Metric, points: Floats) -> None:
        self._metric, self._points = metric, points
        self.batch = max(1, 64 * tuning.DISTANCE_CELLS // points.size)

    def nominate(self, queries: Floats, k: int) -> Iterator[tuple[Ints, Ints]]:
        """Yield pairs (query, point) that include each query's k nearest points and all their ties."""
        blocks = spans(len(self._points), max(1, tuning.DISTANCE_CELLS // queries.size))
        distance = np.hstack([self._metric.between(queries[:, None], self._points[block]) for block in blocks])
        query, point = np.nonzero(distance <= np.partition(distance, k - 1, axis=1)[:, k - 1 : k])
        yield query, point
