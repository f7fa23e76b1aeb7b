"""
Picks rows by their rank within their class: one pass counts, the next picks, and nothing is stored.

A query may give its rows in another order each time, so only the counts carry over.
"""

from __future__ import annotations

from collections.abc import Callable, Generator

import numpy as np
import polars as pl

from polars_imb._core import provenance
from polars_imb._core.class_counts import ClassCounts
from polars_imb._core.lineage import Lineage
from polars_imb._core.reweighting import reweighted
from polars_imb._core.strategy import Resize
from polars_imb._execution.source import Input
from polars_imb._features.layout import Layout
from polars_imb._utils.arrays import Ints, grouping, ranges, starts, tally
from polars_imb._utils.errors import ImbalanceError

Picker = Callable[[int, int, np.random.Generator], Ints]


def two_passes(
    layout: Layout, pick: Picker, goal: Resize, seed: int, lineage: Lineage, source: Input
) -> Generator[pl.DataFrame]:
    class_counts = ClassCounts(layout, source.read(layout.strata_keys))
    keeps = class_counts.resized(goal)
    rng = np.random.default_rng(seed)
    # Think of the strata as laid end to end. `picked` holds places in that line, `seen` each stratum's next.
    seen, ends = starts(class_counts.counts), np.cumsum(class_counts.counts)
    strata = zip(seen.tolist(), class_counts.counts.tolist(), keeps.tolist(), strict=True)
    picked = np.concatenate([first + pick(count, keep, rng) for first, count, keep in strata])
    lineage.added_rows = bool((picked[1:] == picked[:-1]).any())

    def taken_from(piece: pl.DataFrame, rows: Ints) -> pl.DataFrame:
        piece = source.pick(piece, rows)
        return reweighted(layout, class_counts, keeps, piece) if layout.reweighs else piece

    start, repeats = 0, []
    for piece in source.read():
        codes = class_counts.strata(piece)
        sizes = tally(codes, len(seen))
        if sizes.sum() < piece.height or (seen + sizes > ends).any():
            raise _changed(layout)
        first = np.searchsorted(picked, seen)
        taken = np.searchsorted(picked, seen + sizes) - first
        places = picked[ranges(first, taken)] - np.repeat(seen - starts(sizes), taken)
        rows = np.sort(grouping(codes, len(seen))[places])
        if layout.begins_provenance:
            piece = provenance.begin(layout, piece, np.arange(start, start + piece.height))
        again = np.flatnonzero(rows[1:] == rows[:-1])
        if len(again):
            repeats.append(provenance.mark(layout, taken_from(piece, rows[again])))
        yield taken_from(piece, np.delete(rows, again))
        start, seen = start + piece.height, seen + sizes
    if (seen != ends).any():
        raise _changed(layout)
    yield from repeats


def _changed(layout: Layout) -> ImbalanceError:
    return ImbalanceError(
        f"the class counts of {layout.target!r} changed between two readings of the query; "
        "its source must stay the same while it runs, so seed any sampling in it, or collect it first"
    )
