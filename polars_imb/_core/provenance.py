"""Keeps `imb_origin`, `imb_row` and `imb_neighbor` true, wherever a frame has them."""

from __future__ import annotations

import numpy as np
import polars as pl

from polars_imb._core.plan import SampleBatch
from polars_imb._features.layout import NEIGHBOR, ORIGIN, ORIGINS, ROW, Layout
from polars_imb._utils.arrays import Ints


def begin(layout: Layout, rows: pl.DataFrame, positions: Ints) -> pl.DataFrame:
    """Add the columns to input rows."""
    return rows.with_columns(
        pl.lit("original", ORIGINS).alias(layout.key(ORIGIN)),
        pl.Series(layout.key(ROW), positions, pl.get_index_type()),
        pl.lit(None, pl.get_index_type()).alias(layout.key(NEIGHBOR)),
    )


def mark(
    layout: Layout, rows: pl.DataFrame, births: SampleBatch | None = None, parents: pl.DataFrame | None = None
) -> pl.DataFrame:
    """
    Update new rows that carry their base rows' provenance. Without `births`, they are copies.

    A copy of a synthetic row stays synthetic, with the same parents: it equals no input row.
    """
    if ORIGIN not in layout.output and NEIGHBOR not in layout.output:
        return rows
    moved, partner = pl.lit(False), pl.lit(None)
    if births is not None and births.shift is not None:
        moved = pl.lit(pl.Series(np.count_nonzero(births.shift, axis=1) > 0))
    elif births is not None and births.neighbor is not None:
        moved = pl.lit(pl.Series(births.neighbor != births.base))
        if parents is not None and ROW in layout.output:
            partner = pl.lit(parents[layout.key(ROW)].gather(births.neighbor))
    changes = {}
    if ORIGIN in layout.output:
        synthetic = moved | (pl.col(layout.key(ORIGIN)) == "synthetic")
        changes[ORIGIN] = pl.when(synthetic).then(pl.lit("synthetic")).otherwise(pl.lit("copy"))
    if NEIGHBOR in layout.output:
        changes[NEIGHBOR] = pl.when(moved).then(partner).otherwise(pl.col(layout.key(NEIGHBOR)))
    return rows.with_columns(value.cast(layout.output[name]).alias(layout.key(name)) for name, value in changes.items())
