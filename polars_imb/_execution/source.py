"""Reads a frame in pieces, and delivers work on it: at once, or as a lazy source."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import reduce
from typing import TypeAlias

import polars as pl

from polars_imb._execution.batches import read_batches
from polars_imb._execution.lazy_source import lazy_source
from polars_imb._features.layout import Layout
from polars_imb._utils.arrays import Ints
from polars_imb._utils.columns import Frame, Schema
from polars_imb._utils.config import Settings
from polars_imb._utils.progress import steps, watched

_VIEWS = (pl.String, pl.Binary)


class Input:
    """A frame that can be read in pieces, with its columns renamed to their keys."""

    def __init__(self, frame: Frame, layout: Layout, settings: Settings) -> None:
        self.settings = settings
        self.in_memory = isinstance(frame, pl.DataFrame)
        self._frame, self._keys = frame, [layout.key(name) for name in layout.schema]

    def read(self, keys: list[str] | None = None) -> Iterator[pl.DataFrame]:
        """Run the query once. A lazy one may give its rows in another order each time."""
        if isinstance(self._frame, pl.DataFrame):
            yield _renamed(self._frame, self._keys)
            return
        # A `select` would add a stage to the query, with buffers of its own, so there is none for a full read.
        query = self._frame if keys is None else self._frame.select(pl.nth(self._keys.index(key)) for key in keys)
        for piece in steps(read_batches(query), "reading"):
            yield _renamed(piece, keys or self._keys)

    def pick(self, piece: pl.DataFrame, rows: Ints) -> pl.DataFrame:
        """Some rows of a piece that was read, in a form that does not keep the rest of it in memory."""
        picked = piece[rows]
        if self.in_memory or 2 * len(rows) > piece.height:
            return picked
        # Gathered strings still point into the buffers of the whole piece. Serialising packs them anew.
        return pl.DataFrame(
            [
                pickle.loads(pickle.dumps(column)) if column.dtype.is_nested() or column.dtype in _VIEWS else column
                for column in picked
            ]
        )


Work: TypeAlias = Callable[[Input], Generator[pl.DataFrame]]


def deliver(frame: Frame, name: str, layout: Layout, work: Work) -> Frame:
    """Do the work now for a DataFrame, and whenever it is collected for a LazyFrame."""
    built_under = Settings().refreshed()

    def pieces() -> Generator[pl.DataFrame]:
        settings = built_under.refreshed()
        with closing(watched(name, work(Input(frame, layout, settings)), progress=settings.progress)) as made:
            for piece in made:
                yield _renamed(piece, list(layout.output))

    if isinstance(frame, pl.DataFrame):
        return reduce(lambda whole, piece: whole.vstack(piece, in_place=True), pieces())

    return lazy_source(name, frame, layout.output, pieces)


def _renamed(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    frame = frame.clone()
    frame.columns = names
    return frame


def deferred(frame: Frame, name: str, schema: Schema, work: Callable[[pl.DataFrame], pl.DataFrame]) -> Frame:
    """Apply a function to all the rows at once: now for a DataFrame, and at collect for a LazyFrame."""
    if isinstance(frame, pl.DataFrame):
        return work(frame)

    def pieces() -> Generator[pl.DataFrame]:
        yield work(frame.collect())

    return lazy_source(name, frame, schema, pieces)
