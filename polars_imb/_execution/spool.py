"""Keeps one reading of a query, so that row positions mean the same on every pass."""

from __future__ import annotations

import math
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Self

import numpy as np
import polars as pl

from polars_imb._execution.source import Input
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Ints
from polars_imb._utils.progress import steps

# A column of a piece is held as it is, or found at an offset in the file.
_Spilled = dict[str, pl.Series | int]


class Spool:
    """
    Pieces of a frame: in memory up to the budget, and then in a temporary file.

    The file is readable by its owner alone and has no name, so it is gone however the process ends.
    """

    def __init__(self, source: Input) -> None:
        self.height, self.pick = 0, source.pick
        self._room = math.inf if source.in_memory else source.settings.memory_budget
        # A frame that is in memory already may as well be searched there, which is quicker.
        self.search_budget = max(source.settings.memory_budget, tuning.EAGER_SEARCH_BYTES if source.in_memory else 0)
        self._folder = source.settings.temp_dir
        self._pieces: list[pl.DataFrame | _Spilled] = []
        self._file: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pieces.clear()
        if self._file is not None:
            with suppress(OSError):  # closing retries a write that has been reported already
                self._file.close()

    def add(self, piece: pl.DataFrame) -> pl.DataFrame:
        """Keep a piece, and hand it on."""
        self.height += piece.height
        self._room -= piece.estimated_size() if self._room < math.inf else 0
        self._pieces.append(piece if self._room >= 0 else self._spill(piece))
        return piece

    def pieces(self, keys: list[str] | None = None) -> Iterator[tuple[int, pl.DataFrame]]:
        """Each piece, or some of its columns, with the position of its first row."""
        start = 0
        for stored in self._pieces:
            if isinstance(stored, pl.DataFrame):
                piece = stored if keys is None else stored[keys]
            else:
                piece = pl.DataFrame([self._load(stored[key]) for key in keys or stored])
            yield start, piece
            start += piece.height

    def column(self, key: str) -> Iterator[pl.Series]:
        for stored in self._pieces:
            yield self._load(stored[key])

    def __len__(self) -> int:
        return len(self._pieces)

    def blocks(self, keys: list[str], size: int) -> Iterator[tuple[int, pl.DataFrame]]:
        """Like `pieces`, but cut to one size however the rows arrived."""
        start, rest = 0, None
        for _, piece in self.pieces(keys):
            rest = piece if rest is None else rest.vstack(piece)
            while rest.height >= size:
                yield start, rest.slice(0, size)
                start, rest = start + size, rest.slice(size)
        if rest is not None and rest.height:
            yield start, rest

    def take(self, positions: Ints, keys: list[str] | None = None) -> pl.DataFrame:
        """The rows at these positions, in the order given."""
        if len(self._pieces) == 1:
            return next(self.pieces(keys))[1][positions]
        order = np.argsort(positions, kind="stable")
        ascending = positions[order]
        parts = [self.pick(piece, inside(ascending, start, piece.height)) for start, piece in self.pieces(keys)]
        return pl.concat(parts, rechunk=True)[np.argsort(order)]

    def all_differ(self, key: str) -> bool:
        """Whether no two rows share a value in this column. It holds only a few million hashes at a time."""
        rounds = -(-self.height // tuning.HASHED_ROWS)
        for share in steps(range(rounds), "looking for ids"):
            kept = []
            for piece in self.column(key):
                if piece.head(1024).n_unique() < min(len(piece), 1024):
                    return False
                hashes = piece.hash().to_numpy()
                kept.append(hashes[(hashes >> 32) * rounds >> 32 == share])
            ranked = np.sort(np.concatenate(kept))
            if (ranked[1:] == ranked[:-1]).any():
                return False
        return True

    def _spill(self, piece: pl.DataFrame) -> _Spilled:
        folder = self._folder or tempfile.gettempdir()
        stored: _Spilled = {}
        try:
            self._file = self._file or tempfile.TemporaryFile(prefix="polars_imb-", dir=folder)  # noqa: SIM115
            for column in piece:
                if column.dtype == pl.Object:
                    stored[column.name] = column
                else:
                    stored[column.name] = self._file.tell()
                    pickle.dump(column, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            raise OSError(
                error.errno,
                f"cannot write temporary data in {folder!r} ({error.strerror}); choose another folder with "
                "`polars_imb.Config(temp_dir=...)`, or raise its `memory_budget`",
            ) from error
        return stored

    def _load(self, stored: pl.Series | int) -> pl.Series:
        if isinstance(stored, pl.Series):
            return stored
        assert self._file is not None
        self._file.seek(stored)
        column: pl.Series = pickle.load(self._file)
        return column


def inside(positions: Ints, start: int, height: int) -> Ints:
    """Those of some ascending positions that fall in a piece, counted from its first row."""
    first, last = np.searchsorted(positions, [start, start + height])
    return positions[first:last] - start
