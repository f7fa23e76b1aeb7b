"""The typical training row, against which `with_reasons` explains others."""

from __future__ import annotations

import numpy as np
import polars as pl

from polars_imb._features.selection import is_quantity, scalar_dtype
from polars_imb._utils.arrays import Floats, sums
from polars_imb._utils.columns import physical, unnamed
from polars_imb.model._inputs.levels import level_texts, nan_as_null
from polars_imb.model._inputs.tables import as_frame, is_frame, is_matrix, of_columns, take, to_bytes
from polars_imb.model._inputs.task import Task

_MOST_ROWS = 50_000  # This many rows are enough to place a median.


def typical_row(task: Task) -> bytes | None:
    """Each number's median and each category's commonest level, or null where most values are. It needs columns."""
    if not (is_frame(task.x) or is_matrix(task.x)) or task.spec.form == "raw":
        return None
    rows = np.sort(np.random.default_rng(0).choice(len(task), min(len(task), _MOST_ROWS), replace=False))
    weights = np.ones(len(rows)) if task.weights is None else task.weights[rows]
    columns = zip(task.spec.features, as_frame(take(task.x, rows)), strict=True)
    typical = [_typical(unnamed(column), weights, name in task.spec.levels).alias(name) for name, column in columns]
    return to_bytes(of_columns(typical))


def _typical(column: pl.Series, weights: Floats, is_category: bool) -> pl.Series:
    if not is_category and not is_quantity(scalar_dtype(column.dtype)):  # Free text has no typical value.
        return pl.Series([""] if column.dtype == pl.String else [None])
    if isinstance(column.dtype, pl.Array):
        elements = [_typical(unnamed(part), weights, False) for part in column.arr.to_struct().struct.unnest()]
        return pl.concat(elements).implode().cast(column.dtype)
    column = nan_as_null(column)
    known = column.is_not_null().to_numpy()
    if 2 * weights[known].sum() <= weights.sum() and not known.all():
        return column.clear(1)
    values, weights = column.drop_nulls(), weights[known]
    if is_category:
        levels = level_texts(values).rank("dense").to_numpy()
        return values.gather([int(np.argmax(levels == sums(levels, weights).argmax()))])
    order = physical(values).arg_sort().to_numpy()
    return values.gather([int(order[weights[order].cumsum().searchsorted(weights.sum() / 2)])])
