"""The feature pipeline for a sparse matrix, which leaves its zeros where they are."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import diags_array, hstack

from polars_imb._features.column_roles import FeatureOptions
from polars_imb._features.encoder import LARGEST_VALUE
from polars_imb._features.moments import Moments
from polars_imb._features.space import minkowski, scale_factors
from polars_imb._neighbors.distance import Distance
from polars_imb._utils.arrays import Floats, Ints, Mask, starts
from polars_imb._utils.errors import ImbalanceError


class SparsePoints(NamedTuple):
    """The matrix that is searched, whose rows may be unsorted; their distance; and the columns of only 0 and 1."""

    matrix: Any
    distance: Distance
    flags: Mask


def sparse_points(matrix: Any, options: FeatureOptions) -> SparsePoints:
    filled = np.zeros(matrix.shape[1], bool)
    filled[matrix.indices] = True
    points = _of_columns(matrix, filled)
    columns = points.tocsc()
    columns.sum_duplicates()
    values = columns.data
    if not max(-values.min(initial=0), values.max(initial=0)) <= LARGEST_VALUE:
        raise ImbalanceError(f"a sparse X must have values within ±{LARGEST_VALUE:g}, and no NaN; replace the others")
    moments, flags = _moments(values, np.diff(columns.indptr), matrix.shape[0]), np.ones(len(filled), bool)
    flags[filled], ones = moments.binary, np.ones(len(moments.count))
    if options.metric == "euclidean":
        return SparsePoints(points, minkowski(options, scale_factors(options.scale, moments, ones)), flags)
    if options.metric != "cosine" or options.scale is not None:
        raise ImbalanceError(
            'a sparse X takes metric="euclidean", or metric="cosine" with scale=None; the others need dense data'
        )
    points = points.copy()
    lengths = np.sqrt(points.power(2) @ ones)
    points = diags_array(1 / np.where(lengths > 0, lengths, 1)) @ points
    # A zero vector is at right angles to all others, in a direction of its own.
    points = hstack([points, diags_array(np.where(lengths > 0, 0.0, 1.0))], format="csr")
    return SparsePoints(points, Distance(np.ones(points.shape[1]), squared=True), flags)


def _of_columns(matrix: Any, kept: Mask) -> Any:
    """The same distances in float64. Much of the work is for each column, and most may be empty."""
    indices = matrix.indices if kept.all() else (np.cumsum(kept, dtype=matrix.indices.dtype) - 1).take(matrix.indices)
    parts = matrix.data.astype(np.float64, copy=False), indices, matrix.indptr
    return type(matrix)(parts, (matrix.shape[0], np.count_nonzero(kept)))


def _moments(values: Floats, stored: Ints, rows: int) -> Moments:
    """For columns whose values lie end to end, each with one or more of them `stored`."""
    firsts, has_zeros = starts(stored), stored < rows
    total: Floats = np.add.reduceat(values, firsts)
    mean = total / rows
    squares: Floats = np.add.reduceat(np.square(values - mean.repeat(stored)), firsts)
    squares += (rows - stored) * np.square(mean)
    low = np.minimum(np.minimum.reduceat(values, firsts), np.where(has_zeros, 0, np.inf))
    high = np.maximum(np.maximum.reduceat(values, firsts), np.where(has_zeros, 0, -np.inf))
    binary = np.logical_and.reduceat((values == 0) | (values == 1), firsts)
    return Moments(rows, np.full(len(stored), rows), total, squares, low, high, binary)
