"""
What every split shares.

The two halves of a lazy split may be collected separately, and see their rows in different orders.
So the choice rests on what the rows hold, never on where they stand, and every run must come to the same one.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl
import polars.selectors as cs

from polars_imb._core.class_counts import ClassCounts, count_strata, summed_counts
from polars_imb._core.driver import counted
from polars_imb._core.lineage import Lineage, refuse_resampled, shows_new_rows
from polars_imb._core.output import Output, surviving_rows
from polars_imb._core.plan import Plan
from polars_imb._core.targets import TargetKind
from polars_imb._execution.partitions import Partition
from polars_imb._execution.sources import PartitionedSource, Source
from polars_imb._execution.table import Placed, Table
from polars_imb._features.column_roles import ORIGIN, ColumnRoles
from polars_imb._utils.arrays import Ints
from polars_imb._utils.columns import Frame, too_few_classes
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.labels import are_quantities
from polars_imb._utils.progress import steps

FrameT = TypeVar("FrameT", bound=Frame)

TRAIN, TEST, NEITHER = range(3)


class Split(ABC):
    """Grades every row with its side. If the input `may_vary` between runs, each is checked."""

    name = "split"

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
        table, counts, target = counted(source, self.roles, self._kind)
        if target is None and len(counts.labels) < 2:
            raise too_few_classes(self.roles.target, counts.labels)
        traced = ORIGIN in self.roles.schema and any(table.map("reading", _has_new_rows, self.roles.key(ORIGIN)))
        refuse_resampled("split", self._lineage.has_new_rows or traced)
        output = Output(self.roles, counts)
        sides = self._sides(table, counts, np.concatenate(list(table.map("reading", _strata, output))), target)
        listed = np.flatnonzero(sides != TRAIN)
        partitions = list(surviving_rows(table, output, Plan(listed, grades=sides[listed])))
        if self._may_vary:
            sums = steps(source.executor.map(_fingerprint, partitions, self.roles.output_keys), "checking")
            self._check_repeats(sum(sums) % 2**64)
        return partitions

    def _check_repeats(self, fingerprint: int) -> None:
        if self._fingerprint not in (None, fingerprint):
            raise ImbalanceError(
                "the query before `split` gave other rows than when it last ran, so the halves could overlap; "
                "collect them together with `pl.collect_all`, or collect or sink the query before splitting it"
            )
        self._fingerprint = fingerprint


@dataclass(frozen=True)
class IntegerSplit:
    """Integers are classes or amounts, which only their counts can tell. Only amounts need the target held."""

    as_classes: Split
    as_amounts: Split
    name = "split"

    @property
    def roles(self) -> ColumnRoles:
        return self.as_classes.roles

    def run(self, source: Source) -> list[Partition]:
        stored = PartitionedSource(list(steps(source.store(), "reading")), source.executor, source.budget)
        tables = list(steps(source.executor.map(count_strata, stored.partitions, [self.roles.class_key]), "reading"))
        amounts = bool(tables) and are_quantities(summed_counts(tables, [self.roles.class_key])["rows"])
        return (self.as_amounts if amounts else self.as_classes).run(stored)


def one_side(column: str, side: int, graded: FrameT) -> FrameT:
    return cast(FrameT, graded.filter(pl.col(column) == side).drop(column))


def _has_new_rows(part: Placed, key: str) -> bool:
    return shows_new_rows(part.partition.read([key]).to_series())


def _strata(part: Placed, output: Output) -> Ints:
    return output.counts.strata(part.partition.read(output.roles.strata_keys))


def _fingerprint(partition: Partition, columns: list[str]) -> int:
    """A sum of row hashes, which no order changes. Floats count to single precision, as their last digits may vary."""
    hashes = partition.read(columns).drop(cs.object()).with_columns(cs.float().cast(pl.Float32)).hash_rows()
    return int(hashes.to_numpy().sum())
