"""Exact Euclidean search among the rows of a sparse matrix. A point is just the number of its row there."""

from __future__ import annotations

from typing import Any

import numpy as np

from polars_imb._neighbors.distance import Distance
from polars_imb._neighbors.index import Index
from polars_imb._neighbors.pairs import Pairs
from polars_imb._neighbors.rows import Neighbors, Rows
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, spans
from polars_imb._utils.threads import built_once, even_spans, in_parallel

_ROUNDING = 2.0**-50  # of a sum of squares, for each of its terms


class SparseIndex(Index):
    """As with dense points, products only propose pairs, and differences decide."""

    def __init__(self, distance: Distance, rows: Rows, matrix: Any) -> None:
        super().__init__(distance, rows)
        self._matrix = matrix

    def kneighbors(self, points: Floats, k: int, prefer: Ints | None = None, radius: Floats | None = None) -> Neighbors:
        k = min(k, len(self.rows))
        found, queries = Neighbors.empty(len(points), k, self.rows.code.dtype), self._at(points)

        def search(span: slice) -> None:
            query, row, distance = self._near_pairs(queries[span], k)
            preferred = None if prefer is None else self.rows.code[row] == prefer[span][query]
            best = Pairs.of(query, row, distance, preferred).nearest(k)[0]
            found.put(
                span, Neighbors._make(own.reshape(-1, k) for own in (best.row, self.rows.code[best.row], best.distance))
            )

        in_parallel(search, even_spans(len(points), max(1, tuning.SPARSE_SCORE_CELLS // len(self.rows))), "searching")
        return found

    def witnesses(self, places: Ints, k: int, others: Index) -> None:
        return None

    def _at(self, points: Floats) -> Any:
        return self._matrix[points[:, 0].astype(np.int64)]

    @built_once
    def _references(self) -> tuple[Any, Any, Floats]:
        """The rows, their weighted columns, and their squared lengths."""
        rows = self._at(self.rows.points)
        weighted = rows.copy()
        weighted.data *= -2 * self.distance.weights[rows.indices]
        return rows, weighted.T.tocsr(), self._squares(rows)

    def _squares(self, rows: Any) -> Floats:
        return np.asarray(rows.power(2) @ self.distance.weights)

    def _near_pairs(self, queries: Any, k: int) -> tuple[Ints, Ints, Floats]:
        rows, columns, lengths = self._references
        own, products = self._squares(queries), (queries @ columns).toarray()
        terms = np.diff(queries.indptr).max() + np.diff(rows.indptr).max() + 4
        # The query's own length is the same for all rows, and is left out. `error` is a share of both lengths.
        error = terms * _ROUNDING
        scores = products + lengths * (1 + error)
        nearest = scores.min(axis=1) if k == 1 else np.partition(scores, k - 1, axis=1)[:, k - 1]
        scores -= 2 * error * lengths
        query, row = np.divmod(np.flatnonzero(scores <= (nearest + 2 * error * own)[:, None]), len(lengths))
        # Most ties are between rows that share no column, whose distance is known already.
        distance = own[query] + lengths[row]
        sharing = np.flatnonzero(products[query, row])
        for span in spans(len(sharing), max(1, tuning.SPARSE_SCORE_CELLS // terms)):
            pairs = sharing[span]
            distance[pairs] = self._squares(queries[query[pairs]] - rows[row[pairs]])
        return query, row, distance
