"""One searchable set of rows."""

from __future__ import annotations

import math
from typing import TypeVar

import numpy as np

from polars_imb._neighbors import backends
from polars_imb._neighbors.coordinates import References
from polars_imb._neighbors.distance import Distance
from polars_imb._neighbors.pairs import Pairs
from polars_imb._neighbors.rows import NO_ROW, Neighbors, Rows
from polars_imb._neighbors.unique_points import UniquePoints
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, spans
from polars_imb._utils.threads import built_once, even_spans, in_parallel


class Index:
    """Rows in ascending position. Structures are built when first needed, and are not pickled."""

    def __init__(self, distance: Distance, rows: Rows) -> None:
        self.distance, self.rows = distance, rows

    def __reduce__(self) -> tuple[type, tuple[Distance, Rows]]:
        return Index, (self.distance, self.rows)

    @built_once
    def unique(self) -> UniquePoints | None:
        return UniquePoints.find(self.distance, self.rows.points, self.rows.code)

    @built_once
    def references(self) -> References:
        points = self.rows.points if self.unique is None else self.rows.points.take(self.unique.first, axis=0)
        return References(self.distance, points)

    @built_once
    def _backends(self) -> list[backends.Backend]:
        return [make(self.references) for make in backends.BACKENDS]

    def backend(
        self, queries: Floats, k: int, *, rivals: float | None = None, but: backends.Backend | None = None
    ) -> backends.Backend:
        """The backend of least estimated cost."""
        usable = [backend for backend in self._backends if backend is not but]
        usable.sort(key=lambda backend: backend.turn)
        best, least = usable[0], math.inf
        for backend in usable:
            cost = backend.cost(queries, k, to_beat=least, rivals=rivals)
            if cost < least:
                best, least = backend, cost
        return best

    def kneighbors(self, points: Floats, k: int, prefer: Ints | None = None, radius: Floats | None = None) -> Neighbors:
        """
        The k nearest rows to each of one or more points, by their places in this index; all, if there are fewer.

        Of equally distant rows the earlier wins, unless `prefer` gives each point a class that comes first.
        Rows beyond a point's `radius` may be left out.
        """
        k = min(k, len(self.rows))
        if len(points) * len(self.rows) <= tuning.SORT_PAIRS:
            return self._by_sorting(points, k, prefer)
        unique = None
        if radius is None:
            are_indexed = points is self.rows.points and (prefer is None or prefer is self.rows.code)
            unique = self.unique if are_indexed else UniquePoints.find(self.distance, points, prefer)
        if unique is None:
            return self._search(points, k, prefer, radius)
        found = self._search(points.take(unique.first, axis=0), k, _at(prefer, unique.first), None)
        return found.of(unique.point_of_row())

    def own_neighbors(
        self, rows: Rows, k: int, *, own_class_first: bool = False, radius: Floats | None = None
    ) -> Neighbors:
        """The k nearest other rows to some of the index's own, by their positions."""
        found = self.kneighbors(rows.points, k + 1, rows.code if own_class_first else None, radius)
        return found._replace(row=self.rows.position[found.row]).without(rows.position)

    def witnesses(self, places: Ints, k: int, others: Index) -> Ints | None:
        """
        For some of the index's rows, any k more that are nearer than all `others`; or a line that ends in `NO_ROW`.

        None if a search would be as quick.
        """
        # Witnesses pay unless duplicates have shrunk the search already.
        if len(self.references.points) <= max(tuning.PREFILTER_ROWS, len(self.rows) // 2, k):
            return None
        points = self.rows.points.take(places, axis=0)
        backend = self.backend(points, k + 1, rivals=len(others.rows) / len(self.rows))
        found = backend.witnesses(points, k + 1, others.references)
        if found is None:
            return None
        if self.unique is not None:
            found = np.where(found == NO_ROW, NO_ROW, self.unique.first[found])
        return np.where(found[:, 1:] == places[:, None], found[:, :1], found[:, 1:])

    def _by_sorting(self, points: Floats, k: int, prefer: Ints | None) -> Neighbors:
        table = self.distance.between(points[:, None], self.rows.points)
        row = np.lexsort([table] if prefer is None else [self.rows.code != prefer[:, None], table])[:, :k]
        return Neighbors(row, self.rows.code[row], table[np.arange(len(row))[:, None], row])

    def _search(
        self, points: Floats, k: int, prefer: Ints | None, radius: Floats | None, but: backends.Backend | None = None
    ) -> Neighbors:
        backend, found = self.backend(points, k, but=but), Neighbors.empty(len(points), k, self.rows.code.dtype)
        order, batch_rows = backend.prepare(points, k)
        declined = np.zeros(len(points), bool)

        def search_batch(span: slice) -> None:
            batch = np.arange(span.start, span.stop) if order is None else order[span]
            queries, best = points[span] if order is None else points.take(batch, axis=0), None
            for query, point in backend.candidates(queries, min(k, len(self.references.points)), _at(radius, batch)):
                if point is None:
                    declined[batch[query]] = True
                    continue
                pairs = self._measure(queries, query, point, k, _at(prefer, batch))
                best, slot = (pairs if best is None else best.joined(pairs)).nearest(k)
            if best is not None:
                cells, row = batch[best.query] * k + slot, best.row
                for column, values in zip(found, (row, self.rows.code.take(row), best.distance), strict=True):
                    column.reshape(-1)[cells] = values

        in_parallel(search_batch, even_spans(len(points), batch_rows), "searching", blas=backend.uses_blas)
        if len(left := np.flatnonzero(declined)):
            found.put(left, self._search(points[left], k, _at(prefer, left), _at(radius, left), but=backend))
        return found

    def _measure(self, queries: Floats, query: Ints, point: Ints, k: int, prefer: Ints | None) -> Pairs:
        """Exact distances for proposed pairs, with each unique point standing for its rows again."""
        distance = np.empty(len(query))
        for span in spans(len(query), max(1, tuning.DISTANCE_CELLS // queries.shape[1])):
            ends = queries.take(query[span], axis=0), self.references.points.take(point[span], axis=0)
            distance[span] = self.distance.between(*ends)
        row = point
        if self.unique is not None:
            counts = np.minimum(self.unique.size[point], k)
            row, query, distance = self.unique.rows(point, counts), query.repeat(counts), distance.repeat(counts)
        return Pairs.of(query, row, distance, None if prefer is None else self.rows.code[row] == prefer[query])


T = TypeVar("T", Ints, Floats)


def _at(values: T | None, which: Ints) -> T | None:
    return None if values is None else values[which]
