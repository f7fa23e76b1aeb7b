"""Reads the input once into a spool, has it planned, and writes out the plan."""

from __future__ import annotations

from collections.abc import Generator, Iterator

import numpy as np
import polars as pl

from polars_imb._core import provenance
from polars_imb._core.class_counts import ClassCounts
from polars_imb._core.lineage import Lineage
from polars_imb._core.plan import Plan
from polars_imb._core.planning import Planner
from polars_imb._core.reweighting import reweighted
from polars_imb._core.strategy import Resize, Strategy
from polars_imb._core.synthesis import new_rows
from polars_imb._execution.source import Input
from polars_imb._execution.spool import Spool, inside
from polars_imb._features.layout import Layout
from polars_imb._utils.arrays import Ints, tally
from polars_imb._utils.progress import steps


def one_pass(layout: Layout, planner: Planner, lineage: Lineage, source: Input) -> Generator[pl.DataFrame]:
    with Spool(source) as spool:
        class_counts = ClassCounts(layout, map(spool.add, source.read()))
        plan = planner(spool, class_counts)
        lineage.added_rows = bool(plan.broods)
        pieces = _output(layout, source, spool, plan)
        if layout.reweighs:
            after = _rows_after(layout, planner.goal, spool, class_counts, plan)
            pieces = (reweighted(layout, class_counts, after, piece) for piece in pieces)
        yield from pieces


def _output(layout: Layout, source: Input, spool: Spool, plan: Plan) -> Iterator[pl.DataFrame]:
    for start, piece in steps(spool.pieces(), "writing", len(spool)):
        yield _survivors(layout, source, plan, start, piece)
    if plan.broods:
        yield from steps(new_rows(layout, spool, plan.broods), "making rows")


def _rows_after(layout: Layout, goal: Strategy, spool: Spool, class_counts: ClassCounts, plan: Plan) -> Ints:
    if isinstance(goal, Resize):
        return class_counts.resized(goal)
    dropped = class_counts.strata(spool.take(plan.drop, layout.strata_keys))
    return class_counts.counts - tally(dropped, len(class_counts.counts))


def _survivors(layout: Layout, source: Input, plan: Plan, start: int, piece: pl.DataFrame) -> pl.DataFrame:
    if layout.begins_provenance:
        piece = provenance.begin(layout, piece, np.arange(start, start + piece.height))
    if layout.grade and plan.grades is not None:
        name, levels = layout.grade
        assert isinstance(levels, pl.Enum)
        grades = levels.categories.cast(levels).gather(plan.grades[start : start + piece.height])
        piece = piece.with_columns(grades.alias(layout.key(name)))
    dropped = inside(plan.drop, start, piece.height)
    if not len(dropped):
        return piece
    kept = np.ones(piece.height, bool)
    kept[dropped] = False
    return source.pick(piece, np.flatnonzero(kept))
