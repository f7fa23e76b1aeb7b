"""The feature pipeline for a sparse matrix, which leaves its zeros where they are."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import diags_array, hstack

from polars_imb._features.column_roles import FeatureOptions
from polars_imb._features.encoder import LARGEST_VALUE
from polars_imb._features.moments import Moments
from polars_imb._features.space import minkowski, scale_factors
from polars_imb._neighbors.distance import Distance
from polars_imb._utils.arrays import Mask, sums
from polars_imb._utils.errors import ImbalanceError


def sparse_flags(matrix: Any) -> Mask:
    """Mark the columns of only 0 and 1."""
    flags = np.ones(matrix.shape[1], bool)
    flags[matrix.indices[(matrix.data != 0) & (matrix.data != 1)]] = False
    return flags


def _without_empty_columns(matrix: Any) -> Any:
    """The same distances in float64. Much of the work is for each column, and most may be empty."""
    filled = np.zeros(matrix.shape[1], bool)
    filled[matrix.indices], filled[:1] = True, True
    places = np.cumsum(filled, dtype=matrix.indices.dtype) - 1
    parts = matrix.data.astype(np.float64, copy=False), places.take(matrix.indices), matrix.indptr
    return type(matrix)(parts, (matrix.shape[0], int(places[-1]) + 1))


def _moments(matrix: Any) -> Moments:
    (rows, width), values, columns = matrix.shape, matrix.data, matrix.indices.astype(np.intp)
    stored, total = np.bincount(columns, minlength=width), sums(columns, values, width)
    mean = total / rows
    squares = sums(columns, np.square(values - mean[columns]), width) + (rows - stored) * np.square(mean)
    low, high = np.where(stored < rows, 0, np.inf), np.where(stored < rows, 0, -np.inf)
    np.minimum.at(low, columns, values)
    np.maximum.at(high, columns, values)
    return Moments(rows, np.full(width, rows), total, squares, low, high, np.zeros(width, bool))


def sparse_points(matrix: Any, options: FeatureOptions) -> tuple[Any, Distance]:
    """The matrix that is searched, and the distance between its rows."""
    points = _without_empty_columns(matrix)
    ones = np.ones(points.shape[1])
    if not max(-points.data.min(initial=0), points.data.max(initial=0)) <= LARGEST_VALUE:
        raise ImbalanceError(f"a sparse X must have values within ±{LARGEST_VALUE:g}, and no NaN; replace the others")
    if options.metric == "euclidean":
        factors = ones if options.scale is None else scale_factors(options.scale, _moments(points), ones)
        return points, minkowski(options, factors)
    if options.metric != "cosine" or options.scale is not None:
        raise ImbalanceError(
            'a sparse X takes metric="euclidean", or metric="cosine" with scale=None; the others need dense data'
        )
    lengths = np.sqrt(points.power(2) @ ones)
    points = diags_array(1 / np.where(lengths > 0, lengths, 1)) @ points
    # A zero vector is at right angles to all others, in a direction of its own.
    points = hstack([points, diags_array(np.where(lengths > 0, 0.0, 1.0))], format="csr")
    points.sum_duplicates()
    return points, Distance(np.ones(points.shape[1]), squared=True)
