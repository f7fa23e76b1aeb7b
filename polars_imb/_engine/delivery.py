"""Runs a job on a frame: at once for a DataFrame, and whenever it is collected for a LazyFrame."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import reduce
from typing import Any, Protocol

import polars as pl

from polars_imb._execution.batches import read_batches
from polars_imb._execution.lazy_source import lazy_source
from polars_imb._execution.partitions import Partition, read_columns, renamed
from polars_imb._execution.sources import Source, frame_source
from polars_imb._features.column_roles import ColumnRoles
from polars_imb._utils import tuning
from polars_imb._utils.columns import Frame, Schema
from polars_imb._utils.config import Settings
from polars_imb._utils.progress import steps, watched


class Job(Protocol):
    """Turns partitions into partitions. Columns go by the keys of its `roles`."""

    @property
    def name(self) -> str: ...

    @property
    def roles(self) -> ColumnRoles: ...

    def run(self, source: Source) -> Iterable[Partition]: ...


def deliver(frame: Frame, job: Job) -> Frame:
    roles, built_under = job.roles, Settings().refreshed()

    def work(settings: Settings) -> Generator[pl.DataFrame]:
        with closing(frame_source(frame, roles.input_keys, roles.width, settings)) as source:
            for piece in steps(source.executor.map(read_columns, job.run(source), roles.output_keys), "writing"):
                yield renamed(piece, roles.output)

    def pieces() -> Generator[pl.DataFrame]:
        settings = built_under.refreshed()
        return watched(job.name, work(settings), progress=settings.progress)

    if isinstance(frame, pl.LazyFrame):
        return lazy_source(job.name, frame, roles.output, pieces)
    return reduce(lambda whole, piece: whole.vstack(piece, in_place=True), pieces())


def in_batches(frame: Frame, name: str, schema: Schema, work: Callable[[pl.DataFrame], pl.DataFrame]) -> Frame:
    """Like `deliver`, for a function of any batch of rows. Batches go one at a time, so it may use all cores."""
    built_under = Settings().refreshed()

    def results() -> Generator[pl.DataFrame]:
        pieces = read_batches(frame, for_slow_work=True) if isinstance(frame, pl.LazyFrame) else [frame]
        batches = (batch for piece in pieces for batch in piece.iter_slices(tuning.MAPPED_ROWS))
        yield from map(work, steps(batches, "scoring"))

    def pieces() -> Generator[pl.DataFrame]:
        return watched(name, results(), progress=built_under.refreshed().progress)

    if isinstance(frame, pl.LazyFrame):
        return lazy_source(name, frame, schema, pieces)
    return pl.concat([pl.DataFrame(schema=schema), *pieces()])


def deferred(frame: Any, name: str, schema: Schema, work: Callable[[Any], pl.DataFrame]) -> Frame:
    """Like `deliver`, for a function that reads the frame itself. Only a LazyFrame puts it off."""
    if not isinstance(frame, pl.LazyFrame):
        return work(frame)

    def pieces() -> Generator[pl.DataFrame]:
        yield work(frame)

    return lazy_source(name, frame, schema, pieces)
