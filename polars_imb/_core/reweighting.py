"""Keeps each class's total `imb_weight` as a sampler changes its number of rows."""

from __future__ import annotations

import polars as pl

from polars_imb._core.class_counts import ClassCounts
from polars_imb._features.layout import WEIGHT, Layout
from polars_imb._utils.arrays import Ints


def reweighted(layout: Layout, class_counts: ClassCounts, after: Ints, rows: pl.DataFrame) -> pl.DataFrame:
    """Multiply the weights of some output rows by their stratum's rows before / rows `after`."""
    key, factors = layout.key(WEIGHT), pl.Series((class_counts.counts / after)[class_counts.strata(rows)])
    weights = rows[key].cast(pl.Float64) * factors if WEIGHT in layout.schema else factors
    rows = rows.with_columns(weights.cast(layout.output[WEIGHT]).alias(key))
    return rows[[layout.key(name) for name in layout.output]]
