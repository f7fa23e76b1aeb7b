"""
Ways to propose near pairs, behind one protocol.

| backend | suits |
|---|---|
| `ExhaustiveSearch` | a few rows, and is the last resort for any distance |
| `KDTreeSearch` | few dimensions |
| `GemmSearch` | Euclidean distances in many dimensions |

An index makes one of each in `BACKENDS`, and asks the one of least `cost`. Making one must be free: it builds its
structures when first searched. A poor estimate loses time, and never exactness.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Protocol

from polars_imb._neighbors.backends.exhaustive import ExhaustiveSearch
from polars_imb._neighbors.backends.gemm import GemmSearch
from polars_imb._neighbors.backends.kdtree import KDTreeSearch
from polars_imb._neighbors.coordinates import References
from polars_imb._utils.arrays import Floats, Ints


class Backend(Protocol):
    def cost(self, queries: Floats, k: int, *, to_beat: float, share: float) -> float:
        """
        Estimated nanoseconds to build and to search; infinite for a distance that it cannot serve.

        An estimate that takes work is skipped if it cannot come under `to_beat`. A backend that scores every pair
        has to score only this `share` of them, as a prefilter will spare it the rest.
        """

    def prepare(self, queries: Floats, k: int) -> tuple[Ints | None, int]:
        """Build what is needed. Give an order with near queries together, if that helps, and the rows for a batch."""

    def candidates(self, queries: Floats, k: int, radius: Floats | None) -> Iterator[tuple[Ints, Ints]]:
        """
        Yield pairs (query, point) that include each query's k nearest points and all their ties.

        Points beyond a query's `radius` may be left out. Several threads call this at once.
        """


BACKENDS: list[Callable[[References], Backend]] = [ExhaustiveSearch, GemmSearch, KDTreeSearch]
