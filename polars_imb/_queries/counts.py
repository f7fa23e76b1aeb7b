"""Class counts and the ratio between them."""

from __future__ import annotations

import polars as pl

from polars_imb._queries.groups import AnyFrame, Groups, group_sums
from polars_imb._queries.labels import Labels
from polars_imb._utils.columns import Columns, too_few_classes


def class_counts(frame: AnyFrame, target: str, by: Columns | None = None) -> pl.LazyFrame:
    schema = frame.collect_schema()
    labels, groups = Labels.named(schema, target), Groups(schema, by, target)
    label, count = pl.col("class"), pl.col("count")
    table = group_sums(frame, *groups.columns, labels.nan_as_null.alias("class"), count=pl.len())
    # Polars divides by a scalar through its reciprocal, which can be off in the last digit; by a column, exactly.
    total = groups.over(count.sum()) + 0 * count
    largest = groups.over(count.filter(label.is_not_null()).max())
    return groups.result(
        groups.sort(table, -count.cast(pl.Int64), label),
        **{"class": label},
        count=count,
        proportion=count / total,
        ratio=pl.when(label.is_not_null()).then(largest / count),
    )


def class_ratio(frame: AnyFrame, target: str) -> float:
    counts = class_counts(frame, target).drop_nulls("class").collect()["count"]
    if counts.is_empty():
        raise too_few_classes(target, [])
    return float(counts[0] / counts[-1])


def ratio(labels: pl.Expr) -> pl.Expr:
    counts = labels.drop_nulls().drop_nans().unique_counts()
    return counts.max() / counts.min()
