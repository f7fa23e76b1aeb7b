"""
Chooses the test rows of a stratified split.

The two halves of a lazy split may be collected separately, and see their rows in different orders.
So the choice rests on what the rows hold, never on where they stand, and every run must come to the same one.
"""

from __future__ import annotations

import numpy as np
import polars as pl
import polars.selectors as cs

from polars_imb._core.class_counts import ClassCounts
from polars_imb._core.content_order import content_order
from polars_imb._core.draws import sample_ranks
from polars_imb._core.driver import counted
from polars_imb._core.group_split import GroupSplit
from polars_imb._core.lineage import Lineage, refuse_resampled, shows_new_rows
from polars_imb._core.output import Output, surviving_rows
from polars_imb._core.plan import Plan
from polars_imb._execution.partitions import Partition
from polars_imb._execution.sources import Source
from polars_imb._execution.table import Placed, Table
from polars_imb._features.column_roles import ORIGIN, ColumnRoles
from polars_imb._utils.arrays import Ints, Mask, starts
from polars_imb._utils.errors import ImbalanceError, listing, warn
from polars_imb._utils.progress import steps


class Split:
    """Grades every row: 1 for the test side. If the input `may_vary` between runs, each is checked."""

    name = "split"

    def __init__(self, roles: ColumnRoles, fraction: float, seed: int, lineage: Lineage, *, may_vary: bool) -> None:
        self.roles, self._fraction, self._seed, self._lineage, self._may_vary = roles, fraction, seed, lineage, may_vary
        self._fingerprint: int | None = None

    def run(self, source: Source) -> list[Partition]:
        table, counts = counted(source, self.roles)
        traced = ORIGIN in self.roles.schema and any(table.map("reading", _has_new_rows, self.roles.key(ORIGIN)))
        refuse_resampled("split", self._lineage.has_new_rows or traced)
        output = Output(self.roles, counts)
        tested = np.flatnonzero(self._choose(table, output))
        partitions = list(surviving_rows(table, output, Plan(tested, grades=np.ones(len(tested), np.uint8))))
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

    def _choose(self, table: Table, output: Output) -> Mask:
        rng, counts = np.random.default_rng(self._seed), output.counts
        strata = np.concatenate(list(table.map("reading", _strata, output)))
        totals = np.bincount(counts.class_of, counts.counts).astype(np.int64)
        wanted = np.minimum(np.maximum(np.rint(totals * self._fraction), 1), totals - 1).astype(np.int64)
        if self.roles.by:
            return self._choose_groups(table, counts, strata, wanted, rng)
        order, tested = self._order(table, None, strata), np.zeros(table.height, bool)
        for first, count, size in zip(starts(totals), totals.tolist(), wanted.tolist(), strict=True):
            tested[order[first + sample_ranks(count, size, rng)]] = True
        return tested

    def _choose_groups(
        self, table: Table, counts: ClassCounts, strata: Ints, wanted: Ints, rng: np.random.Generator
    ) -> Mask:
        """A row with a null key is a group of its own, numbered after the real groups."""
        keyless, group = counts.null_keys(), counts.group_of[strata]
        singles = np.flatnonzero(keyless[strata])
        singles = singles[self._order(table, singles, strata[singles])]
        group[singles] = counts.group_of[-1] + 1 + np.arange(len(singles))
        numbers, groups = np.unique(np.append(counts.group_of[~keyless], group[singles]), return_inverse=True)
        if len(numbers) < 2:
            raise ImbalanceError(f"{listing(self.roles.by)} forms a single group, which cannot be on both sides")
        classes = np.append(counts.class_of[~keyless], counts.class_of[strata[singles]])
        sizes = np.append(counts.counts[~keyless], np.ones(len(singles), np.int64))
        split = GroupSplit(groups, classes, sizes, wanted, rng)
        if stuck := [counts.labels[code] for code in np.flatnonzero(split.one_sided(split.test_rows))]:
            warn(f"split: the groups leave class {listing(stuck)} of {self.roles.target!r} on one side only")
        tested = np.zeros(numbers[-1] + 1, bool)
        tested[numbers] = split.tested
        return tested[group]

    def _order(self, table: Table, positions: Ints | None, strata: Ints) -> Ints:
        roles = self.roles
        names = [name for name, dtype in roles.schema.items() if name != roles.target and dtype != pl.Object]
        # Floats come last: an aggregation may round them differently from one run to the next.
        names.sort(key=lambda name: roles.schema[name].is_float())
        return content_order(table, positions, strata, [roles.key(name) for name in names])


def _has_new_rows(part: Placed, key: str) -> bool:
    return shows_new_rows(part.partition.read([key]).to_series())


def _strata(part: Placed, output: Output) -> Ints:
    return output.counts.strata(part.partition.read(output.roles.strata_keys))


def _fingerprint(partition: Partition, columns: list[str]) -> int:
    """A sum of row hashes, which no order changes. Floats count to single precision, as their last digits may vary."""
    hashes = partition.read(columns).drop(cs.object()).with_columns(cs.float().cast(pl.Float32)).hash_rows()
    return int(hashes.to_numpy().sum())
