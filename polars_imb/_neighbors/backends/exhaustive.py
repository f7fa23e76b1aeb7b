"""Every distance, exactly."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from polars_imb._neighbors.coordinates import References
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, spans

_NANOSECONDS_PER_CELL = 3
_BLOCKS_PER_BATCH = 64


class ExhaustiveSearch:
    turn = 0
    uses_blas = False

    def __init__(self, references: References) -> None:
        self._distance, self._points = references.distance, references.points

    def cost(self, queries: Floats, k: int, *, to_beat: float, rivals: float | None) -> float:
        return _NANOSECONDS_PER_CELL * len(queries) * (self._points.size + 2 * len(self._points))

    def prepare(self, queries: Floats, k: int) -> tuple[None, int]:
        return None, max(1, _BLOCKS_PER_BATCH * tuning.DISTANCE_CELLS // self._points.size)

    def candidates(self, queries: Floats, k: int, radius: Floats | None) -> Iterator[tuple[Ints, Ints]]:
        blocks = spans(len(self._points), max(1, tuning.DISTANCE_CELLS // queries.size))
        table = np.hstack([self._distance.between(queries[:, None], self._points[block]) for block in blocks])
        query, point = np.nonzero(table <= np.partition(table, k - 1, axis=1)[:, k - 1 : k])
        yield query, point

    def witnesses(self, queries: Floats, k: int, others: References) -> None:
        return None
