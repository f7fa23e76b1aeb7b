"""From parts to encoded rows, and to the blocks in which a search takes rows that it does not hold."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from polars_imb._features.parts import Chunk, Part
from polars_imb._features.space import Space
from polars_imb._neighbors.index import Index
from polars_imb._neighbors.rows import Rows
from polars_imb._neighbors.search import Block
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, Mask, spans, starts
from polars_imb._utils.threads import in_parallel


class HeldBlock(NamedTuple):
    held: Index

    def load(self) -> Index:
        return self.held


class StreamedBlock(NamedTuple):
    """The rows of some parts, but for those at the ascending positions `without`."""

    parts: Sequence[Part]
    space: Space
    without: Ints

    def load(self) -> Index:
        pieces = (class_rows(part, self.space, None) for part in self.parts)
        rows = Rows.joined(pieces, sum(part.height for part in self.parts))
        return Index(self.space.distance, rows.without(self.without))


class ClassBlock(NamedTuple):
    block: Block
    code: int

    def load(self) -> Index:
        whole = self.block.load()
        return Index(whole.distance, whole.rows[whole.rows.code == self.code])


def streamed_blocks(parts: Sequence[Part], space: Space, rows: int, workers: int, without: Ints) -> list[StreamedBlock]:
    """Blocks of whole parts, near this many rows: as equal as the parts allow, and as many for each worker."""
    heights = np.array([part.height for part in parts])
    blocks = len(parts) / math.ceil(rows / heights.mean())
    blocks = max(1, round(blocks / workers)) * workers
    block_of = (starts(heights) + heights // 2) * blocks // heights.sum()
    cuts = [0, *(np.flatnonzero(np.diff(block_of)) + 1).tolist(), len(parts)]
    firsts = without.searchsorted([parts[cut].start for cut in cuts[:-1]]).tolist()
    dropped = pairwise([*firsts, len(without)])
    return [
        StreamedBlock(parts[a:b], space, without[c:d]) for (a, b), (c, d) in zip(pairwise(cuts), dropped, strict=True)
    ]


def class_rows(part: Part, space: Space, classes: Mask | None) -> Rows:
    chunk = part.load()
    if classes is None:
        return Rows(chunk.position, chunk.code, _points(chunk, space, part.height, None))
    wanted = np.flatnonzero(classes)
    chosen = np.flatnonzero(chunk.code == int(wanted[0]) if len(wanted) == 1 else classes[chunk.code])
    return Rows(chunk.positions_of(chosen), chunk.code[chosen], _points(chunk, space, len(chosen), chosen))


def rows_at(wanted: tuple[Part, Ints], space: Space) -> Rows:
    part, positions = wanted
    chunk = part.load()
    chosen = chunk.position.searchsorted(positions)
    return Rows(positions, chunk.code[chosen], _points(chunk, space, len(chosen), chosen))


def _points(chunk: Chunk, space: Space, count: int, chosen: Ints | None) -> Floats:
    """Encoded in blocks that stay in the cache while they are turned from columns into rows."""

    def encoded(span: slice) -> Floats:
        return space.points(chunk.raw(span if chosen is None else chosen[span]))

    blocks = spans(count, max(tuning.ENCODE_ROWS, tuning.ENCODE_CELLS // max(1, len(space.moments.count))))
    if len(blocks) <= 1:
        return np.ascontiguousarray(encoded(slice(0, count)))
    points = np.empty((count, encoded(slice(0, 1)).shape[1]))
    in_parallel(lambda span: np.copyto(points[span], encoded(span)), blocks, "encoding")
    return points
