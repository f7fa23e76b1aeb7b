"""From Polars, pandas or NumPy input to a Polars frame, and back to the kind it was."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from scipy.sparse import issparse

from polars_imb._arrays import Ints
from polars_imb._arrow import to_table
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
    import pandas as pd

    # Categories travel as the text of their codes, since Polars would take numeric ones for numbers.
    plain = x.rename(columns=str)
    coded = {name: dtype for name, dtype in plain.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)}
    for name in coded:
        plain[name] = plain[name].cat.codes.astype(str).where(plain[name].notna())
    table = pa.Table.from_pandas(plain, preserve_index=False)  # its metadata remembers nullable integers

    def restore(frame: pl.DataFrame, rows: Ints) -> Any:
        result = to_table(frame, table.schema, frame.columns).to_pandas().astype(plain.dtypes)
        for name, dtype in coded.items():
            result[name] = pd.Categorical.from_codes(frame[name].cast(pl.Int64).fill_null(-1).to_numpy(), dtype=dtype)
        return result.set_axis(x.columns, axis=1).set_axis(_index(x, rows))

    return pl.DataFrame(table), restore


def _index(data: Any, rows: Ints) -> Any:
    return data.index[rows] if (rows[1:] > rows[:-1]).all() else range(len(rows))


def _series(name: str, values: Any) -> pl.Series:
    try:
        return pl.Series(name, pa.array(values, from_pandas=True) if values.dtype == object else values)
    except pa.ArrowException as error:
        raise TypeError(
            f"in {name or 'y'}, the argument must be a string throughout or a number throughout: {error}"
        ) from None


def _is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc")
