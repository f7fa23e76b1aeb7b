"""From Polars, pandas or NumPy input to a Polars frame, and back to the kind it was."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import issparse

from polars_imb._arrays import Ints
from polars_imb._errors import ImbalanceError

Restore = Callable[[pl.DataFrame, Ints], Any]


def is_frame(data: Any) -> bool:
    return isinstance(data, pl.DataFrame) or (_is_pandas(data) and data.ndim == 2)


def as_frame(x: Any) -> tuple[pl.DataFrame, Restore]:
    """The frame, and a way back for resampled rows, given the position of each row's base."""
    if isinstance(x, pl.DataFrame):
        return x, lambda frame, _: frame
    if isinstance(x, pl.LazyFrame):
        return x.collect(), lambda frame, _: frame.lazy()
    if is_frame(x):
        return _from_pandas(x)
    if issparse(x):
        raise TypeError("sparse input is not supported; convert it with `.toarray()`")
    array = np.asarray(x, dtype=object if isinstance(x, list) else None)
    if array.ndim != 2:
        raise ImbalanceError(f"X must have two dimensions, got the shape {array.shape}")

    def restore(frame: pl.DataFrame, _: Ints) -> Any:
        if array.dtype != object:
            return frame.to_numpy(order="c", writable=True).astype(array.dtype, copy=False)
        return [list(row) for row in frame.rows()] if isinstance(x, list) else np.array(frame.rows(), object)

    return pl.DataFrame([_series(f"column_{i}", column) for i, column in enumerate(array.T)]), restore


def as_labels(y: Any) -> pl.Series:
    if isinstance(y, pl.Series):
        return y
    if _is_pandas(y) and y.ndim == 1:
        return pl.Series("", y)
    array = np.asarray(y)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise ImbalanceError(f"y must have one label for each row, got the shape {array.shape}")
    return _series("", array.ravel())


def take(data: Any, rows: Ints) -> Any:
    """Some rows, of the same kind. pandas keeps its index only if no row is repeated or moved."""
    if isinstance(data, pl.DataFrame | pl.Series):
        return data[rows]
    if _is_pandas(data):
        return data.iloc[rows].set_axis(_index(data, rows))
    return [data[row] for row in rows] if isinstance(data, list) else np.asarray(data)[rows]


def _from_pandas(x: Any) -> tuple[pl.DataFrame, Restore]:
    import pyarrow as pa

    # Arrow's metadata remembers pandas' own dtypes, such as nullable integers.
    table = pa.Table.from_pandas(x.rename(columns=str), preserve_index=False)

    def restore(frame: pl.DataFrame, rows: Ints) -> Any:
        result = frame.to_arrow().cast(table.schema).to_pandas().set_axis(x.columns, axis=1)
        # By way of objects, as pandas takes two orders of the same categories for one dtype.
        plain = {name: object for name, dtype in x.dtypes.items() if dtype == "category"}
        return result.astype(plain).astype(x.dtypes).set_axis(_index(x, rows))

    return pl.DataFrame(table), restore


def _index(data: Any, rows: Ints) -> Any:
    return data.index[rows] if (rows[1:] > rows[:-1]).all() else range(len(rows))


def _series(name: str, values: Any) -> pl.Series:
    return pl.Series(name, values.tolist(), strict=False) if values.dtype == object else pl.Series(name, values)


def _is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc")
