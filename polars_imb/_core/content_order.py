"""Ranks rows by what they hold, so that the same rows get the same ranks in whatever order they come."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_imb._execution.table import Table
from polars_imb._utils.arrays import Ints, Mask, grouping
from polars_imb._utils.progress import steps


def content_ranks(table: Table, positions: Ints, strata: Ints, columns: Sequence[str]) -> Ints:
    """
    Number some rows from 0: by stratum, then by one column after another while they are tied, then by position.

    Only tied rows are read again. Each belongs to a `run` of equal rows, and together they share the `free` ranks.
    """
    tied = free = np.arange(len(positions), dtype=positions.dtype)
    ranks, run = np.empty_like(tied), strata
    for column in steps(columns, "ordering rows"):
        if not len(tied):
            return ranks
        values = _comparable(table.take(positions[tied], [column]).to_series())
        order = np.argsort(values).astype(tied.dtype)
        order = order[grouping(run[order], int(run.max()) + 1)]
        ranks[tied[order]] = free
        repeats = _repeats(values[order]) & _repeats(run[order])
        still_tied = repeats | np.roll(repeats, -1)
        run = np.zeros_like(tied)
        run[order[still_tied]] = np.cumsum(~repeats[still_tied])
        tied, run, free = tied[run > 0], run[run > 0], free[still_tied]
    ranks[tied[np.argsort(run, kind="stable")]] = free
    return ranks


def _comparable(column: pl.Series) -> NDArray[Any]:
    """Numbers that sort, and are equal, as the column's values do."""
    plain = column.dtype in (pl.Int32, pl.Int64, pl.UInt32, pl.UInt64, pl.Float32, pl.Float64)
    if plain and not column.has_nulls() and not column.is_nan().any():
        return column.to_numpy()
    return column.to_frame().to_struct().rank("dense").to_numpy()


def _repeats(values: NDArray[Any]) -> Mask:
    """Whether each value equals the one before it."""
    return np.append(False, values[1:] == values[:-1])
