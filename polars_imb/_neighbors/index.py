"""One searchable set of rows, and the choice of backend for it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

from polars_imb._neighbors.backends.exhaustive import ExhaustiveSearch
from polars_imb._neighbors.backends.gemm import GemmSearch
from polars_imb._neighbors.backends.kdtree import KDTreeSearch
from polars_imb._neighbors.distance import Distance, SearchCoordinates
from polars_imb._neighbors.rows import Hits, Rows, tie_ranks
from polars_imb._neighbors.unique_points import UniquePoints
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, spans
from polars_imb._utils.threads import even_spans, in_parallel

Backend = ExhaustiveSearch | GemmSearch | KDTreeSearch


T = TypeVar("T")


class _Once(Generic[T]):
    """`cached_property` without its lock, which before Python 3.12 lets only one index be built at a time."""

    def __init__(self, build: Callable[[Any], T]) -> None:
        self._build = build

    def __get__(self, index: object, _: type) -> T:
        value = vars(index)[self._build.__name__] = self._build(index)
        return value


class Index:
    """Rows in ascending position, ready to be searched. Structures are built when first needed."""

    def __init__(self, metric: Distance, rows: Rows) -> None:
        self.metric, self.rows = metric, rows

    @_Once
    def sites(self) -> UniquePoints | None:
        return UniquePoints.find(self.metric, self.rows.points, self.rows.label)

    @_Once
    def points(self) -> Floats:
        return self.rows.points if self.sites is None else self.rows.points[self.sites.first]

    @_Once
    def embedding(self) -> SearchCoordinates:
        return SearchCoordinates(self.metric, self.points)

    @_Once
    def tree(self) -> KDTreeSearch:
        return KDTreeSearch(self.embedding, self.points)

    @_Once
    def products(self) -> GemmSearch:
        return GemmSearch(self.embedding, self.points)

    def backend(self, queries: Floats, k: int, *, share: float = 1) -> Backend:
        """The quickest backend, if products would have to score this share of all pairs."""
        size = len(self.points)
        if len(queries) * self.points.size <= tuning.DISTANCE_CELLS or (self.metric.power != 2 and self.embedding.wide):
            return ExhaustiveSearch(self.metric, self.points)
        if self.metric.power != 2:
            self.tree.pace(queries, k)
            return self.tree
        # Costs in nanoseconds, as measured on one machine. A poor guess loses time, never exactness.
        width, built = self.embedding.width, "tree" in vars(self)
        scan = share * size * (0.2 + 0.012 * width) + 100 * k
        build = 0 if built else tuning.TREE_BUILD_NANOSECONDS + size * (100 + 10 * width)
        if self.embedding.wide or width > 64 or len(queries) * scan < 2 * build:
            return self.products
        if not built and size > tuning.PILOT_TREE_ROWS:
            pilot = KDTreeSearch(
                self.embedding, self.points[:: size // 1024 + 1]
            )  # a small tree is quicker than the full one
            if 1.5 * pilot.pace(queries, k, limit=scan) > scan:
                return self.products
        return self.tree if self.tree.pace(queries, k, limit=scan) < scan else self.products

    def search(self, backend: Backend, queries: Floats, k: int, prefer: Ints | None) -> Hits:
        """The k nearest rows to each point: by distance, then the class that it prefers if any, then position."""

        def batch(span: slice) -> Hits:
            part, kept = queries[span], list[Hits]()
            for query, site in backend.candidates(part, min(k, len(self.points))):
                hits = self._measure(part, query, site, k, None if prefer is None else prefer[span])
                kept = [Hits.concat([*kept, hits]).best(k)]
            return kept[0]._replace(query=kept[0].query + span.start)

        if len(queries) <= backend.batch and isinstance(backend, ExhaustiveSearch):
            return batch(slice(0, len(queries)))
        return Hits.concat(in_parallel(batch, even_spans(len(queries), backend.batch), "searching"))

    def _measure(self, queries: Floats, query: Ints, site: Ints, k: int, prefer: Ints | None) -> Hits:
        """Exact distances for nominated pairs, with each site standing for its rows again."""
        distance = np.empty(len(query))
        for span in spans(len(query), max(1, tuning.DISTANCE_CELLS // queries.shape[1])):
            pair = queries.take(query[span], axis=0), self.points.take(site[span], axis=0)
            distance[span] = self.metric.between(*pair)
        row = site
        if self.sites is not None:
            counts = np.minimum(self.sites.size[site], k)
            row, query, distance = self.sites.rows(site, counts), query.repeat(counts), distance.repeat(counts)
        position, label = self.rows.position[row], self.rows.label[row]
        return Hits(
            query, position, label, distance, tie_ranks(position, label, None if prefer is None else prefer[query])
        )
