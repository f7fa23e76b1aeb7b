"""Stretches of a frame's rows that can be read again."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, cast

import polars as pl

from polars_imb._utils.arrays import Ints, Mask
from polars_imb._utils.columns import gathered


class Partition(Protocol):
    @property
    def in_memory(self) -> bool:
        """Whether the rows stay in memory whether or not anyone is reading them."""

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        """One or more columns, with the same rows in the same order on every read."""


@dataclass(frozen=True)
class MemoryPartition:
    rows: pl.DataFrame
    in_memory: bool = True  # False for a piece of a stream, which goes once it has been used

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        if columns == self.rows.columns:
            return self.rows
        return pl.DataFrame([self.rows.get_column(name) for name in columns])


def pick(partition: Partition, piece: pl.DataFrame, rows: Ints | Mask) -> pl.DataFrame:
    """Some rows of a piece that was read from a partition, in a form that does not keep the rest in memory."""
    picked = piece.filter(pl.Series(rows)) if rows.dtype == bool else gathered(piece, cast(Ints, rows))
    if partition.in_memory or 2 * picked.height > piece.height:
        return picked
    return pl.DataFrame([_repacked(column) for column in picked])


def _repacked(column: pl.Series) -> pl.Series:
    """Gathered strings still point into the buffers of the whole piece. Serialising packs them anew."""
    if column.dtype.is_nested() or column.dtype in (pl.String, pl.Binary):
        column = pickle.loads(pickle.dumps(column))
    return column


def renamed(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    frame = frame.clone()
    frame.columns = list(names)
    return frame


@dataclass(frozen=True)
class RenamedPartition:
    partition: Partition
    names: dict[str, str]  # from each new name to the old
    in_memory = False

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        return renamed(self.partition.read([self.names[name] for name in columns]), columns)


def read_columns(partition: Partition, columns: Sequence[str]) -> pl.DataFrame:
    """`partition.read`, as a task."""
    return partition.read(columns)
