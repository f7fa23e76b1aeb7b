"""Keeps `imb_origin`, `imb_row` and `imb_neighbor` true, wherever a frame has them."""

from __future__ import annotations

import numpy as np
import polars as pl

from polars_imb._engine.plan import SampleBatch
from polars_imb._features.column_roles import NEIGHBOR, ORIGIN, ORIGINS, ROW, ColumnRoles
from polars_imb._utils.arrays import Ints


def begin(roles: ColumnRoles, rows: pl.DataFrame, positions: Ints) -> pl.DataFrame:
    """Add the columns to input rows."""
    return rows.with_columns(
        pl.lit("original", ORIGINS).alias(roles.key(ORIGIN)),
        pl.Series(roles.key(ROW), positions, pl.get_index_type()),
        pl.lit(None, pl.get_index_type()).alias(roles.key(NEIGHBOR)),
    )


def mark(
    roles: ColumnRoles, rows: pl.DataFrame, batch: SampleBatch | None = None, parents: pl.DataFrame | None = None
) -> pl.DataFrame:
    """
    Update new rows that carry their base rows' provenance. Without `batch`, they are copies.

    A copy of a synthetic row stays synthetic, with the same parents: it equals no input row.
    """
    names = [name for name in (ORIGIN, NEIGHBOR) if name in roles.output and roles.key(name) in rows.columns]
    if not names:
        return rows
    moved = pl.lit(False)
    partner: pl.Expr = pl.lit(None)
    if batch is not None and batch.neighbor is not None:
        moved = pl.lit(pl.Series(batch.neighbor != batch.base))
        if parents is not None and ROW in roles.output:
            partner = pl.when(moved).then(pl.lit(parents[roles.key(ROW)].gather(batch.neighbor)))
    if batch is not None and batch.shift is not None:
        moved |= pl.lit(pl.Series(np.count_nonzero(batch.shift, axis=1) > 0))
    changes = {}
    if ORIGIN in names:
        synthetic = moved | (pl.col(roles.key(ORIGIN)) == "synthetic")
        changes[ORIGIN] = pl.when(synthetic).then(pl.lit("synthetic")).otherwise(pl.lit("copy"))
    if NEIGHBOR in names:
        changes[NEIGHBOR] = pl.when(moved).then(partner).otherwise(pl.col(roles.key(NEIGHBOR)))
    return rows.with_columns(value.cast(roles.output[name]).alias(roles.key(name)) for name, value in changes.items())
