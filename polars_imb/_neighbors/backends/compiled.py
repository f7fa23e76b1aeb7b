"""A tree of bounding boxes, compiled by Numba, which is imported only once searches have grown to repay that."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from polars_imb._neighbors.coordinates import References
from polars_imb._neighbors.distance import Distance
from polars_imb._neighbors.rows import NO_ROW
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, Mask, grouping, spans
from polars_imb._utils.compiling import SlowerWork, can_run
from polars_imb._utils.threads import even_spans, in_parallel, thread_count

if TYPE_CHECKING:
    from polars_imb._neighbors.backends._box_search import Search

_EPSILON = 2.0**-23
_TINY = 1e-18  # its square is still a normal float32
_SPARE_SLOTS = 5  # for ties, before a query has to be asked again
_OVERFLOW_PER_SLOT = 8  # points that find no slot, before a query is given up and asked again with more
_LEAST_OVERFLOW = 32
_TIE = 1e-13  # distances that are relatively nearer than this tie in every backend
_TIE_SAMPLE = 24  # of the points that crowd a query, beyond its k
_DECLINED_NANOSECONDS = 20_000  # for a query that is tried here, and then left to another backend
_PILOT_QUERIES = 24
_TRIAL_POINTS = 4
_FEWEST_BATCH_ROWS = 64
_BATCH_NANOSECONDS = 2 * 10**7
_MOST_POINTS = 2**31 - 1
_MOST_LEVELS = 2**24  # that a float32 can number

_first_trial = threading.Lock()
_other_work = SlowerWork("polars_imb._neighbors.backends._box_search")


class _Tree:
    """A built tree, with the allowances that make its float32 distances into bounds on the real ones."""

    def __init__(self, references: References) -> None:
        from polars_imb._neighbors.backends import _box_search, _box_tree

        self._kernels, self._distance, self._numeric = (
            _box_search,
            references.distance,
            len(references.distance.weights),
        )
        self._encoding = _box_tree.fit_encoding(references.distance, _plain(references.points))
        self._encode = partial(_box_tree.encode, encoding=self._encoding)
        self.boxes = _box_tree.build(self._encode(_plain(references.points)), self._numeric)
        self._largest = _box_tree.LARGEST / 2
        extent = max(-self.boxes.low[-1].min(), self.boxes.high[-1].max())
        self._usable = extent < self._largest and self._encoding.levels.max(initial=0) < _MOST_LEVELS - 1
        self._growth = 1 + _EPSILON * (references.points.shape[1] + 8)

    def order(self, queries: Floats) -> Ints:
        homes = partial(self._kernels.home_leaves, self.boxes)
        parts = even_spans(len(queries), tuning.QUERY_ROWS // 4 + 1)
        leaves = np.concatenate(in_parallel(lambda span: homes(self._encode(_plain(queries[span]))), parts, "indexing"))
        return grouping(leaves, len(self.boxes.leaves))

    def search(
        self, queries: Floats, k: int, slots: int, radius: Floats | None = None, *, any_will_do: bool = False
    ) -> tuple[Search, int]:
        """The k nearest within the radius or, if any will do, k that are certainly within it; and the work done."""
        coordinates, count = self._encode(_plain(queries)), len(queries)
        norm = np.einsum("ij->i", np.abs(coordinates[:, : self._numeric]))
        slack = np.where(self._usable & (norm < self._largest), 2 * _EPSILON * norm + _TINY, np.inf)
        length = np.full(count, np.inf) if radius is None else self._distance.length(radius)
        limit = self._raised((length + np.where(np.isinf(length), 0, slack)) * self._growth)
        enough = self._raised(self._shortened(length, slack)) if any_will_do else np.zeros(count, np.float32)
        unfilled = np.full((count, slots), np.nan, np.float32)
        found = unfilled, np.empty((count, slots), np.int32), np.zeros(count, np.int32)
        overflow = np.full(count, _LEAST_OVERFLOW + _OVERFLOW_PER_SLOT * slots)
        bounds = slack.astype(np.float32), self._growth, k, limit, enough
        search = self._kernels.Search(coordinates, *bounds, *found, overflow)
        return search, self._kernels.walk(self.boxes, search, float(self._distance.power))

    def pairs(self, search: Search) -> tuple[Ints, Ints, Ints]:
        return self._kernels.found_pairs(search)

    def lower_bounds(self, queries: Floats) -> Floats:
        """A distance from each query within which there is no point."""
        search, _ = self.search(queries, 1, 1)
        length = self._shortened(self._distance.length(search.distance[:, 0].astype(np.float64)), search.slack)
        length[search.overflow < 0] = 0
        return length**2 if self._distance.power == 2 else length

    def _shortened(self, length: Floats, slack: Floats) -> Floats:
        shortened: Floats = np.maximum(length / self._growth - slack, 0)
        return shortened

    def _raised(self, length: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return (length**2 if self._distance.power == 2 else length).astype(np.float32)


class CompiledSearch:
    uses_blas = False

    def __init__(self, references: References) -> None:
        self._references = references
        self._query_costs: dict[int, float] = {}

    @property
    def turn(self) -> int:
        """Last while the kernels are not loaded, as only the least of the other costs says whether they would pay."""
        return 2 if _other_work.is_loaded else 4

    def cost(self, queries: Floats, k: int, *, to_beat: float, rivals: float | None) -> float:
        size, columns = map(int, self._references.points.shape)
        build = 0 if self._references.has(_Tree) else tuning.KERNEL_BUILD_NANOSECONDS + size * (50 + 6 * columns)
        # Only a built tree can say how well it prunes. The wider the data, the more there must be to gain from one.
        at_stake = (1 + (columns / 16) ** 2) * build + 300 * len(queries)
        hopeless = at_stake >= to_beat or columns > tuning.KERNEL_COLUMNS or size > _MOST_POINTS
        if hopeless or not _other_work.worth_importing_numba(to_beat) or not self._can_run():
            return math.inf
        share = 1 if rivals is None else min(1, 0.1 + 5 * rivals)
        return build + len(queries) * share * self._query_cost(queries, k)

    def prepare(self, queries: Floats, k: int) -> tuple[Ints | None, int]:
        tree = self._references.built(_Tree)
        order = tree.order(queries) if len(queries) > tuning.ORDERED_QUERY_ROWS else None
        batch_rows = min(
            int(_BATCH_NANOSECONDS / self._query_cost(queries, k)), 8192, len(queries) // thread_count() + 512
        )
        return order, max(_FEWEST_BATCH_ROWS, batch_rows)

    def candidates(self, queries: Floats, k: int, radius: Floats | None) -> Iterator[tuple[Ints, Ints | None]]:
        tree, slots = self._references.built(_Tree), k + _SPARE_SLOTS
        query, point, crowded = tree.pairs(tree.search(queries, k, slots, radius)[0])
        yield query, point
        while len(crowded):  # with ties, which need more slots
            slots, still_crowded = min(4 * slots, len(self._references.points) + 1), []
            for span in spans(len(crowded), max(1, tuning.TREE_HITS // slots)):
                asked = crowded[span]
                search, _ = tree.search(queries[asked], k, slots, None if radius is None else radius[asked])
                query, point, more = tree.pairs(search)
                yield asked[query], point
                false_ties = self._has_false_ties(queries[asked[more]], search.point[more], k)
                yield asked[more[false_ties]], None
                still_crowded.append(asked[more[~false_ties]])
            crowded = np.concatenate(still_crowded)

    def witnesses(self, queries: Floats, k: int, others: References) -> Ints | None:
        if len(others.points) > tuning.KERNEL_RIVAL_SHARE * len(self._references.points):
            return None
        tree, rivals = self._references.built(_Tree), others.built(_Tree)
        found, (order, batch_rows) = np.empty((len(queries), k), np.int32), self.prepare(queries, k)

        def search_batch(span: slice) -> None:
            batch = np.arange(span.start, span.stop) if order is None else order[span]
            points = queries.take(batch, axis=0)
            search, _ = tree.search(points, k, k, rivals.lower_bounds(points), any_will_do=True)
            search.point[(search.limit >= 0) | (search.overflow < 0)] = NO_ROW
            found[batch] = search.point

        in_parallel(search_batch, even_spans(len(queries), min(4 * batch_rows, 8192)), "prefiltering")
        return found

    def _can_run(self) -> bool:
        with _first_trial:
            return _kernels_run(self._references.distance.power)

    def _query_cost(self, queries: Floats, k: int) -> float:
        """From the leaves that a few queries visit."""
        if k not in self._query_costs:
            sample = queries[:: len(queries) // _PILOT_QUERIES + 1]
            tree = self._references.built(_Tree)
            search, work = tree.search(sample, k, 4 * (k + _SPARE_SLOTS))
            crowded = tree.pairs(search)[2]
            declined = np.count_nonzero(self._has_false_ties(sample[crowded], search.point[crowded], k))
            cost = 200 + 100 * k + work / len(sample) * (10 + 2.5 * self._references.points.shape[1])
            self._query_costs[k] = cost + declined / len(sample) * _DECLINED_NANOSECONDS
        return self._query_costs[k]

    def _has_false_ties(self, queries: Floats, found: Ints, k: int) -> Mask:
        """
        Mark the queries for which most of the points that tie in float32 are really farther than the k-th.

        That happens where a column's small differences are far from its centre, as with times beside a code of 0.
        """
        distance, points = self._references.distance, self._references.points
        sample = found[:, :: found.shape[1] // (2 * k + _TIE_SAMPLE) + 1]
        exact = np.sort(distance.between(queries[:, None], points[sample]), axis=1)
        middle = (k + exact.shape[1]) // 2
        return np.asarray(exact[:, middle] > exact[:, k - 1] * (1 + _TIE))


@cache
def _kernels_run(power: float) -> bool:
    """Load or compile them, on a few points."""

    def trial() -> None:
        points = np.arange(2.0 * _TRIAL_POINTS).reshape(-1, 2)
        _Tree(References(Distance(np.ones(2), power), points)).search(points, 1, 2)

    return can_run(trial, "the search")


def _plain(points: Floats) -> Floats:
    """Numba compiles anew for any other layout."""
    return np.require(points, np.float64, ["C", "W"])
