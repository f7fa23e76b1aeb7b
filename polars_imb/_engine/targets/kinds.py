"""
Targets that are not one label to a row. Each kind derives classes from its target, and the driver goes on as for any.

The target column is held for this, on the machine that runs the driver.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl

from polars_imb._execution.executor import Executor
from polars_imb._execution.partitions import Partition, read_columns
from polars_imb._features.column_roles import ColumnRoles
from polars_imb._utils.arrays import Ints, members, starts
from polars_imb._utils.columns import group_numbers
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.progress import steps


class Derived(NamedTuple):
    """A class for each row, and the target in the form that the algorithm takes, to be indexed by positions."""

    classes: pl.Series
    target: Any


class TargetKind(Protocol):
    @property
    def noun(self) -> str:
        """What a warning calls the rows that an algorithm works on at one time."""

    def derive(self, name: str, target: pl.Series, groups: list[Ints]) -> Derived:
        """`groups` has the positions of each group's rows."""


@dataclass(frozen=True)
class _Classed:
    partition: Partition
    classes: pl.Series

    @property
    def in_memory(self) -> bool:
        return self.partition.in_memory

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        stored = [name for name in columns if name != self.classes.name]
        rows = self.partition.read(stored) if stored else pl.DataFrame(height=len(self.classes))
        return rows if len(stored) == len(columns) else rows.with_columns(self.classes)[list(columns)]


def with_classes(
    partitions: list[Partition], roles: ColumnRoles, kind: TargetKind, executor: Executor
) -> tuple[list[Partition], Any]:
    """The partitions with one more column, and the kind's own form of the target."""
    keys = [roles.key(name) for name in (*roles.by, roles.target)]
    pieces = list(steps(executor.map(read_columns, partitions, keys), "reading", len(partitions)))
    if not any(piece.height for piece in pieces):
        raise ImbalanceError(f"column {roles.target!r} has no rows")
    rows = pl.concat(pieces, rechunk=True)
    groups: list[Ints] = [np.arange(rows.height)]
    if roles.by:
        numbers = rows.select(group_numbers(keys[:-1])).to_series().to_numpy()
        groups = list(members(numbers, int(numbers.max()) + 1))
    classes, target = kind.derive(roles.target, rows[keys[-1]], groups)
    classes, firsts = classes.alias(roles.class_key), starts(np.array([piece.height for piece in pieces])).tolist()
    placed = zip(partitions, firsts, pieces, strict=True)
    return [_Classed(partition, classes.slice(first, piece.height)) for partition, first, piece in placed], target
