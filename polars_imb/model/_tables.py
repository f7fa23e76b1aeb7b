"""From Polars, pandas or NumPy input to a Polars frame, and back to the kind it was."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing  # public, in spite of its name

from polars_imb._utils.arrays import Ints
from polars_imb._utils.arrow import to_table
from polars_imb._utils.errors import ImbalanceError


def is_frame(data: Any) -> bool:
    return isinstance(data, pl.DataFrame) or (_is_pandas(data) and data.ndim == 2)


def is_sparse_matrix(data: Any) -> bool:
    return issparse(data)


def as_frame(x: Any) -> pl.DataFrame:
    """The columns as Polars holds them. One that it cannot hold becomes a column of objects, which is no feature."""
    if isinstance(x, pl.DataFrame):
        return x
    if is_frame(x):
        return pl.DataFrame([_from_pandas(str(name), column) for name, column in x.items()])
    if is_sparse_matrix(x):
        raise ImbalanceError("an option names columns, and a sparse X has no names; give those values to `fit` instead")
    array = np.asarray(x, dtype=object if isinstance(x, list) else None)
    if array.ndim != 2:
        raise ImbalanceError(
            f"X must have two dimensions, got the shape {array.shape}; only the random samplers take any other"
        )
    return pl.DataFrame([_series(f"column_{i}", column) for i, column in enumerate(array.T)])


def mixed_columns(frame: pl.DataFrame) -> list[str]:
    """The columns of objects that look like data gone wrong: both text and numbers, and nothing else."""
    objects = [column for column in frame if column.dtype == pl.Object]
    kinds = {column.name: {type(value) for value in column.to_list()} - {type(None)} for column in objects}
    return [name for name, own in kinds.items() if str in own and all(issubclass(k, str | Real) for k in own)]


def as_given(x: Any, before: pl.DataFrame, after: pl.DataFrame, rows: Ints) -> Any:
    """A sampler's result in the kind of `x`: the base `rows` of `x` itself, with only the changed cells converted."""
    if isinstance(x, pl.DataFrame):
        return after
    if isinstance(x, np.ndarray) and x.dtype.kind in "biuf":
        return after.to_numpy(order="c", writable=True).astype(x.dtype, copy=False)
    if is_frame(x):
        result = take(x, rows)
        for place, column, changed in _changes(before, after, rows):
            result.isetitem(place, _to_pandas(result.iloc[:, place], column, changed))
        return result
    result = np.asarray(x, dtype=object if isinstance(x, list) else None)[rows]
    for place, column, changed in _changes(before, after, rows):
        result[changed, place] = column[changed].to_list()
    return result.tolist() if isinstance(x, list) else result


def height(data: Any) -> int:
    return int(data.shape[0]) if hasattr(data, "shape") else len(data)


def as_labels(y: Any) -> pl.Series:
    """A label for each row. That of a one-hot row is the number of its column."""
    if isinstance(y, pl.Series):
        return y
    if _is_pandas(y) and y.ndim == 1:
        return pl.Series("", y)
    array = y.toarray() if is_sparse_matrix(y) else np.asarray(y)
    if array.ndim == 1 or array.shape[1:] == (1,):
        return _series("", array.ravel())
    if array.ndim != 2 or not (np.isin(array, [0, 1]).all() and (array.sum(axis=1) == 1).all()):
        raise ImbalanceError(
            f"y must have one label for each row, or be one-hot, got the shape {array.shape}; for several labels "
            "to a row, put them in a List column and use `multilabel_over`, `multilabel_under` or `multilabel_smote`"
        )
    return pl.Series(array.argmax(axis=1))


def take(data: Any, rows: Ints) -> Any:
    """Some rows, of the same kind. pandas keeps its index only if no row is repeated or moved."""
    if isinstance(data, np.ndarray) and data.flags.c_contiguous:
        return data.take(rows, axis=0)
    if is_sparse_matrix(data):
        return data.tocsr()[rows].asformat(data.format)
    if not hasattr(data, "shape") and hasattr(data, "__getitem__"):
        taken = [data[row] for row in rows.tolist()]
        return tuple(taken) if isinstance(data, tuple) else taken
    taken = _safe_indexing(data if hasattr(data, "__getitem__") else np.asarray(data), rows)
    return taken.reset_index(drop=True) if _is_pandas(data) and (rows[1:] <= rows[:-1]).any() else taken


def _changes(before: pl.DataFrame, after: pl.DataFrame, rows: Ints) -> Iterator[tuple[int, pl.Series, Ints]]:
    for place, (old, new) in enumerate(zip(before, after, strict=True)):
        if old.dtype != pl.Object and len(changed := np.flatnonzero(new.ne_missing(old[rows]).to_numpy())):
            yield place, new, changed


def _from_pandas(name: str, column: Any) -> pl.Series:
    if column.dtype == "category":  # as the text of its codes, since Polars would take numeric ones for numbers
        codes = pl.Series(column.cat.codes.to_numpy())
        return codes.cast(pl.String).set(codes < 0, None).alias(name)
    if hasattr(column, "sparse"):
        column = column.sparse.to_dense()
    try:
        values = pa.array(column, from_pandas=True)
        if not isinstance(values.type, pa.BaseExtensionType):
            return pl.Series(name, values)
    except (pa.ArrowException, OverflowError):
        pass
    return pl.Series(name, column.to_list(), pl.Object)


def _to_pandas(base: Any, column: pl.Series, changed: Ints) -> Any:
    import pandas as pd

    if base.dtype == "category":
        return pd.Categorical.from_codes(column.cast(pl.Int64).fill_null(-1).to_numpy(), dtype=base.dtype)
    if hasattr(base, "sparse"):
        return pd.arrays.SparseArray(column.to_numpy(), dtype=base.dtype)
    if base.dtype == object:
        cells = base.to_numpy(copy=True)
        cells[changed] = column[changed].to_list()
        return pd.Series(cells, base.index, object)
    if base.dtype.kind in "iu" and column.dtype.is_float():  # whole weights that were rescaled
        return column.to_numpy()
    schema = pa.Schema.from_pandas(base.to_frame("x"), preserve_index=False)  # it remembers nullable integers
    return to_table(column.to_frame("x"), schema, ["x"]).to_pandas()["x"].astype(base.dtype).set_axis(base.index)


def _series(name: str, values: Any) -> pl.Series:
    try:
        return pl.Series(name, pa.array(values, from_pandas=True) if values.dtype == object else values)
    except pa.ArrowException as error:
        raise TypeError(
            f"in {name or 'y'}, the argument must be a string throughout or a number throughout: {error}"
        ) from None


def _is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc")
