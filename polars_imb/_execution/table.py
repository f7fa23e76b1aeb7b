"""Partitions whose heights are known, so that each row has a position."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

from polars_imb._execution.executor import Executor
from polars_imb._execution.partitions import Partition, pick
from polars_imb._utils.arrays import Ints, within
from polars_imb._utils.progress import steps

R = TypeVar("R")


class Placed(NamedTuple):
    partition: Partition
    start: int
    height: int


class Table:
    def __init__(self, partitions: Sequence[Partition], heights: Sequence[int], executor: Executor) -> None:
        firsts = [0, *itertools.accumulate(heights)]
        self.parts = [Placed(*place) for place in zip(partitions, firsts, heights, strict=False) if place[2]]
        self.height, self.executor = firsts[-1], executor

    def map(self, stage: str, function: Callable[..., R], *shared: Any) -> Iterator[R]:
        """Yield `function(placed, *shared)` for each partition."""
        return steps(self.executor.map(function, self.parts, *shared), stage, len(self.parts))

    def take(self, positions: Ints, columns: Sequence[str]) -> pl.DataFrame:
        """The rows at one or more positions, in the order given."""
        order = None if (positions[1:] >= positions[:-1]).all() else np.argsort(positions, kind="stable")
        ascending = positions if order is None else positions[order]
        wanted = [(part, ascending[within(ascending, part.start, part.start + part.height)]) for part in self.parts]
        wanted = [(part, taken) for part, taken in wanted if len(taken)]
        pieces = list(steps(self.executor.map(_take, wanted, columns), "gathering rows", len(wanted)))
        rows = pieces[0] if len(pieces) == 1 else pl.concat(pieces, rechunk=True)
        return rows if order is None else rows[np.argsort(order)]


def _take(wanted: tuple[Placed, Ints], columns: Sequence[str]) -> pl.DataFrame:
    (partition, start, _), positions = wanted
    return pick(partition, partition.read(columns), positions - start)
