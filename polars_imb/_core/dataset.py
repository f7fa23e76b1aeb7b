"""What an algorithm may ask of the rows that it works on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from polars_imb._core.class_counts import Group
from polars_imb._core.draws import Key, generator
from polars_imb._features.column_roles import FeatureOptions
from polars_imb._features.parts import Chunk, FeatureRows, Part
from polars_imb._features.space import Space, fit_space
from polars_imb._neighbors.distance import Distance
from polars_imb._neighbors.index import Index
from polars_imb._neighbors.prefilter import neighbors_or_witnesses
from polars_imb._neighbors.rows import Neighbors, Rows
from polars_imb._neighbors.search import Block, Queries, search_blocks
from polars_imb._utils import constants, tuning
from polars_imb._utils.arrays import Floats, Ints, Mask, members, spans
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.threads import built_once, in_parallel

R = TypeVar("R")

_SEARCH_BYTES_PER_CELL, _SEARCH_BYTES_PER_ROW = 24, 64


class Dataset:
    """
    A frame or one of its groups, with two or more classes whose codes count from 0.

    The rows may be far too many to hold: an algorithm uses memory only for those that it asks for.
    """

    def __init__(self, features: FeatureRows, options: FeatureOptions, group: Group, seed: int, budget: int) -> None:
        self.labels, self.counts, self.height = group.labels, group.counts, features.height
        self.space = fit_space(options, features)
        self.distance = self.space.distance
        self.notes: list[tuple[str, object]] = []
        self._features, self._key, self._budget = features, (seed, group.key), budget

    def key(self, *parts: int) -> Key:
        """A key for random draws that no other seed or group has."""
        return (*self._key, *map(int, parts))

    def rng(self, *parts: int) -> np.random.Generator:
        return generator(*self.key(*parts))

    def warn(self, code: int, message: str) -> None:
        """Note a departure from the method's definition. The message follows the name of the class."""
        self.notes.append((message, self.labels[code]))

    def rows(self, classes: Mask | None = None) -> Rows:
        """All rows of the marked classes, or of every class, in input order."""
        if classes is None or classes.all():
            return self._index.rows
        if self._is_held:
            return self._index.rows[classes[self._index.rows.code]]
        parts = self._features.map("gathering rows", _class_rows, self._features.parts, self.space, classes)
        return Rows.joined(parts, int(self.counts[classes].sum()))

    def take(self, positions: Ints) -> Rows:
        """The rows at one or more ascending positions."""
        if self._is_held:
            return self._index.rows[self._index.rows.position.searchsorted(positions)]
        parts = self._features.parts
        cuts = pairwise([*positions.searchsorted([part.start for part in parts]).tolist(), len(positions)])
        wanted = [
            (part, positions[start:stop]) for part, (start, stop) in zip(parts, cuts, strict=True) if start < stop
        ]
        return Rows.joined(self._features.map("gathering rows", _rows_at, wanted, self.space), len(positions))

    def by_class(self, classes: Mask) -> Iterator[tuple[int, Rows]]:
        """The code of each marked class, with its rows."""
        if classes.any():
            rows = self.rows(classes)
            for code, own in enumerate(members(rows.code, len(self.counts))):
                if len(own):
                    yield code, rows if len(own) == len(rows) else rows[own]

    def map_blocks(self, function: Callable[..., R], *shared: Any) -> Iterable[R]:
        """Yield `function(index, *shared)` for blocks of rows that cover the dataset, however they are cut."""
        return self._features.map("searching", _map_block, self._blocks(0), function, shared)

    def kneighbors(self, rows: Rows, k: int, *, own_class_first: bool = False) -> Neighbors:
        """The k nearest other rows to some of the dataset's own, by their positions."""
        blocks, prefer = self._blocks(len(rows)), rows.code if own_class_first else None
        if len(blocks) == 1:
            return self._index.own_neighbors(rows, k, own_class_first=own_class_first)
        # The rows' distances among themselves are a first bound on how far to look.
        radius = self.nearest(rows, rows.points, k + 1).distance[:, k].copy() if len(rows) > k else None
        return self._search(blocks, Queries(rows.points, prefer, radius), min(k + 1, self.height)).without(
            rows.position
        )

    def nearest_of_class(self, code: int, rows: Rows, k: int) -> Neighbors:
        """The k nearest rows of one class, which has that many, to some rows of another."""
        blocks = [_ClassBlock(block, code) for block in self._blocks(len(rows))]
        return self._search(blocks, Queries(rows.points, None, None), k)

    def index(self, rows: Rows, distance: Distance | None = None) -> Index:
        """Some held rows in a form that can be searched many times, or sent to `map_blocks`."""
        return Index(distance or self.distance, rows)

    def nearest(self, among: Rows, points: Floats, k: int, prefer: Ints | None = None) -> Neighbors:
        """The k nearest of some held rows to each point, by their places among those rows."""
        return self.index(among).kneighbors(points, k, prefer)

    def neighbors_or_witnesses(self, subjects: Ints, k: int, *, own_class_first: bool = False) -> Ints:
        """For some places in `rows()`, k places whose classes are those of the k nearest neighbours."""
        return neighbors_or_witnesses(self._index, subjects, k, own_class_first=own_class_first)

    @property
    def _is_held(self) -> bool:
        """Whether all rows are here as points, or so few that they may as well be."""
        return "_index" in vars(self) or self.height <= tuning.HELD_ROWS

    @built_once
    def _index(self) -> Index:
        parts = self._features.map("gathering rows", _class_rows, self._features.parts, self.space, None)
        return Index(self.distance, Rows.joined(parts, self.height))

    def _search(self, blocks: Sequence[Block], queries: Queries, k: int) -> Neighbors:
        found = Neighbors.empty(len(queries.points), k, np.min_scalar_type(len(self.counts)))
        search_blocks(blocks, queries, found, self._features.executor.map, self._features.executor.workers)
        return found

    def _blocks(self, queries: int) -> Sequence[Block]:
        """Every block is searched for every query, so blocks grow with the queries to keep the work linear."""
        workers = self._features.executor.workers
        fitting = self._budget // (_SEARCH_BYTES_PER_CELL * self._features.encoder.width + _SEARCH_BYTES_PER_ROW)
        size = max(fitting // workers, tuning.INDEX_ROWS_PER_QUERY * queries, tuning.MIN_INDEX_ROWS)
        if self._is_held or self.height <= size * workers:
            return [_HeldBlock(self._index)]
        blocks, height = [_StreamedBlock([], self.space)], 0
        for part in self._features.parts:
            if height >= size:
                blocks.append(_StreamedBlock([], self.space))
                height = 0
            blocks[-1].parts.append(part)
            height += part.height
        return blocks


class _HeldBlock(NamedTuple):
    held: Index

    def load(self) -> Index:
        return self.held


class _StreamedBlock(NamedTuple):
    parts: list[Part]
    space: Space

    def load(self) -> Index:
        pieces = (_class_rows(part, self.space, None) for part in self.parts)
        return Index(self.space.distance, Rows.joined(pieces, sum(part.height for part in self.parts)))


class _ClassBlock(NamedTuple):
    block: Block
    code: int

    def load(self) -> Index:
        whole = self.block.load()
        return Index(whole.distance, whole.rows[whole.rows.code == self.code])


def neighbor_count(option: str, asked: int, available: int) -> int:
    """The neighbours that a search for this many would find, which must be within the limit."""
    if min(asked, available) > constants.MAX_NEIGHBORS:
        raise ImbalanceError(
            f"`{option}` is {asked:,}, and a row can have {constants.MAX_NEIGHBORS:,} neighbours at most; "
            "it is the size of a neighbourhood, usually 3 to 10, and not a number of rows to add or keep"
        )
    return min(asked, available)


def _map_block(block: Block, function: Callable[..., R], shared: tuple[Any, ...]) -> R:
    return function(block.load(), *shared)


def _class_rows(part: Part, space: Space, classes: Mask | None) -> Rows:
    chunk = part.load()
    if classes is None:
        return Rows(chunk.position, chunk.code, _points(chunk, space, part.height, None))
    wanted = np.flatnonzero(classes)
    chosen = np.flatnonzero(chunk.code == int(wanted[0]) if len(wanted) == 1 else classes[chunk.code])
    return Rows(chunk.positions_of(chosen), chunk.code[chosen], _points(chunk, space, len(chosen), chosen))


def _rows_at(wanted: tuple[Part, Ints], space: Space) -> Rows:
    part, positions = wanted
    chunk = part.load()
    chosen = chunk.position.searchsorted(positions)
    return Rows(positions, chunk.code[chosen], _points(chunk, space, len(chosen), chosen))


def _points(chunk: Chunk, space: Space, count: int, chosen: Ints | None) -> Floats:
    """Encoded in blocks that stay in the cache while they are turned from columns into rows."""

    def encoded(span: slice) -> Floats:
        return space.points(chunk.raw(span if chosen is None else chosen[span]))

    blocks = spans(count, max(1, tuning.ENCODE_CELLS // max(1, len(space.moments.count))))
    if len(blocks) <= 1:
        return np.ascontiguousarray(encoded(slice(0, count)))
    points = np.empty((count, encoded(slice(0, 1)).shape[1]))
    in_parallel(lambda span: np.copyto(points[span], encoded(span)), blocks, "encoding")
    return points
