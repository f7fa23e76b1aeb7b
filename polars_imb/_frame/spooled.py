"""`Data` for rows in a spool: they are encoded when asked for, and streamed past a search if they are many."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from functools import cached_property, reduce

import numpy as np
import polars as pl

from polars_imb._arrays import Floats, Ints, Mask, spans
from polars_imb._frame.census import Census
from polars_imb._frame.encoder import Encoder
from polars_imb._frame.layout import Layout
from polars_imb._frame.spool import Spool, detached
from polars_imb._neighbors import Index, Metric, Rows
from polars_imb._neighbors.moments import Moments
from polars_imb._neighbors.space import Space, fit_space
from polars_imb._progress import steps
from polars_imb._samplers.data import Data

# However small the budget, an index takes this many rows.
FEWEST_INDEXED = 2**14


class SpooledData(Data):
    def __init__(self, spool: Spool, layout: Layout, census: Census, budget: int, rng: np.random.Generator) -> None:
        self._spool, self._census, self._budget = spool, census, budget
        self._keys = [layout.key(layout.target), *layout.feature_keys]
        self._encoder = Encoder(layout)
        self._space = self._fit(layout) if layout.feature_keys else Space(Metric(np.empty(0)))
        super().__init__(census.labels, census.counts, self._space.metric, rng)

    def rows(self, classes: Mask | None = None) -> Rows:
        if classes is None or classes.all():
            return self._everything
        positions, parts = [], []
        for start, piece in steps(self._spool.pieces(self._keys), "gathering rows", len(self._spool)):
            labels, wanted = self._census.classes(piece), np.flatnonzero(classes)
            chosen = np.flatnonzero(labels == int(wanted[0]) if len(wanted) == 1 else classes[labels])
            positions.append(start + chosen)
            parts.append(detached(piece, chosen))
        return self._held(np.concatenate(positions), parts[0] if len(parts) == 1 else pl.concat(parts, rechunk=True))

    def take(self, positions: Ints) -> Rows:
        return self._held(positions, self._spool.take(positions, self._keys))

    def indexes(self, queries: int) -> Iterable[Index]:
        # Every block is searched for every query, so blocks grow with the queries to keep the work linear.
        bytes_per_row = 24 * self._encoder.width + 64
        size = max(self._budget // bytes_per_row, 8 * queries, FEWEST_INDEXED)
        if size >= self._spool.height:
            return [self._index]
        return (
            Index(self.metric, self._encode(start + np.arange(block.height), block))
            for start, block in self._blocks(size, "searching")
        )

    @cached_property
    def _everything(self) -> Rows:
        frame = pl.concat(piece for _, piece in self._spool.pieces(self._keys))
        return self._held(np.arange(frame.height), frame)

    @cached_property
    def _index(self) -> Index:
        return Index(self.metric, self._everything)

    def _held(self, positions: Ints, frame: pl.DataFrame) -> Rows:
        self._encoder.learn(frame)
        return self._encode(positions, frame)

    def _encode(self, positions: Ints, frame: pl.DataFrame) -> Rows:
        points: Floats | None = None
        for span in steps(spans(frame.height, self._encoder.block_rows), "encoding"):
            block = self._space.points(self._encoder.raw(frame[span]))
            points = np.empty((frame.height, block.shape[1])) if points is None else points
            points[span] = block
        assert points is not None
        return Rows(positions, self._census.classes(frame), points)

    def _blocks(self, size: int, stage: str) -> Iterator[tuple[int, pl.DataFrame]]:
        return steps(self._spool.blocks(self._keys, size), stage, -(-self._spool.height // size))

    def _fit(self, layout: Layout) -> Space:
        encoder = self._encoder

        def labelled() -> Iterator[tuple[Floats, Ints]]:
            for _, block in self._blocks(encoder.block_rows, "fitting the metric"):
                if layout.geometry.metric == "vdm":
                    encoder.learn(block)
                yield encoder.raw(block), self._census.classes(block)

        blocks = self._blocks(encoder.block_rows, "scaling")
        moments = reduce(operator.add, (Moments.of(encoder.raw(block, categories=False)) for _, block in blocks))
        encoder.check(moments)
        return fit_space(layout.geometry.scale, layout.geometry.metric, moments, encoder.units, labelled)
