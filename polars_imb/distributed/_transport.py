"""How tasks and their results are pickled: with references to what the workers have, and arrays in few bytes."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Mapping
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from polars_imb._utils import tuning
from polars_imb._utils.threads import built


class Parcel:
    """A pickle that many tasks refer to. It stays small between workers, and each unpickles it once."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Parcel, (self.data,)

    def __sizeof__(self) -> int:
        return 3 * len(self.data)  # for Dask's count of memory, with what it is unpickled to

    def opened(self, parcels: Mapping[str, Parcel]) -> Any:
        def content(parcel: Parcel) -> Any:
            return loads(parcel.data, parcels)

        return built(self, content)


def dumps(content: object, reference: Callable[[object], str | None] = lambda _: None) -> bytes:
    """A part is left out if `reference` gives the key of its parcel."""
    stream = io.BytesIO()
    _Pickler(stream, reference).dump(content)
    return stream.getvalue()


def loads(data: bytes, parcels: Mapping[str, Parcel]) -> Any:
    return _Unpickler(data, parcels).load()


def is_large_array(part: object) -> bool:
    return type(part) is np.ndarray and part.nbytes >= tuning.SHARED_ARRAY_BYTES and not part.dtype.hasobject


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: io.BytesIO, reference: Callable[[object], str | None]) -> None:
        super().__init__(stream)
        self._reference = reference

    def persistent_id(self, part: object) -> str | None:
        return self._reference(part)

    def reducer_override(self, part: Any) -> Any:
        if is_large_array(part) and (narrow := _narrowed(part)) is not None:
            return np.asarray, (narrow, part.dtype)
        return super().reducer_override(part)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, parcels: Mapping[str, Parcel]) -> None:
        super().__init__(io.BytesIO(data))
        self._parcels = parcels

    def persistent_load(self, key: str) -> Any:
        return self._parcels[key].opened(self._parcels)


def _narrowed(values: NDArray[Any]) -> NDArray[Any] | None:
    """The same values in half the bytes, as for Float32 features and most positions; or None if any would change."""
    if values.dtype not in (np.float64, np.int64):
        return None
    with np.errstate(over="ignore"):
        narrow = values.astype(np.float32 if values.dtype == np.float64 else np.int32)
    return narrow if np.array_equal(narrow, values) else None
