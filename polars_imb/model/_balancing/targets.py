"""A `Sampler`'s y as a column, and the resampled column in the form of y."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from polars_imb._namespace.samplers import MULTILABEL_SAMPLERS, SAMPLERS
from polars_imb._queries.tables import as_lists
from polars_imb._utils.arrays import Ints
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._inputs.tables import as_labels, is_frame, is_sparse_matrix, take


def target_column(method: str, y: Any) -> pl.Series:
    """Multilabel targets may come as a list for each row, or as a matrix of 0 and 1 with a column for each label."""
    if method not in MULTILABEL_SAMPLERS or isinstance(y, pl.Series):
        return as_labels(y)
    if not _is_indicator_matrix(y):
        return pl.Series([list(labels) for labels in y])
    matrix = csr_array(y if is_sparse_matrix(y) else np.asarray(y), copy=True)
    matrix.eliminate_zeros()
    if (matrix.data != 1).any():
        raise ImbalanceError("y has two dimensions, so it must hold only 0 and 1, with a column for each label")
    # As text, since lists of the numbers 0 and 1 could be taken for indicators themselves.
    return as_lists(pl.Series(matrix.indices).cast(pl.String), np.diff(matrix.indptr))


def resampled_target(method: str, y: Any, column: pl.Series, rows: Ints) -> Any:
    """`column` is the resampled target, and `rows` has the position of each row's base."""
    base = take(y, rows)
    if method in SAMPLERS:
        return base
    if isinstance(y, pl.Series):
        return column.alias(y.name)
    if method in MULTILABEL_SAMPLERS and _is_indicator_matrix(y):
        ends = np.append(0, column.list.len().to_numpy().cumsum(dtype=np.int64))
        labels = column.explode(empty_as_null=False).cast(pl.Int64).to_numpy()
        matrix = csr_array((np.ones(len(labels), np.int8), labels, ends), base.shape)
        return type(y)(matrix.astype(y.dtype)) if is_sparse_matrix(y) else _like(base, matrix.toarray())
    if isinstance(y, list | tuple):
        return type(y)(column.to_list())
    values = np.fromiter(column.to_list(), object) if method in MULTILABEL_SAMPLERS else column.to_numpy()
    return _like(base, values.reshape(base.shape))


def _is_indicator_matrix(y: Any) -> bool:
    return len(getattr(y, "shape", ())) == 2


def _like(base: Any, values: Any) -> Any:
    """Values of the shape of an array, a frame or a pandas Series, in its kind and dtypes."""
    if isinstance(base, np.ndarray):
        return values.astype(base.dtype)
    if isinstance(base, pl.DataFrame):
        return pl.DataFrame(values, base.columns, orient="row").cast(base.schema)
    names = {"columns": base.columns} if is_frame(base) else {"name": base.name}
    return type(base)(values, base.index, **names).astype(base.dtypes)
