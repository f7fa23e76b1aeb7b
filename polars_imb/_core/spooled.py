"""`Dataset` for rows in a spool: they are encoded when asked for, and streamed past a search if they are many."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from functools import cached_property, reduce

import numpy as np
import polars as pl

from polars_imb._core.class_counts import ClassCounts
from polars_imb._core.dataset import Dataset
from polars_imb._execution.spool import Spool
from polars_imb._features.encoder import Encoder
from polars_imb._features.layout import Layout
from polars_imb._features.moments import Moments
from polars_imb._features.space import Space, fit_space
from polars_imb._neighbors import Distance, Index, Rows, indexes_at_once
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, Mask, spans
from polars_imb._utils.progress import steps
from polars_imb._utils.threads import in_parallel, in_waves


class SpooledData(Dataset):
    def __init__(self, spool: Spool, layout: Layout, class_counts: ClassCounts, rng: np.random.Generator) -> None:
        self._spool, self._census = spool, class_counts
        self._keys = [layout.key(layout.target), *layout.feature_keys]
        self._encoder = Encoder(layout, spool.column)
        self._indexes: list[Index] = []
        self.moments = Moments.of(np.empty((1, 0)))
        self._space = self._fit(layout) if layout.feature_keys else Space(Distance(np.empty(0)))
        super().__init__(class_counts.labels, class_counts.counts, self._space.metric, rng)

    def rows(self, classes: Mask | None = None) -> Rows:
        if classes is None or classes.all():
            return self._everything
        positions, parts = [], []
        for start, piece in steps(self._spool.pieces(self._keys), "gathering rows", len(self._spool)):
            labels, wanted = self._census.classes(piece), np.flatnonzero(classes)
            chosen = np.flatnonzero(labels == int(wanted[0]) if len(wanted) == 1 else classes[labels])
            positions.append(start + chosen)
            parts.append(self._spool.pick(piece, chosen))
        return self._held(np.concatenate(positions), parts[0] if len(parts) == 1 else pl.concat(parts, rechunk=True))

    def take(self, positions: Ints) -> Rows:
        return self._held(positions, self._spool.take(positions, self._keys))

    def indexes(self, queries: int) -> Iterable[Index]:
        # Every block is searched for every query, so blocks grow with the queries to keep the work linear.
        height, at_once = self._spool.height, indexes_at_once()
        size = max(
            self._spool.search_budget // (24 * self._encoder.width + 64) // at_once,
            tuning.INDEX_ROWS_PER_QUERY * queries,
            tuning.MIN_INDEX_ROWS,
        )
        if size * at_once < height:
            blocks = self._blocks(size, "searching")
            return (Index(self.metric, self._encode(start + np.arange(rows.height), rows)) for start, rows in blocks)
        if not self._indexes:
            # With few queries, building is most of the work, so it is shared out.
            parts = (
                at_once if height > max(tuning.SPLIT_INDEX_ROWS_PER_QUERY * queries, 2 * tuning.MIN_INDEX_ROWS) else 1
            )
            self._indexes = [Index(self.metric, self._everything[span]) for span in spans(height, -(-height // parts))]
        return self._indexes

    @cached_property
    def _everything(self) -> Rows:
        frame = pl.concat(piece for _, piece in self._spool.pieces(self._keys))
        return self._held(np.arange(frame.height), frame)

    def _held(self, positions: Ints, frame: pl.DataFrame) -> Rows:
        self._encoder.learn(frame)
        return self._encode(positions, frame)

    def _encode(self, positions: Ints, frame: pl.DataFrame) -> Rows:
        def encoded(span: slice) -> Floats:
            return self._space.points(self._encoder.raw(frame[span]))

        blocks = spans(frame.height, self._encoder.block_rows)
        if len(blocks) == 1:
            points = np.ascontiguousarray(encoded(blocks[0]))
        else:
            points = np.empty((frame.height, encoded(slice(1)).shape[1]))
            in_parallel(lambda span: np.copyto(points[span], encoded(span)), blocks, "encoding")
        return Rows(positions, self._census.classes(frame), points)

    def _blocks(self, size: int, stage: str) -> Iterator[tuple[int, pl.DataFrame]]:
        return steps(self._spool.blocks(self._keys, size), stage, -(-self._spool.height // size))

    def _fit(self, layout: Layout) -> Space:
        encoder = self._encoder

        def labelled() -> Iterator[tuple[Floats, Ints]]:
            for _, block in self._blocks(encoder.block_rows, "fitting the metric"):
                if layout.feature_options.metric == "vdm":
                    encoder.learn(block)
                yield encoder.raw(block), self._census.classes(block)

        blocks = (block for _, block in self._blocks(encoder.block_rows, "scaling"))
        parts = in_waves(lambda block: Moments.of(encoder.raw(block, categories=False)), blocks, "scaling")
        moments = self.moments = reduce(operator.add, parts)
        encoder.check(moments)
        categorical = enumerate(layout.categorical, start=len(encoder.units))
        ids = (column for column, feature in categorical if self._spool.all_differ(feature.key))
        return fit_space(
            layout.feature_options.scale,
            layout.feature_options.metric,
            moments,
            encoder.units,
            encoder.epsilons,
            labelled,
            ids,
        )
