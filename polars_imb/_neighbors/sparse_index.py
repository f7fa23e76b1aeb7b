"""Exact Euclidean search among the rows of a sparse matrix. A point is just the number of its row there."""

from __future__ import annotations

from typing import Any

import numpy as np

from polars_imb._neighbors.distance import Distance
from polars_imb._neighbors.index import Index
from polars_imb._neighbors.pairs import Pairs
from polars_imb._neighbors.rows import Neighbors, Rows
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, Mask, spans, starts
from polars_imb._utils.threads import built_once, even_spans, in_parallel

_ROUNDING = 2.0**-50  # of a sum of squares, for each of its terms


def sorted_rows(matrix: Any, rows: Ints) -> Any:
    """A copy of some rows with each column stored once, in order, so that equal rows give equal sums."""
    taken = matrix[rows]
    taken.sum_duplicates()
    return taken


class _Products:
    """-2 a·b for some rows b. Columns that many of them fill are multiplied as dense ones, which is far quicker."""

    def __init__(self, rows: Any, weights: Floats) -> None:
        filled = np.bincount(rows.indices, minlength=rows.shape[1])
        common = filled > tuning.DENSE_COLUMN_SHARE * rows.shape[0]
        self._common = np.flatnonzero(common)
        self._dense = rows[:, self._common].toarray().T * (-2 * weights[self._common, None])
        rest = rows.copy()
        rest.data *= np.where(common, 0, -2 * weights)[rows.indices]
        rest.eliminate_zeros()
        self._sparse = rest.T.tocsr()

    def __call__(self, queries: Any) -> Floats:
        products: Floats = (queries @ self._sparse).toarray()
        if len(self._common):
            products += queries[:, self._common].toarray() @ self._dense
        return products


class SparseIndex(Index):
    """As with dense points, differences decide wherever products are too near to tell."""

    def __init__(self, distance: Distance, rows: Rows, matrix: Any) -> None:
        super().__init__(distance, rows)
        self._matrix = matrix

    def kneighbors(self, points: Floats, k: int, prefer: Ints | None = None, radius: Floats | None = None) -> Neighbors:
        k = min(k, len(self.rows))
        found = Neighbors.empty(len(points), k, self.rows.code.dtype)

        def search(span: slice) -> None:
            query, row, distance = self._near_pairs(self._at(points[span]), k)
            preferred = None if prefer is None else self.rows.code[row] == prefer[span][query]
            best = Pairs.of(query, row, distance, preferred).nearest(k)[0]
            columns = best.row, self.rows.code[best.row], best.distance
            found.put(span, Neighbors._make(column.reshape(-1, k) for column in columns))

        batches = even_spans(len(points), max(1, tuning.SPARSE_SCORE_CELLS // len(self.rows)))
        in_parallel(search, batches, "searching", blas=True)
        return found

    def witnesses(self, places: Ints, k: int, others: Index) -> None:
        return None

    def _at(self, points: Floats) -> Any:
        return sorted_rows(self._matrix, points[:, 0].astype(np.int64))

    def _squares(self, rows: Any) -> Floats:
        return np.asarray(rows.power(2) @ self.distance.weights)

    @built_once
    def _references(self) -> tuple[Any, _Products, Floats]:
        """The rows, their products and their squared lengths."""
        is_whole = len(self.rows) == self._matrix.shape[0] and self._matrix.has_canonical_format
        rows = self._matrix if is_whole else self._at(self.rows.points)
        return rows, _Products(rows, self.distance.weights), self._squares(rows)

    @built_once
    def _shorter(self) -> Ints:
        """For each row, how many of its class are shorter, or as short and earlier."""
        order, ranks = np.lexsort([self._references[2], self.rows.code]), np.empty(len(self.rows), np.int64)
        ranks[order] = np.arange(len(order)) - starts(np.bincount(self.rows.code))[self.rows.code[order]]
        return ranks

    def _near_pairs(self, queries: Any, k: int) -> tuple[Ints, Ints, Floats]:
        rows, multiply, lengths = self._references
        query_lengths, products = self._squares(queries), multiply(queries)
        terms = int(np.diff(queries.indptr).max() + np.diff(rows.indptr).max()) + 4
        # A query's own length is the same for all rows, and is left out. `error` is a share of both lengths.
        error = terms * _ROUNDING
        scores = products + lengths * (1 + error)
        highest = scores.min(axis=1) if k == 1 else np.partition(scores, k - 1, axis=1)[:, k - 1]
        scores -= 2 * error * lengths
        near = scores <= (highest + 2 * error * query_lengths)[:, None]
        if np.count_nonzero(near) > 2 * k * len(query_lengths):
            # Rows at right angles to a query may all tie, as in TF-IDF. Of those, only the shortest can be nearest.
            oblique = products != 0
            near &= oblique | (self._shorter < k + np.count_nonzero(oblique, axis=1)[:, None])
        query, row = np.divmod(np.flatnonzero(near), len(lengths))
        both, product = query_lengths[query] + lengths[row], products[query, row]
        distance = both + product
        doubtful = np.flatnonzero(_too_near(query, distance, error * both) & (product != 0))
        for span in spans(len(doubtful), max(1, tuning.SPARSE_SCORE_CELLS // terms)):
            pairs = doubtful[span]
            distance[pairs] = self._squares(queries[query[pairs]] - rows[row[pairs]])
        return query, row, distance


def _too_near(query: Ints, distance: Floats, error: Floats) -> Mask:
    """Mark the pairs whose order among those of their query is in doubt."""
    order, largest = np.lexsort([distance, query]), np.zeros(query[-1] + 1)
    np.maximum.at(largest, query, error)
    close = (np.diff(distance[order]) <= 2 * largest[query[1:]]) & (query[1:] == query[:-1])
    marked = np.empty(len(query), bool)
    marked[order] = np.append(close, False) | np.append(False, close)
    return marked
