"""Reads the input once into a spool, has it planned, and writes out the plan."""

from __future__ import annotations

from collections.abc import Callable, Generator

import numpy as np
import polars as pl

from polars_imb._frame import provenance
from polars_imb._frame.census import Census
from polars_imb._frame.layout import Layout
from polars_imb._frame.nursery import new_rows
from polars_imb._frame.source import Input
from polars_imb._frame.spool import Spool, inside
from polars_imb._progress import steps
from polars_imb._samplers.plan import Plan


def one_pass(layout: Layout, planner: Callable[[Spool, Census], Plan], source: Input) -> Generator[pl.DataFrame]:
    with Spool(source) as spool:
        census = Census(layout, map(spool.add, source.read()))
        plan = planner(spool, census)
        for start, piece in steps(spool.pieces(), "writing", len(spool)):
            yield _survivors(layout, source, plan, start, piece)
        if plan.broods:
            yield from steps(new_rows(layout, spool, plan.broods), "making rows")


def _survivors(layout: Layout, source: Input, plan: Plan, start: int, piece: pl.DataFrame) -> pl.DataFrame:
    if layout.begins_provenance:
        piece = provenance.begin(layout, piece, np.arange(start, start + piece.height))
    if layout.grade and plan.grades is not None:
        name, levels = layout.grade
        grades = levels.categories.cast(levels).gather(plan.grades[start : start + piece.height])
        piece = piece.with_columns(grades.alias(layout.key(name)))
    dropped = inside(plan.drop, start, piece.height)
    if not len(dropped):
        return piece
    kept = np.ones(piece.height, bool)
    kept[dropped] = False
    return source.pick(piece, np.flatnonzero(kept))
