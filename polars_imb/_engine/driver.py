"""The one driver: count the classes, fit the features, plan, filter each partition, and make each batch."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from polars_imb._engine.class_counts import ClassCounts, Group
from polars_imb._engine.dataset import Dataset
from polars_imb._engine.groups import group_features
from polars_imb._engine.lineage import Lineage
from polars_imb._engine.output import Output, surviving_rows
from polars_imb._engine.plan import Plan
from polars_imb._engine.strategy import Resize, Strategy
from polars_imb._engine.synthesis.new_rows import Synthesis
from polars_imb._engine.targets.kinds import TargetKind, with_classes
from polars_imb._execution.partitions import Partition
from polars_imb._execution.sources import Source
from polars_imb._execution.table import Table
from polars_imb._features.column_roles import ColumnRoles
from polars_imb._features.encoder import Encoder
from polars_imb._features.moments import Moments
from polars_imb._utils.arrays import Ints, sums, tally
from polars_imb._utils.errors import listing, plural, warn
from polars_imb._utils.progress import steps

Algorithm: TypeAlias = Callable[[Dataset, Any], Plan]


def counted(source: Source, roles: ColumnRoles, kind: TargetKind | None) -> tuple[Table, ClassCounts, Any]:
    """
    Read the source once, and keep that reading: a query may give its rows in another order the next time.

    With the rows and their counts comes the target, if its `kind` holds it.
    """
    partitions, target = list(steps(source.store(), "reading")), None
    if kind is not None:
        partitions, target = with_classes(partitions, roles, kind, source.executor)
    counts = ClassCounts(roles, partitions, source.executor)
    return Table(partitions, counts.heights, source.executor), counts, target


@dataclass(frozen=True)
class Resample:
    name: str
    roles: ColumnRoles
    algorithm: Algorithm
    strategy: Strategy
    seed: int
    lineage: Lineage
    kind: TargetKind | None = None

    def run(self, source: Source) -> Iterator[Partition]:
        table, counts, target = counted(source, self.roles, self.kind)
        goals = counts.goals(self.strategy)
        encoder = Encoder.fit(self.roles, table)
        plan, moments = self._plan(table, counts, encoder, goals, source.budget, target)
        self.lineage.added_rows = bool(plan.new_rows)
        self.lineage.dropped_rows = plan.drops_rows(counts.counts) and not self.roles.reweighs
        factors = counts.counts / self._rows_after(table, counts, goals, plan) if self.roles.reweighs else None
        output = Output(self.roles, counts, factors)
        new_rows = Synthesis(table, output, encoder, plan.new_rows, moments).partitions() if plan.new_rows else ()
        return itertools.chain(surviving_rows(table, output, plan), new_rows)

    def _plan(
        self,
        table: Table,
        counts: ClassCounts,
        encoder: Encoder,
        goals: list[tuple[Group, Any]],
        budget: int,
        target: Any,
    ) -> tuple[Plan, list[Moments]]:
        """The plan for all groups, with the moments of the group behind each of its `new_rows`."""
        features = group_features(table, self.roles, counts, encoder, [group for group, _ in goals], budget)
        groups = zip(goals, features, strict=True)
        plans, first_strata, moments, notes = [], [], [], []
        for (group, goal), rows in steps(groups, "groups", len(goals)) if self.roles.by else groups:
            if goal is not None:
                dataset = Dataset(rows, self.roles.options, group, self.seed, budget, target)
                plans.append(self.algorithm(dataset, goal))
                first_strata.append(group.strata.start)
                moments += [dataset.space.moments for _ in plans[-1].new_rows]
                notes.append(dataset.notes)
        report(self, notes)
        return Plan.merged(plans, first_strata), moments

    def _rows_after(self, table: Table, counts: ClassCounts, goals: list[tuple[Group, Any]], plan: Plan) -> Ints:
        if isinstance(self.strategy, Resize):
            return self.strategy.final_counts(goals)
        if plan.new_rows:  # as many as the algorithm saw fit, each plan within one stratum
            firsts = table.take(np.array([new.parents[0] for new in plan.new_rows]), self.roles.strata_keys)
            added = sums(counts.strata(firsts), np.array([new.count for new in plan.new_rows]), len(counts.counts))
            return counts.counts + added.astype(np.int64)
        if not len(plan.dropped):  # only a method with a goal of counts replaces a class
            return counts.counts
        dropped = counts.strata(table.take(plan.dropped, self.roles.strata_keys))
        return np.asarray(counts.counts - tally(dropped, len(counts.counts)))


def report(job: Resample, notes: list[list[tuple[str, object]]]) -> None:
    """Warn once for each kind of note, however many classes and groups it concerns."""
    cases = defaultdict[str, list[tuple[int, object]]](list)
    for group, of_group in enumerate(notes):
        for message, label in of_group:
            cases[message].append((group, label))
    for message, found in cases.items():
        labels = dict.fromkeys(label for _, label in found)
        classes = f"class {listing(labels)}" if len(labels) == 1 else f"each of the classes {listing(labels)}"
        subject = classes if job.kind is None else job.kind.noun
        where = f"in {plural(len({group for group, _ in found}), 'group')}, " if job.roles.by else ""
        warn(f"{job.name}: {where}{subject} of {job.roles.target!r} {message}")
