"""Class counts and the ratio between them."""

from __future__ import annotations

import numpy as np
import polars as pl

from polars_imb._queries.groups import Groups
from polars_imb._queries.labels import Labels
from polars_imb._queries.tables import AnyFrame, as_series, collected, group_sums, then
from polars_imb._utils.columns import Columns, Frame, too_few_classes


def class_counts(frame: AnyFrame, target: str, by: Columns | None = None) -> Frame:
    schema = frame.collect_schema()
    labels, groups = Labels.named(schema, target), Groups(schema, by, target)
    index = pl.UInt32() if pl.get_index_type() == pl.UInt32 else pl.UInt64()
    result = groups.schema({"class": labels.dtype, "count": index, "proportion": pl.Float64(), "ratio": pl.Float64()})

    def finish(table: pl.DataFrame) -> pl.DataFrame:
        table, sizes = groups.sort(table.sort("rows", "class", descending=[True, False], nulls_last=True))
        group, counts = np.arange(len(sizes)).repeat(sizes), table["rows"].to_numpy()
        labelled = np.where(table["class"].is_null().to_numpy(), np.nan, counts)
        largest = np.zeros(len(sizes))
        np.fmax.at(largest, group, labelled)
        figures = {"proportion": counts / np.bincount(group, counts)[group], "ratio": largest[group] / labelled}
        # The partitions of a distributed frame may have more rows than one frame can.
        count = pl.Series("count", counts, index if counts.sum() < 2**32 or index != pl.UInt32 else pl.Int64)
        return groups.result(table, sizes, sizes, [table["class"], count, *as_series(figures)])

    return then(group_sums(frame, {**groups.columns, "class": labels.nan_as_null}, {}), finish, result)


def class_ratio(frame: AnyFrame, target: str) -> float:
    labels = Labels.named(frame.collect_schema(), target)
    table = collected(group_sums(frame, {"class": labels.nan_as_null}, {}))
    counts = [count for label, count in table.iter_rows() if label is not None]
    if not counts:
        raise too_few_classes(target, [])
    return float(max(counts) / min(counts))


def ratio(labels: pl.Expr) -> pl.Expr:
    counts = labels.drop_nulls().drop_nans().unique_counts()
    return counts.max() / counts.min()
