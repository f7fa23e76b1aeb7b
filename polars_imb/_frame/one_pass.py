"""Reads the input once into a spool, has it planned, and writes out the plan."""

from __future__ import annotations

from collections.abc import Generator, Iterator

import numpy as np
import polars as pl

from polars_imb._arrays import Ints, tally
from polars_imb._frame import provenance
from polars_imb._frame.census import Census
from polars_imb._frame.layout import Layout
from polars_imb._frame.lineage import Lineage
from polars_imb._frame.nursery import new_rows
from polars_imb._frame.planning import Planner
from polars_imb._frame.reweighting import reweighted
from polars_imb._frame.source import Input
from polars_imb._frame.spool import Spool, inside
from polars_imb._progress import steps
from polars_imb._samplers.goals import Goal, Resize
from polars_imb._samplers.plan import Plan


def one_pass(layout: Layout, planner: Planner, lineage: Lineage, source: Input) -> Generator[pl.DataFrame]:
    with Spool(source) as spool:
        census = Census(layout, map(spool.add, source.read()))
        plan = planner(spool, census)
        lineage.added_rows = bool(plan.broods)
        pieces = _output(layout, source, spool, plan)
        if layout.reweighs:
            after = _rows_after(layout, planner.goal, spool, census, plan)
            pieces = (reweighted(layout, census, after, piece) for piece in pieces)
        yield from pieces


def _output(layout: Layout, source: Input, spool: Spool, plan: Plan) -> Iterator[pl.DataFrame]:
    for start, piece in steps(spool.pieces(), "writing", len(spool)):
        yield _survivors(layout, source, plan, start, piece)
    if plan.broods:
        yield from steps(new_rows(layout, spool, plan.broods), "making rows")


def _rows_after(layout: Layout, goal: Goal, spool: Spool, census: Census, plan: Plan) -> Ints:
    if isinstance(goal, Resize):
        return census.resized(goal)
    dropped = census.strata(spool.take(plan.drop, layout.strata_keys))
    return census.counts - tally(dropped, len(census.counts))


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
