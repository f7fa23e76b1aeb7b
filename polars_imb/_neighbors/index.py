"""One searchable set of rows, and the choice of backend for it."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from polars_imb._arrays import Floats, Ints, spans
from polars_imb._neighbors.duplicates import Sites
from polars_imb._neighbors.exhaustive import CELLS, Exhaustive
from polars_imb._neighbors.metric import Embedding, Metric
from polars_imb._neighbors.products import Products
from polars_imb._neighbors.rows import Hits, Rows
from polars_imb._neighbors.tree import Tree
from polars_imb._threads import in_parallel

Backend = Exhaustive | Products | Tree


class Index:
    """Rows in ascending position, ready to be searched. Structures are built when first needed."""

    def __init__(self, metric: Metric, rows: Rows) -> None:
        self.metric, self.rows = metric, rows
        self.sites = Sites.find(metric, rows.points) if len(rows) > 64 else None
        self.points = rows.points if self.sites is None else rows.points[self.sites.first]

    @cached_property
    def embedding(self) -> Embedding:
        return Embedding(self.metric, self.points)

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.embedding, self.points)

    @cached_property
    def products(self) -> Products:
        return Products(self.embedding, self.points)

    def backend(self, queries: Floats, k: int, *, share: float = 1) -> Backend:
        """The quickest backend, if products would have to score this share of all pairs."""
        if len(queries) * self.points.size <= CELLS:
            return Exhaustive(self.metric, self.points)
        if self.metric.power != 2:
            return Exhaustive(self.metric, self.points) if self.embedding.wide else self.tree
        # Costs in nanoseconds, as measured on one machine. A poor guess loses time, never exactness.
        width = self.embedding.width
        scan = share * len(self.points) * (0.1 + 0.015 * width) + 100 * k
        build = 0 if "tree" in vars(self) else len(self.points) * (100 + 10 * width)
        if self.embedding.wide or width > 64 or len(queries) * scan < 3 * build:
            return self.products
        return self.tree if self.tree.seconds_per_query(queries, k) * 1e9 < scan else self.products

    def search(self, queries: Floats, k: int, *, ties: bool) -> Hits:
        """
        The k nearest rows to each point, by distance and then position.

        With `ties`, every point as near as the k-th is reported too: by all its rows if it is
        the query's own point, and otherwise by its first k.
        """
        backend = self.backend(queries, k)

        def batch(span: slice) -> Hits:
            part, kept = queries[span], list[Hits]()
            for query, site in backend.nominate(part, min(k, len(self.points))):
                hits = self._measure(part, query, site, k, ties=ties)
                kept = [Hits.concat([*kept, hits]).best(k, ties=ties)]
            return kept[0]._replace(query=kept[0].query + span.start)

        if len(queries) <= backend.batch and isinstance(backend, Exhaustive):
            return batch(slice(0, len(queries)))
        return Hits.concat(in_parallel(batch, spans(len(queries), backend.batch), "searching"))

    def _measure(self, queries: Floats, query: Ints, site: Ints, k: int, *, ties: bool) -> Hits:
        """Exact distances for nominated pairs, with each site standing for its rows again."""
        distance = np.empty(len(query))
        for span in spans(len(query), max(1, CELLS // queries.shape[1])):
            pair = queries.take(query[span], axis=0), self.points.take(site[span], axis=0)
            distance[span] = self.metric.between(*pair)
        row = site
        if self.sites is not None:
            size = self.sites.size[site]
            counts = np.where(ties & (distance == 0), size, np.minimum(size, k))
            row, query, distance = (self.sites.rows(site, counts), query.repeat(counts), distance.repeat(counts))
        return Hits(query, self.rows.position[row], self.rows.label[row], distance)
