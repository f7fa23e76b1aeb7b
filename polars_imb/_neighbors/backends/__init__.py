"""
Ways to propose near pairs, behind one protocol.

| backend | suits |
|---|---|
| `ExhaustiveSearch` | a few rows, and is the last resort for any distance |
| `KDTreeSearch` | small searches in few dimensions |
| `CompiledSearch` | large searches that can be pruned, by numbers or by categories |
| `GemmSearch` | Euclidean distances in many dimensions |

An index makes one of each in `BACKENDS`, and asks the one of least `cost`. Making one must be free: it builds its
structures when first searched. A poor estimate loses time, and never exactness.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Protocol

from polars_imb._neighbors.backends.compiled import CompiledSearch
from polars_imb._neighbors.backends.exhaustive import ExhaustiveSearch
from polars_imb._neighbors.backends.gemm import GemmSearch
from polars_imb._neighbors.backends.kdtree import KDTreeSearch
from polars_imb._neighbors.coordinates import References
from polars_imb._utils.arrays import Floats, Ints


class Backend(Protocol):
    uses_blas: bool

    @property
    def turn(self) -> int:
        """When it is asked for its cost. A low cost that is known early spares the others' estimates."""

    def cost(self, queries: Floats, k: int, *, to_beat: float, rivals: float | None) -> float:
        """
        Estimated nanoseconds to build and to search; infinite for a distance that it cannot serve.

        An estimate that takes work is skipped if it cannot come under `to_beat`. If `witnesses` will be asked for
        first, `rivals` is the number of rows in other classes, as a share of the points.
        """

    def prepare(self, queries: Floats, k: int) -> tuple[Ints | None, int]:
        """Build what is needed. Give an order with near queries together, if that helps, and the rows for a batch."""

    def candidates(self, queries: Floats, k: int, radius: Floats | None) -> Iterator[tuple[Ints, Ints | None]]:
        """
        Yield pairs (query, point) that include each query's k nearest points and all their ties.

        Points beyond a query's `radius` may be left out. Several threads call this at once.
        `(query, None)` declines some queries that this backend would be slow on, and another takes them.
        """

    def witnesses(self, queries: Floats, k: int, others: References) -> Ints | None:
        """
        For each query, any k points that are certainly nearer than all of the `others`; -1 for those not found.

        None if this would be no quicker than a search.
        """


BACKENDS: list[Callable[[References], Backend]] = [ExhaustiveSearch, GemmSearch, KDTreeSearch, CompiledSearch]
