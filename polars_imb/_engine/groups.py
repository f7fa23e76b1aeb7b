"""A table as the features of each of its groups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_imb._engine.class_counts import ClassCounts, Group
from polars_imb._execution.executor import SerialExecutor
from polars_imb._execution.table import Placed, Table
from polars_imb._features.column_roles import ColumnRoles
from polars_imb._features.encoder import Encoder
from polars_imb._features.parts import FeatureRows, RawRows
from polars_imb._neighbors.rows import Rows
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, Ints, members
from polars_imb._utils.columns import gathered
from polars_imb._utils.progress import steps
from polars_imb._utils.threads import built_once

_SERIAL = SerialExecutor()


@dataclass(frozen=True)
class FramePart:
    """The rows of a partition that are in some consecutive `strata`, or all of them."""

    placed: Placed
    height: int
    roles: ColumnRoles
    counts: ClassCounts
    encoder: Encoder
    strata: slice | None

    @property
    def start(self) -> int:
        return self.placed.start

    def load(self) -> _FrameChunk:
        return _FrameChunk(self)


class _FrameChunk:
    """Reads the labels and the features only if they are asked for."""

    def __init__(self, part: FramePart) -> None:
        self._part = part

    @property
    def position(self) -> Ints:
        places = self._selection[0]
        return self._part.start + (np.arange(self._part.placed.height) if places is None else places)

    @property
    def code(self) -> Ints:
        return self._selection[1]

    def positions_of(self, which: Ints) -> Ints:
        places: Ints = self._places(which)
        return self._part.start + places

    def raw(self, which: Ints | slice, *, categories: bool = True) -> Floats:
        if not self._part.encoder.width:
            return np.empty((len(self.code[which]), 0))
        return self._part.encoder.raw(self._rows(which), categories=categories)

    def numbers(self, which: slice) -> list[NDArray[Any]]:
        return self._part.encoder.numbers(self._rows(which))

    def _rows(self, which: Ints | slice) -> pl.DataFrame:
        places = self._places(which)
        return self._features[places] if isinstance(places, slice) else gathered(self._features, places)

    def _places(self, which: Any) -> Any:
        return which if self._part.strata is None else self._selection[0][which]  # type: ignore[index]

    @built_once
    def _features(self) -> pl.DataFrame:
        return self._part.placed.partition.read(self._part.roles.feature_keys)

    @built_once
    def _selection(self) -> tuple[Ints | None, Ints]:
        part = self._part
        strata = part.counts.strata(part.placed.partition.read(part.roles.strata_keys))
        if part.strata is None:
            return None, strata
        places = np.flatnonzero((strata >= part.strata.start) & (strata < part.strata.stop))
        return places, strata[places] - part.strata.start


def group_features(
    table: Table, roles: ColumnRoles, counts: ClassCounts, encoder: Encoder, groups: Sequence[Group], budget: int
) -> Iterator[FeatureRows]:
    """Small groups are gathered many at a time, in one pass. A large one stays in its partitions."""

    def parts(strata: slice | None) -> list[FramePart]:
        return [FramePart(placed, placed.height, roles, counts, encoder, strata) for placed in table.parts]

    if not roles.by:
        yield FeatureRows(parts(None), encoder, table.executor)
        return
    most_rows = max(budget, tuning.GROUP_BYTES) // (8 * encoder.width + 16)
    for pack in _packs(groups, most_rows):
        of_pack = parts(slice(pack[0].strata.start, pack[-1].strata.stop))
        height = int(counts.counts[pack[0].strata.start : pack[-1].strata.stop].sum())
        if height > most_rows:
            heights = steps(table.executor.map(_height, of_pack), "counting", len(of_pack))
            of_pack = [replace(part, height=height) for part, height in zip(of_pack, heights, strict=True) if height]
            yield FeatureRows(of_pack, encoder, table.executor)
        else:
            rows = Rows.joined(steps(table.executor.map(_raw_rows, of_pack), "gathering rows", len(of_pack)), height)
            yield from (FeatureRows([part], encoder, _SERIAL) for part in _unpacked(rows, pack, encoder))


def _packs(groups: Sequence[Group], most_rows: int) -> Iterator[list[Group]]:
    pack: list[Group] = []
    height = 0
    for group in groups:
        size = sum(group.counts.tolist())
        if pack and height + size > most_rows:
            yield pack
            pack, height = [], 0
        pack.append(group)
        height += size
    yield pack


def _unpacked(rows: Rows, pack: list[Group], encoder: Encoder) -> Iterator[RawRows]:
    firsts = np.array([group.strata.start for group in pack]) - pack[0].strata.start
    group_of = firsts.searchsorted(rows.code, side="right") - 1
    codes = rows.code - firsts[group_of]
    for places in members(group_of, len(pack)):
        yield RawRows(rows.position[places], codes[places], rows.points.take(places, axis=0), len(encoder.units))


def _height(part: FramePart) -> int:
    return len(part.load().code)


def _raw_rows(part: FramePart) -> Rows:
    chunk = part.load()
    return Rows(chunk.position, chunk.code, np.ascontiguousarray(chunk.raw(slice(None))))
