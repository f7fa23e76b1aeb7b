"""From SciPy's sparse matrices and pandas' sparse frames to CSR, and back to the kind that they were."""

from __future__ import annotations

from typing import Any

import polars as pl
from scipy.sparse import csr_array

from polars_imb._engine.sparse_dataset import resample_sparse
from polars_imb._namespace.samplers import sampler_job
from polars_imb._utils.arrays import Ints
from polars_imb._utils.errors import ImbalanceError, listing
from polars_imb.model._inputs.tables import is_sparse_matrix

SPARSE_SAMPLERS = (
    "smote",
    "borderline_smote",
    "adasyn",
    "tomek_links",
    "edited_nn",
    "all_knn",
    "neighborhood_cleaning",
)


def sparse_resampled(method: str, options: dict[str, Any], x: Any, labels: pl.Series) -> tuple[Any, Ints]:
    if method not in SPARSE_SAMPLERS:
        raise ImbalanceError(
            f"`{method}` needs dense data; convert X with `.toarray()` or `.sparse.to_dense()`, or use a method "
            f"that takes sparse input: the random samplers, {listing(SPARSE_SAMPLERS)}"
        )
    if named := [name for name in ("features", "categorical", "by") if options.get(name) is not None]:
        raise ImbalanceError(
            f"`{named[0]}` names columns, and needs dense data; every column of a sparse X is a number"
        )
    matrix = csr_array(x if is_sparse_matrix(x) else x.sparse.to_coo())
    if matrix.ndim != 2:
        raise ImbalanceError(f"X must have two dimensions, got the shape {matrix.shape}")
    result, positions = resample_sparse(sampler_job(labels, method, **options), matrix, labels)
    if is_sparse_matrix(x):
        return type(x)(result), positions
    index = x.index[positions] if len(positions) <= len(x) else None
    return type(x).sparse.from_spmatrix(result, index, x.columns), positions
