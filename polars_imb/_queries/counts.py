"""Class counts and the ratio between them."""

from __future__ import annotations

from functools import partial

import numpy as np
import polars as pl

from polars_imb._queries.columns import Column
from polars_imb._queries.groups import Groups
from polars_imb._queries.guards import guarded, refuse
from polars_imb._queries.labels import Labels, by_each_label
from polars_imb._queries.tables import AnyFrame, as_series, collected, group_sums, then
from polars_imb._utils.arrays import run_numbers
from polars_imb._utils.columns import (
    Columns,
    Frame,
    Schema,
    col,
    dtype_of,
    indicator_target,
    list_label_dtype,
    null_lists,
    too_few_classes,
)
from polars_imb._utils.labels import are_indicators


def class_counts(frame: AnyFrame, target: str, by: Columns | None = None) -> Frame:
    schema = frame.collect_schema()
    (key, dtype), groups = _counted(schema, target), Groups(schema, by, target)
    index = pl.UInt32() if pl.get_index_type() == pl.UInt32 else pl.UInt64()
    result = groups.schema({"class": dtype, "count": index, "proportion": pl.Float64(), "ratio": pl.Float64()})

    def finish(table: pl.DataFrame) -> pl.DataFrame:
        table = table.with_columns(total=pl.sum("rows").over(groups.keys) if groups.keys else pl.sum("rows"))
        if table["class"].dtype == pl.List:
            table = by_each_label(target, table, "class", *groups.keys, "total")
        table, sizes = groups.sort(table.sort("rows", "class", descending=[True, False], nulls_last=True))
        group, counts = run_numbers(sizes), table["rows"].to_numpy()
        labelled = np.where(table["class"].is_null().to_numpy(), np.nan, counts)
        largest = np.zeros(len(sizes))
        np.fmax.at(largest, group, labelled)
        figures = {"proportion": counts / table["total"].to_numpy(), "ratio": largest[group] / labelled}
        # The partitions of a distributed frame may have more rows than one frame can.
        count = pl.Series("count", counts, index if counts.sum() < 2**32 or index != pl.UInt32 else pl.Int64)
        return groups.result(table, sizes, sizes, [table["class"], count, *as_series(figures)])

    return then(group_sums(frame, {**groups.columns, "class": key}, {}), finish, result)


def class_ratio(frame: AnyFrame, target: str) -> float:
    table = collected(group_sums(frame, {"class": _counted(frame.collect_schema(), target)[0]}, {}))
    if table["class"].dtype == pl.List:
        table = by_each_label(target, table, "class")
    counts = [count for label, count in table.iter_rows() if label is not None]
    if not counts:
        raise too_few_classes(target, [])
    return float(max(counts) / min(counts))


def ratio(target: Column) -> pl.Expr:
    labels, guards = target.expr, []
    if isinstance(target.dtype, pl.List):
        nulls = labels.null_count()
        indicators = are_indicators(labels, list_label_dtype({target.name: target.dtype}, target.name))
        guards = [
            refuse(nulls > 0, partial(null_lists, target.name), nulls),
            refuse(indicators, partial(indicator_target, target.name), in_every_group=True),
        ]
        labels = labels.list.unique().explode()
    elif isinstance(target.dtype, pl.Array):
        raise indicator_target(target.name, target.dtype)
    counts = labels.drop_nulls().drop_nans().unique_counts()
    return guarded(counts.max() / counts.min(), guards)


def _counted(schema: Schema, target: str) -> tuple[pl.Expr, pl.DataType]:
    """What rows are counted by, which may be whole lists, and the dtype of a label."""
    if isinstance(dtype_of(schema, target), pl.List):
        return col(target), list_label_dtype(schema, target)
    labels = Labels.named(schema, target)
    return labels.nan_as_null, labels.dtype
