"""Partitions in a temporary file."""

from __future__ import annotations

import os
import pickle
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import polars as pl


class SpillFile:
    """It is readable by its owner alone and has no name, so it is gone however the process ends."""

    def __init__(self, folder: str | None) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._file: IO[bytes] | None = None

    def add(self, piece: pl.DataFrame) -> SpilledPartition:
        folder = self._folder or tempfile.gettempdir()
        try:
            self._file = self._file or tempfile.TemporaryFile(prefix="polars_imb-", dir=folder)  # noqa: SIM115
            stored = {column.name: column if column.dtype == pl.Object else self._write(column) for column in piece}
        except OSError as error:
            raise OSError(
                error.errno,
                f"cannot write temporary data in {folder!r} ({error.strerror}); choose another folder with "
                "`polars_imb.Config(temp_dir=...)`, or raise its `memory_budget`",
            ) from error
        return SpilledPartition(self, stored)

    def load(self, offset: int) -> pl.Series:
        assert self._file is not None
        with self._lock:
            self._file.seek(offset)
            column: pl.Series = pickle.load(self._file)
        return column

    def close(self) -> None:
        if self._file is not None:
            with self._lock, suppress(OSError):  # closing retries a write that has been reported already
                self._file.close()

    def _write(self, column: pl.Series) -> int:
        assert self._file is not None
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            pickle.dump(column, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        return offset


@dataclass(frozen=True)
class SpilledPartition:
    file: SpillFile
    stored: dict[str, pl.Series | int]  # an offset in the file, or a column of objects, which cannot go there
    in_memory = False

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        places = [self.stored[name] for name in columns]
        return pl.DataFrame([self.file.load(place) if isinstance(place, int) else place for place in places])
