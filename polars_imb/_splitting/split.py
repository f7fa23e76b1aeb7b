"""
What every split shares.

The two halves of a lazy split may be collected separately, and see their rows in different orders.
So the choice rests on what the rows hold, never on where they stand, and every run must come to the same one.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl
import polars.selectors as cs

from polars_imb._engine.class_counts import ClassCounts
from polars_imb._engine.driver import counted
from polars_imb._engine.lineage import Lineage, refuse_resampled, shows_new_rows
from polars_imb._engine.output import Output, surviving_rows
from polars_imb._engine.plan import Plan
from polars_imb._engine.targets.kinds import TargetKind
from polars_imb._execution.partitions import Partition
from polars_imb._execution.sources import PartitionedSource, Source
from polars_imb._execution.table import Placed, Table
from polars_imb._features.column_roles import ORIGIN, ColumnRoles
from polars_imb._utils.arrays import Ints, sums
from polars_imb._utils.columns import Frame, too_few_classes
from polars_imb._utils.errors import ImbalanceError, TooManyClassesError
from polars_imb._utils.labels import are_quantities
from polars_imb._utils.progress import steps

FrameT = TypeVar("FrameT", bound=Frame)

TRAIN, TEST, NEITHER = range(3)


class Split(ABC):
    """Marks every row with its side. If the input `may_vary` between runs, each is checked."""

    name = "split"
    as_amounts: Callable[[], Split] | None = None  # for integers, whose counts may show that they are not classes

    def __init__(
        self, roles: ColumnRoles, kind: TargetKind | None, fraction: float, lineage: Lineage, *, may_vary: bool
    ) -> None:
        self._kind = kind
        self.roles, self._fraction, self._lineage, self._may_vary = roles, fraction, lineage, may_vary
        self._fingerprint: int | None = None

    @abstractmethod
    def _sides(self, table: Table, counts: ClassCounts, strata: Ints, target: Any) -> Ints:
        """The `target` is None if it is the classes themselves."""

    def run(self, source: Source) -> list[Partition]:
        stored = PartitionedSource(list(steps(source.store(), "reading")), source.executor, source.budget)
        try:
            table, counts, target = counted(stored, self.roles, self._kind)
        except TooManyClassesError:
            if self.as_amounts is None:
                raise
            return self.as_amounts().run(stored)
        if self.as_amounts is not None and are_quantities(sums(counts.class_of, counts.counts)):
            return self.as_amounts().run(stored)
        if target is None and len(counts.labels) < 2:
            raise too_few_classes(self.roles.target, counts.labels)
        traced = ORIGIN in self.roles.schema and any(table.map("reading", _has_new_rows, self.roles.key(ORIGIN)))
        refuse_resampled(self.name, self._lineage.has_new_rows or traced)
        output = Output(self.roles, counts)
        sides = self._sides(table, counts, np.concatenate(list(table.map("reading", _strata, output))), target)
        partitions = list(surviving_rows(table, output, Plan.marking(sides)))
        if self._may_vary:
            hashes = steps(source.executor.map(_fingerprint, partitions, self.roles.output_keys), "checking")
            self._check_repeats(sum(hashes) % 2**64)
        return partitions

    def _check_repeats(self, fingerprint: int) -> None:
        if self._fingerprint not in (None, fingerprint):
            raise ImbalanceError(
                f"the query before `{self.name}` gave other rows than when it last ran, so the parts could overlap; "
                "collect them together with `pl.collect_all`, or collect or sink the query before splitting it"
            )
        self._fingerprint = fingerprint


def one_side(column: str, side: int, marked: FrameT) -> FrameT:
    if isinstance(marked, pl.LazyFrame):
        return cast(FrameT, marked.filter(pl.col(column) == side).drop(column))
    rows = marked.clone()
    sides = rows.drop_in_place(column)  # which, unlike `drop`, runs no query
    return cast(FrameT, rows.filter(sides == side))


def _has_new_rows(part: Placed, key: str) -> bool:
    return shows_new_rows(part.partition.read([key]).to_series())


def _strata(part: Placed, output: Output) -> Ints:
    return output.counts.strata(part.partition.read(output.roles.strata_keys))


def _fingerprint(partition: Partition, columns: list[str]) -> int:
    """A sum of row hashes, which no order changes. Floats count to single precision, as their last digits may vary."""
    hashes = partition.read(columns).drop(cs.object()).with_columns(cs.float().cast(pl.Float32)).hash_rows()
    return int(hashes.to_numpy().sum())


def rows_to_test(height: int, fraction: float) -> int:
    """The rows that are asked for, leaving one on each side at least."""
    return min(max(round(fraction * height), 1), height - 1)
