"""Runs an algorithm on a spool: on the whole frame, or on each group as if it were a frame of its own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_imb._core.class_counts import ClassCounts, Group
from polars_imb._core.dataset import Dataset, HeldData
from polars_imb._core.plan import Plan
from polars_imb._core.spooled import SpooledData
from polars_imb._core.strategy import Strategy
from polars_imb._execution.spool import Spool
from polars_imb._features.encoder import Encoder
from polars_imb._features.layout import Layout
from polars_imb._features.moments import Moments
from polars_imb._features.space import fit_space
from polars_imb._neighbors import Rows
from polars_imb._utils.arrays import Floats, Ints, members
from polars_imb._utils.errors import listing, plural, warn
from polars_imb._utils.progress import steps

Algorithm: TypeAlias = Callable[[Dataset, Any], Plan]
_Notes: TypeAlias = list[tuple[str, object]]


@dataclass(frozen=True)
class Planner:
    name: str
    layout: Layout
    algorithm: Algorithm
    goal: Strategy
    seed: int

    def __call__(self, spool: Spool, class_counts: ClassCounts) -> Plan:
        goals, rng = class_counts.goals(self.goal), np.random.default_rng(self.seed)
        if not self.layout.by:
            data = SpooledData(spool, self.layout, class_counts, rng)
            plan = self.algorithm(data, goals[0][1])
            self._report([data.notes])
            return _with_moments(plan, data.moments)

        encoder = Encoder(self.layout, spool.column)
        frame = pl.concat(piece for _, piece in spool.pieces(self.layout.strata_keys + self.layout.feature_keys))
        encoder.learn(frame)
        raw, strata = encoder.raw(frame), class_counts.strata(frame)
        encoder.check(Moments.of(raw[:, : len(encoder.units)]))
        del frame
        parts, notes = [], []
        groups = zip(goals, members(class_counts.group_of[strata], len(goals)), strict=True)
        for (group, goal), rows in steps(groups, "groups", len(goals)):
            if goal is not None:
                own = raw[rows]
                moments = Moments.of(own[:, : len(encoder.units)])
                held = self._hold(group, own, strata[rows] - group.strata.start, encoder, moments, rng)
                parts.append((rows, _with_moments(self.algorithm(held, goal), moments)))
                notes.append(held.notes)
        self._report(notes)
        return Plan.merged(parts, spool.height)

    def _hold(
        self, group: Group, raw: Floats, labels: Ints, encoder: Encoder, moments: Moments, rng: np.random.Generator
    ) -> Dataset:
        feature_options, units = self.layout.feature_options, encoder.units
        codes = enumerate(raw.T[len(units) :], start=len(units))
        ids = (column for column, own in codes if len(np.unique(own)) == len(own))
        space = fit_space(
            feature_options.scale,
            feature_options.metric,
            moments,
            units,
            encoder.epsilons,
            lambda: [(raw, labels)],
            ids,
        )
        points = np.ascontiguousarray(space.points(raw))
        return HeldData(Rows(np.arange(len(raw)), labels, points), group.labels, space.metric, rng)

    def _report(self, notes: list[_Notes]) -> None:
        """Warn once for each kind of note, however many classes and groups it concerns."""
        cases = defaultdict[str, list[tuple[int, object]]](list)
        for group, own in enumerate(notes):
            for message, label in own:
                cases[message].append((group, label))
        for message, found in cases.items():
            labels = dict.fromkeys(label for _, label in found)
            classes = f"class {listing(labels)}" if len(labels) == 1 else f"each of the classes {listing(labels)}"
            where = f"in {plural(len({group for group, _ in found}), 'group')}, " if self.layout.by else ""
            warn(f"{self.name}: {where}{classes} of {self.layout.target!r} {message}")


def _with_moments(plan: Plan, moments: Moments) -> Plan:
    return replace(plan, broods=[replace(brood, moments=moments) for brood in plan.broods])
