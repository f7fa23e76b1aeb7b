"""A sampler's input as partitions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from polars_imb._execution.batches import read_batches
from polars_imb._execution.executor import Executor, SerialExecutor, ThreadExecutor
from polars_imb._execution.partitions import MemoryPartition, Partition, renamed
from polars_imb._execution.spill import SpillFile
from polars_imb._utils import tuning
from polars_imb._utils.arrays import starts
from polars_imb._utils.columns import Frame
from polars_imb._utils.config import Settings
from polars_imb._utils.threads import even_spans

_CHUNKS_PER_PARTITION = 8


class Source(Protocol):
    @property
    def executor(self) -> Executor: ...

    @property
    def budget(self) -> int:
        """The bytes that a search may hold at once."""

    def store(self) -> Iterable[Partition]:
        """One reading of all columns, which stays readable until the source is closed."""

    def stream(self, columns: Sequence[str]) -> Iterable[Partition]:
        """A reading that is not stored. The next may give the rows in another order."""

    def detach(self, partition: Partition, columns: Sequence[str]) -> Partition:
        """A partition that was derived from a stream, in a form that does not hold that stream's rows."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class PartitionedSource:
    """Rows that are in partitions already."""

    partitions: Sequence[Partition]
    executor: Executor
    budget: int

    def store(self) -> Iterable[Partition]:
        return self.partitions

    def stream(self, columns: Sequence[str]) -> Iterable[Partition]:
        return self.partitions

    def detach(self, partition: Partition, columns: Sequence[str]) -> Partition:
        return partition

    def close(self) -> None:
        pass


class QuerySource:
    """A lazy query, whose columns go by other `names`. What is stored moves to a file once it passes the budget."""

    def __init__(self, query: pl.LazyFrame, names: list[str], settings: Settings) -> None:
        self.executor, self.budget = ThreadExecutor(), settings.memory_budget
        self._query, self._names, self._file = query, names, SpillFile(settings.temp_dir)

    def store(self) -> Iterator[Partition]:
        held = 0.0
        for piece in self._pieces(self._names):
            held += piece.estimated_size()
            yield MemoryPartition(piece) if held <= self.budget else self._file.add(piece)

    def stream(self, columns: Sequence[str]) -> Iterator[Partition]:
        return (MemoryPartition(piece, in_memory=False) for piece in self._pieces(columns))

    def detach(self, partition: Partition, columns: Sequence[str]) -> Partition:
        return MemoryPartition(partition.read(columns))

    def close(self) -> None:
        self._file.close()

    def _pieces(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        query = self._query
        if columns != self._names:  # a `select` adds a stage to the query, with buffers of its own
            query = query.select(pl.nth(self._names.index(name)) for name in columns)
        return (renamed(piece, columns) for piece in read_batches(query))


def frame_source(frame: Frame, names: list[str], width: int, settings: Settings) -> Source:
    """The source for a frame of which `width` numbers in each row will be worked on."""
    if isinstance(frame, pl.LazyFrame):
        return QuerySource(frame, names, settings)
    rows, size = renamed(frame, names), max(1, tuning.PARTITION_CELLS // max(width, 1))
    pieces = [rows] if rows.height <= size else _cut(rows, size)
    # A frame that is in memory already may as well be searched there, which is quicker.
    budget = max(settings.memory_budget, tuning.EAGER_SEARCH_BYTES)
    executor = SerialExecutor() if rows.height * max(width, rows.width) <= tuning.SERIAL_CELLS else ThreadExecutor()
    return PartitionedSource([MemoryPartition(piece) for piece in pieces], executor, budget)


def _cut(rows: pl.DataFrame, size: int) -> list[pl.DataFrame]:
    """Between its chunks, if those are long: NumPy reads a column of one chunk where it lies, and copies any other."""
    lengths = np.array(rows.to_series().chunk_lengths())
    if lengths.mean() < size // _CHUNKS_PER_PARTITION:
        lengths = np.array([rows.height])
    chunks = [rows.slice(start, length) for start, length in zip(starts(lengths), lengths, strict=True) if length]
    return [chunk[span] for chunk in chunks for span in even_spans(chunk.height, size)]
