"""What an algorithm may ask of the rows that it works on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from polars_imb._engine.blocks import ClassBlock, HeldBlock, class_rows, rows_at, streamed_blocks
from polars_imb._engine.class_counts import Group
from polars_imb._engine.draws import Key, generator
from polars_imb._execution.executor import Executor
from polars_imb._features.column_roles import FeatureOptions
from polars_imb._features.parts import FeatureRows, Part
from polars_imb._features.space import Space, fit_space
from polars_imb._neighbors.distance import Distance
from polars_imb._neighbors.index import Index
from polars_imb._neighbors.prefilter import neighbors_or_witnesses
from polars_imb._neighbors.rows import Neighbors, Rows
from polars_imb._neighbors.search import Block, Queries, search_blocks, single_above
from polars_imb._utils import constants, tuning
from polars_imb._utils.arrays import Floats, Ints, Mask, members, spans
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.progress import steps
from polars_imb._utils.threads import built_once

R = TypeVar("R")

_NOTHING = np.empty(0, np.int64)
_SEARCH_BYTES_PER_CELL, _SEARCH_BYTES_PER_ROW = 24, 64


class Dataset:
    """
    A frame or one of its groups, with classes whose codes count from 0: two or more, unless they are derived.

    The rows may be far too many to hold: an algorithm uses memory only for those that it asks for.
    """

    def __init__(
        self, features: FeatureRows, options: FeatureOptions, group: Group, seed: int, budget: int, target: Any = None
    ) -> None:
        self._begin(group, seed, features.executor)
        self.target = target  # of the whole frame, where classes are derived from it (see `targets`)
        self._features, self._options, self._budget = features, options, budget
        self._row_bytes = _SEARCH_BYTES_PER_CELL * features.encoder.width + _SEARCH_BYTES_PER_ROW

    def _begin(self, group: Group, seed: int, executor: Executor) -> None:
        self.labels, self.counts, self.height = group.labels, group.counts, sum(group.counts.tolist())
        self.notes: list[tuple[str, object]] = []
        self._key, self._executor = (seed, group.key), executor

    @built_once
    def space(self) -> Space:
        return fit_space(self._options, self._features)

    @property
    def distance(self) -> Distance:
        return self.space.distance

    @property
    def is_small(self) -> bool:
        """Whether all rows may as well be held, for an algorithm that is quicker if they are."""
        if self._is_held:
            return True
        budget = 0 if self._executor.remote else tuning.HELD_BUDGETS * self._budget
        return self.height <= max(budget // self._row_bytes, tuning.MIN_INDEX_ROWS)

    @property
    def positions(self) -> Ints:
        return np.concatenate(list(self._features.map("reading", _positions, self._features.parts)))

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
        return self._gathered(classes, int(self.counts[classes].sum()))

    def take(self, positions: Ints) -> Rows:
        """The rows at one or more ascending positions."""
        if self._is_held:
            return self._index.rows[self._index.rows.position.searchsorted(positions)]
        return self._taken(positions, self.space)

    def numbers(self, rows: Rows) -> Floats:
        """The numeric features of some rows, and then their numeric target, in the units in which rows are made."""
        if self.space.transform is None:
            return np.column_stack([rows.points[:, : len(self.distance.weights)], self.target[rows.position]])
        plain = self._taken(rows.position, replace(self.space, transform=None))
        return np.column_stack([plain.points[:, : len(self._features.encoder.units)], self.target[rows.position]])

    def _taken(self, positions: Ints, space: Space) -> Rows:
        parts = self._features.parts
        cuts = pairwise([*positions.searchsorted([part.start for part in parts]).tolist(), len(positions)])
        wanted = [
            (part, positions[start:stop]) for part, (start, stop) in zip(parts, cuts, strict=True) if start < stop
        ]
        return Rows.joined(self._features.map("gathering rows", rows_at, wanted, space), len(positions))

    def by_class(self, classes: Mask) -> Iterator[tuple[int, Rows]]:
        """The code of each marked class, with its rows."""
        if classes.any():
            rows = self.rows(classes)
            for code, places in enumerate(members(rows.code, len(self.counts))):
                if len(places):
                    yield code, rows if len(places) == len(rows) else rows[places]

    def index(self, rows: Rows, distance: Distance | None = None) -> Index:
        """Some held rows in a form that can be searched many times, or sent to `map_blocks`."""
        return Index(distance or self.distance, rows)

    def map_blocks(
        self, function: Callable[..., R], *shared: Any, held: int = 0, without: Ints = _NOTHING
    ) -> Iterable[R]:
        """
        Yield `function(index, *shared)` for blocks that cover all rows but those `without`, however they are cut.

        Blocks are made several times as large as a number of `held` rows.
        """
        blocks = self._blocks(held, without)
        return steps(self._executor.map(_map_block, blocks, function, shared), "searching", len(blocks))

    def kneighbors(
        self,
        rows: Rows,
        k: int,
        *,
        own_class_first: bool = False,
        radius: Floats | None = None,
        without: Ints = _NOTHING,
    ) -> Neighbors:
        """
        The k nearest other rows to some of the dataset's own, by their positions, and none of those `without`.

        A `radius` within which each row is known to have k neighbours makes it quicker.
        """
        blocks, prefer = self._blocks(len(rows), without), rows.code if own_class_first else None
        if self._is_held and not len(without):
            return self._index.own_neighbors(rows, k, own_class_first=own_class_first, radius=radius)
        if radius is None and len(rows) > k:  # their distances among themselves are one
            radius = self._radii(rows, k + 1)
        found = self._search(blocks, Queries(rows.points, prefer, radius), min(k + 1, self.height - len(without)))
        return found.without(rows.position)

    def nearest_of_class(self, code: int, rows: Rows, k: int) -> Neighbors:
        """The k nearest rows of one class, which has that many, to some rows of another."""
        blocks = [ClassBlock(block, code) for block in self._blocks(len(rows), _NOTHING)]
        return self._search(blocks, Queries(rows.points, None, None), k)

    def nearest(self, among: Rows, points: Floats, k: int, prefer: Ints | None = None) -> Neighbors:
        """The k nearest of some held rows to each point, by their places among those rows."""
        if not self._is_for_workers(points):
            return self.index(among).kneighbors(points, k, prefer)
        found = Neighbors.empty(len(points), min(k, len(among)), among.code.dtype)
        for places, part in self._ask_workers(_nearest, among, Queries(points, prefer, None), k):
            found.put(places, part)
        return found

    def _radii(self, rows: Rows, k: int) -> Floats:
        """The distance from each of some rows to the k-th nearest among them. Workers send back nothing else."""
        if not self._is_for_workers(rows.points):
            return _radius_of(self.nearest(rows, rows.points, k))
        radii = np.empty(len(rows))
        for places, part in self._ask_workers(_radius, rows, Queries(rows.points, None, None), k):
            radii[places] = part
        return radii

    def _is_for_workers(self, points: Floats) -> bool:
        return self._executor.remote and len(points) > tuning.REMOTE_QUERY_ROWS

    def _ask_workers(self, task: Callable[..., R], among: Rows, queries: Queries, k: int) -> Iterable[tuple[Ints, R]]:
        """A task's results for each share of the queries, with the places of that share."""
        index, executor, count = self.index(among), self._executor, len(queries.points)
        order = np.argsort(queries.points[:, 0])  # so that a task's points are near each other, and share the work
        size = max(tuning.REMOTE_QUERY_ROWS, min(tuning.QUERY_ROWS, count // (4 * executor.workers) + 1))
        parts = [order[span] for span in spans(count, size)]
        return zip(parts, steps(executor.map(task, parts, index, queries, k), "searching", len(parts)), strict=True)

    def neighbors_or_witnesses(self, subjects: Ints, k: int, *, own_class_first: bool = False) -> Ints:
        """For some places in `rows()`, k places whose classes are those of the k nearest neighbours."""
        return neighbors_or_witnesses(self._index, subjects, k, own_class_first=own_class_first)

    @property
    def _is_held(self) -> bool:
        """Whether all rows are here as points, or so few that they may as well be."""
        return "_index" in vars(self) or self.height <= tuning.HELD_ROWS

    @built_once
    def _index(self) -> Index:
        rows = self._gathered(None, self.height)
        return Index(self.distance, rows)

    def _gathered(self, classes: Mask | None, height: int) -> Rows:
        needed = height * self._row_bytes
        if needed > tuning.CHECKED_BYTES and needed > (room := self._executor.memory()):
            raise ImbalanceError(
                f"this method holds {'all ' if classes is None else ''}{height:,} rows in one place, which takes about "
                f"{needed / 1e9:,.1f} GB, and {room / 1e9:,.1f} GB is free there; use fewer rows or `features`, "
                "as by `random_under` first, or more memory"
            )
        parts = self._features.map("gathering rows", class_rows, self._features.parts, self.space, classes)
        return Rows.joined(parts, height)

    def _search(self, blocks: Sequence[Block], queries: Queries, k: int) -> Neighbors:
        found = Neighbors.empty(len(queries.points), k, np.min_scalar_type(len(self.counts)))
        search_blocks(blocks, queries, found, self._executor.map, self._executor.workers)
        return found

    def _blocks(self, queries: int, without: Ints) -> Sequence[Block]:
        """Every block is searched for every query, so blocks grow with the queries to keep the work linear."""
        executor = self._executor
        wanted = min(tuning.INDEX_ROWS_PER_QUERY * queries, max(queries, tuning.INDEX_BYTES // self._row_bytes))
        size = max(self._budget // self._row_bytes // executor.workers, wanted, tuning.MIN_INDEX_ROWS)
        fits = self.height <= (tuning.MIN_INDEX_ROWS if executor.remote else size * executor.workers)
        if (self._is_held or fits) and not len(without):
            return [HeldBlock(self._index)]
        return streamed_blocks(self._features.parts, self.space, size, executor.workers, without)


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


def _nearest(places: Ints, index: Index, queries: Queries, k: int) -> Neighbors:
    return index.kneighbors(queries.points[places], k, None if queries.prefer is None else queries.prefer[places])


def _radius(places: Ints, index: Index, queries: Queries, k: int) -> Floats:
    return _radius_of(_nearest(places, index, queries, k))


def _radius_of(found: Neighbors) -> Floats:
    return single_above(found.distance[:, -1])


def _positions(part: Part) -> Ints:
    return part.load().position
