"""From any table or array to a Polars frame, and back to the kind that it was."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing  # This is public, in spite of its name.

from polars_imb._utils.arrays import Ints
from polars_imb._utils.arrow import to_table
from polars_imb._utils.columns import as_index
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.labels import classes_of


def is_pandas_frame(data: Any) -> bool:
    return _is_pandas(data) and data.ndim == 2


def is_frame(data: Any) -> bool:
    return isinstance(data, pl.DataFrame) or is_pandas_frame(data)


def in_memory(data: Any) -> Any:
    """A lazy or a partitioned frame is collected. Anything else stays as it is."""
    return data.collect() if hasattr(data, "collect_schema") and hasattr(data, "collect") else data


def is_records(data: Any) -> bool:
    return isinstance(data, list | tuple) and len(data) > 0 and isinstance(data[0], Mapping)


def is_table(data: Any) -> bool:
    """Whether this has named columns: a frame, an Arrow table, a dict of columns or of one row, or a list of dicts."""
    arrow = hasattr(data, "__arrow_c_stream__") and len(getattr(data, "shape", "..")) == 2
    return (is_frame(data) or isinstance(data, Mapping) or is_records(data) or arrow) and not is_sparse_matrix(data)


def is_matrix(data: Any) -> bool:
    return isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "biuf"


def is_sparse_matrix(data: Any) -> bool:
    return issparse(data)


def is_sparse(x: Any) -> bool:
    """Whether this is a sparse matrix, or a pandas frame that leaves out the zeros of all its columns."""
    if not is_pandas_frame(x):
        return is_sparse_matrix(x)
    dtypes = set(x.dtypes)
    return len(dtypes) == 1 and all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes)


def as_frame(x: Any, wanted: Container[str] | None = None, *, category_codes: bool = False) -> pl.DataFrame:
    """
    The columns as Polars holds them. One that it cannot hold becomes a column of objects.

    Columns that are not `wanted` may be left out. pandas' categories go by their values, or by their `category_codes`.
    """
    if isinstance(x, pl.DataFrame):
        return x
    if is_sparse_matrix(x):
        raise ImbalanceError("an option names columns, and a sparse X has no names; give those values to `fit` instead")
    if is_records(x):
        names = dict.fromkeys(name for record in x for name in record if wanted is None or str(name) in wanted)
        x = {name: [record.get(name) for record in x] for name in names}
    if is_pandas_frame(x) or isinstance(x, Mapping):
        items = [(str(name), column) for name, column in x.items() if wanted is None or str(name) in wanted]
        return of_columns([_column(name, column, category_codes) for name, column in items])
    if is_table(x):
        return pl.DataFrame(x)
    array = np.asarray(x, dtype=object if isinstance(x, list) else None)
    if array.ndim != 2:
        raise ImbalanceError(
            f"X must have two dimensions, got the shape {array.shape}; only the random samplers take any other"
        )
    return pl.DataFrame([_series(f"column_{i}", column) for i, column in enumerate(array.T)])


def of_columns(columns: list[pl.Series]) -> pl.DataFrame:
    """Polars would make up a name for a column that is called ""."""
    frame = pl.DataFrame(columns)
    if "" in (names := [column.name for column in columns]):
        frame.columns = names
    return frame


def with_categories(rows: Any, categories: dict[str, Any] | None) -> Any:
    """A Polars frame as pandas, if it has `categories`. Each column's new levels follow those that are known."""
    if categories is None or is_pandas_frame(rows):
        return rows
    import pandas as pd

    found = rows.to_pandas()
    for name, known in categories.items():
        values, levels = found[name].astype(object), pd.Index(known)
        if len(new := pd.Index(values.dropna().unique()).difference(levels)):
            levels = levels.append(new)
        found[name] = pd.Categorical.from_codes(levels.get_indexer(values), levels)
    return found


def to_bytes(frame: pl.DataFrame) -> bytes:
    """Arrow's file format stays readable, which Polars does not promise of its pickles."""
    return frame.write_ipc(None).getvalue()


def from_bytes(stored: bytes) -> pl.DataFrame:
    return pl.read_ipc(stored)


def mixed_columns(frame: pl.DataFrame) -> list[str]:
    """The columns of objects that look like data gone wrong: both text and numbers, and nothing else."""
    objects = [column for column in frame if column.dtype == pl.Object]
    kinds = {column.name: {type(value) for value in column.to_list()} - {type(None)} for column in objects}
    return [name for name, types in kinds.items() if str in types and all(issubclass(k, str | Real) for k in types)]


def as_given(x: Any, before: pl.DataFrame, after: pl.DataFrame, rows: Ints) -> Any:
    """A sampler's result in the kind of `x`: the base `rows` of `x` itself, with only the changed cells converted."""
    if isinstance(x, pl.DataFrame):
        return after
    if isinstance(x, np.ndarray) and x.dtype.kind in "biuf":
        return after.to_numpy(order="c", writable=True).astype(x.dtype, copy=False)
    if is_frame(x):
        return _as_pandas(x, before, after, rows)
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


def class_codes(target: str, y: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """The sorted classes, in the dtype of y, and each row's place among them."""
    labels, codes = classes_of(target, as_labels(y))
    return np.array(labels, y.dtype), codes.astype(np.int64)


def take(data: Any, rows: Ints) -> Any:
    """Some rows, of the same kind. pandas keeps its index only if no row is repeated or moved."""
    if isinstance(data, np.ndarray) and data.flags.c_contiguous:
        return data.take(rows, axis=0)
    if isinstance(data, pl.Series | pl.DataFrame):
        return data[as_index(rows)]
    if is_sparse_matrix(data):
        return data.tocsr()[rows].asformat(data.format)
    if not hasattr(data, "shape") and hasattr(data, "__getitem__"):
        taken = [data[row] for row in rows.tolist()]
        return tuple(taken) if isinstance(data, tuple) else taken
    taken = _safe_indexing(data if hasattr(data, "__getitem__") else np.asarray(data), rows)
    return taken.reset_index(drop=True) if _is_pandas(data) and (rows[1:] <= rows[:-1]).any() else taken


def _as_pandas(x: Any, before: pl.DataFrame, after: pl.DataFrame, rows: Ints) -> Any:
    """Columns of plain numbers come whole from Polars. The others are rows of `x`, with the changed cells put in."""
    import pandas as pd

    is_plain = np.array([isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in x.dtypes], bool)
    plain, others = np.flatnonzero(is_plain), np.flatnonzero(~is_plain).tolist()
    result = take(x.iloc[:, others], rows)
    for place, column, changed in _changes(before[:, others], after[:, others], rows):
        result.isetitem(place, _to_pandas(result.iloc[:, place], column, changed))
    numbers = [after.to_series(place).to_numpy(writable=True) for place in plain.tolist()]
    whole = pd.DataFrame(dict(enumerate(numbers)), result.index, copy=False)
    both = pd.concat([result, whole], axis=1, ignore_index=True)
    return both.iloc[:, np.argsort([*others, *plain])].set_axis(x.columns, axis=1).__finalize__(x)


def _changes(before: pl.DataFrame, after: pl.DataFrame, rows: Ints) -> Iterator[tuple[int, pl.Series, Ints]]:
    for place, (old, new) in enumerate(zip(before, after, strict=True)):
        if old.dtype != pl.Object and len(changed := np.flatnonzero(new.ne_missing(old[rows]).to_numpy())):
            yield place, new, changed


def _column(name: str, values: Any, category_codes: bool) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(name)
    if isinstance(values, np.ndarray) and values.dtype != object:
        return pl.Series(name, values)
    if isinstance(values, str | bytes) or not isinstance(values, Collection):  # This is the value of a single row.
        values = [values]
    if _is_pandas(values) and values.dtype == "category" and category_codes:
        # The codes become text, since numbers would be taken for quantities.
        codes = pl.Series(values.cat.codes.to_numpy())
        return codes.cast(pl.String).set(codes < 0, None).alias(name)
    if hasattr(values, "sparse"):
        values = values.sparse.to_dense()
    try:
        array = pa.array(values, from_pandas=True)
        if not isinstance(array.type, pa.BaseExtensionType):
            return pl.Series(name, array)
    except (pa.ArrowException, OverflowError):
        pass
    return pl.Series(name, list(values), pl.Object)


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
    if base.dtype.kind in "iu" and column.dtype.is_float():  # These are whole weights that were rescaled.
        return column.to_numpy()
    schema = pa.Schema.from_pandas(base.to_frame("x"), preserve_index=False)  # The schema remembers nullable integers.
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
