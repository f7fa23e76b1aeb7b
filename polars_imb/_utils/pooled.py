"""
Large arrays from Arrow's memory pool.

The C library gives a large array's pages back to the system when it is freed, and the faults that fill the next array
then take longer than the arithmetic on it. The pool keeps them for a moment, and uses huge pages.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from polars_imb._utils import tuning
from polars_imb._utils.arrays import Ints


def empty(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    kind = np.dtype(dtype)
    size = math.prod(shape) * kind.itemsize
    if size < tuning.POOLED_BYTES or kind.hasobject:
        return np.empty(shape, kind)
    import pyarrow as pa

    return np.ndarray(shape, kind, pa.allocate_buffer(size))


def take(values: NDArray[Any], rows: Ints) -> NDArray[Any]:
    """Some rows of a matrix, in its own memory order. They must exist, as NumPy would check them on a second copy."""
    if values.flags.f_contiguous:
        return values.T.take(rows, axis=1, out=empty((values.shape[1], len(rows)), values.dtype), mode="wrap").T
    return values.take(rows, axis=0, out=empty((len(rows), values.shape[1]), values.dtype), mode="wrap")


def converted(values: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """A copy in C order."""
    copy = empty(values.shape, dtype)
    np.copyto(copy, values, casting="unsafe")
    return copy
