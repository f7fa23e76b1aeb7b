"""The feature pipeline for a sparse matrix, which leaves its zeros where they are."""

from __future__ import annotations

from typing import Any

import numpy as np

from polars_imb._features.column_roles import FeatureOptions
from polars_imb._features.moments import Moments
from polars_imb._features.space import minkowski, scale_factors
from polars_imb._neighbors.distance import Distance
from polars_imb._utils.arrays import sums
from polars_imb._utils.errors import ImbalanceError

_LARGEST = 1e140


def sparse_moments(matrix: Any) -> Moments:
    (rows, width), values, columns = matrix.shape, matrix.data.astype(np.float64), matrix.indices
    if not (np.abs(values) <= _LARGEST).all():
        raise ImbalanceError(f"a sparse X must have values within ±{_LARGEST:g}, and no NaN; replace the others")
    stored, total = np.bincount(columns, minlength=width), sums(columns, values, width)
    mean = total / rows
    squares = sums(columns, np.square(values - mean[columns]), width) + (rows - stored) * np.square(mean)
    low, high = np.where(stored < rows, 0, np.inf), np.where(stored < rows, 0, -np.inf)
    np.minimum.at(low, columns, values)
    np.maximum.at(high, columns, values)
    binary = sums(columns, (values != 0) & (values != 1), width) == 0
    return Moments(rows, np.full(width, rows), total, squares, low, high, binary)


def sparse_points(matrix: Any, options: FeatureOptions, moments: Moments) -> tuple[Any, Distance]:
    """The matrix that is searched, and the distance between its rows."""
    points, ones = matrix.astype(np.float64), np.ones(matrix.shape[1])
    if options.metric == "euclidean":
        return points, minkowski(options, scale_factors(options.scale, moments, ones))
    if options.metric != "cosine" or options.scale is not None:
        raise ImbalanceError(
            'a sparse X takes metric="euclidean", or metric="cosine" with scale=None; the others need dense data'
        )
    from scipy.sparse import diags_array, hstack

    lengths = np.sqrt(points.power(2) @ ones)
    points.data /= np.repeat(lengths, np.diff(points.indptr))
    # A zero vector is at right angles to all others, in a direction of its own.
    points = hstack([points, diags_array(np.where(lengths > 0, 0.0, 1.0))], format="csr")
    return points, Distance(np.ones(points.shape[1]), squared=True)
