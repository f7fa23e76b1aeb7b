"""Turns work that yields pieces into a lazy frame."""

from __future__ import annotations

import atexit
import threading
import weakref
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Self

import polars as pl

from polars_imb._execution.admission import Admission, admission
from polars_imb._utils import unstable
from polars_imb._utils.columns import Schema
from polars_imb._utils.progress import exiting

_PLACEHOLDER = pl.LazyFrame({"row": [True]})


def lazy_source(
    name: str, query: pl.LazyFrame, schema: Schema, pieces: Callable[[], Generator[pl.DataFrame]]
) -> pl.LazyFrame:
    """A frame of the pieces that some work makes from a query. Later steps cannot change the work."""

    def source(columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None) -> _Run:
        turns = admission(depth=unstable.count_io_sources(query))
        return _Run(_narrowed(_in_turn(turns, pieces(), schema), columns, predicate, limit))

    result = unstable.io_source(name, source, schema)
    # Polars would run the work again for each use in a query, and for each filter that it can push into a cache.
    unfiltered = result.map_batches(
        _unchanged, streamable=True, predicate_pushdown=False, projection_pushdown=True, slice_pushdown=True
    )
    return _showing_scans(unfiltered.cache(), schema, query)


def _showing_scans(result: pl.LazyFrame, schema: Schema, query: pl.LazyFrame) -> pl.LazyFrame:
    """
    Keep the query behind an IO source in the plan, so that Polars refuses to sink onto a file that it scans.

    The query goes into a branch that gives no rows and never runs: the in-memory engine stops at the
    placeholder row, and the streaming engine sees an empty slice. A plain `head(0)` is optimised away.
    """
    empty = pl.DataFrame(schema=schema)
    no_rows = pl.concat([_PLACEHOLDER, query.select(row=pl.first().is_null())]).head(1).slice(1, 1)
    branch = no_rows.map_batches(
        lambda _: empty, schema=empty.schema, predicate_pushdown=False, projection_pushdown=False, slice_pushdown=False
    )
    return pl.concat([result, branch])


def _unchanged(rows: pl.DataFrame) -> pl.DataFrame:
    return rows


def _in_turn(turns: Admission, pieces: Generator[pl.DataFrame], schema: Schema) -> Generator[pl.DataFrame]:
    """Wait to be admitted, handing Polars empty pieces meanwhile so that the wait holds none of its threads."""
    while not turns.enter():
        yield pl.DataFrame(schema=schema)
    with closing(pieces), turns.leaving():
        while True:
            with turns.working():
                piece = next(pieces, None)
            if piece is None:
                return
            yield piece


def _narrowed(
    pieces: Generator[pl.DataFrame], columns: list[str] | None, predicate: pl.Expr | None, limit: int | None
) -> Generator[pl.DataFrame]:
    with closing(pieces):
        for piece in pieces:
            if limit is not None:
                piece = piece.head(limit)
                limit -= piece.height
            if predicate is not None:
                piece = piece.filter(predicate)
            yield piece if columns is None else piece[columns]
            if limit == 0:
                return


class _Run:
    """One run of a source. Polars may go on advancing it after its query has returned."""

    def __init__(self, pieces: Generator[pl.DataFrame]) -> None:
        self._pieces, self._lock = pieces, threading.Lock()
        _runs.add(self)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> pl.DataFrame:
        with self._lock:
            return next(self._pieces)

    def close(self) -> None:
        with self._lock:
            self._pieces.close()


_runs = weakref.WeakSet[_Run]()


@atexit.register
def _close_runs() -> None:
    """Python aborts if it shuts down under one of Polars' threads, so wait for those to leave."""
    exiting.set()
    for run in list(_runs):
        run.close()
    exiting.clear()
