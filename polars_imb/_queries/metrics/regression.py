"""The errors of predicted numbers."""

from __future__ import annotations

from functools import partial

import numpy as np
import polars as pl

from polars_imb._queries.columns import Column
from polars_imb._queries.groups import Groups
from polars_imb._queries.guards import guarded
from polars_imb._queries.metrics.bootstrap import Bootstrap
from polars_imb._queries.metrics.intervals import Intervals, Replicates, cluster_input, with_bounds
from polars_imb._queries.relevance import Relevance, all_finite, sera
from polars_imb._queries.tables import as_series, then
from polars_imb._utils.columns import Frame

_METRICS = ("rmse", "mae", "r2", "sera")


def regression_metrics(
    frame: Frame, target: Column, prediction: Column, relevance: Relevance, groups: Groups, intervals: Intervals | None
) -> Frame:
    schema = groups.schema(with_bounds(_METRICS, intervals))
    rows = frame.lazy().select(
        **groups.columns,
        **cluster_input(intervals),
        actual=target.floats,
        predicted=prediction.floats,
        relevance=guarded(relevance.of(target, groups), [all_finite(prediction)]),
    )
    if intervals is None:
        return _summed(rows, groups)

    def finish(table: pl.DataFrame) -> pl.DataFrame:
        if table.is_empty():
            return pl.concat([pl.DataFrame(schema=schema), _summed(table.lazy(), groups).collect()], how="diagonal")
        table, sizes = groups.sort(table)
        figures = {column.name: column.to_numpy() for column in _summed(table.lazy(), groups).collect()[_METRICS]}
        bounded = intervals.around(figures, table, sizes, None, partial(_replicates, table))
        return groups.result(table, sizes, 1, as_series(bounded))

    return then(rows, finish, schema)


def _summed(rows: pl.LazyFrame, groups: Groups) -> pl.LazyFrame:
    actual, predicted = (Column(pl.col(name), name, pl.Float64()) for name in ("actual", "predicted"))
    values, error = actual.expr, predicted.expr - actual.expr
    figures = {
        "rmse": (error**2).mean().sqrt(),
        "mae": error.abs().mean(),
        "r2": pl.when(values.max() > values.min()).then(1 - (error**2).mean() / values.var(ddof=0)),
        "sera": sera(pl.col("relevance"), actual, predicted),
    }
    if not groups.keys:
        return rows.select(**figures)
    table = rows.group_by(groups.keys).agg(**figures).sort(groups.keys, nulls_last=True)
    return table.rename(dict(zip(groups.keys, groups.names, strict=True)))


def _replicates(table: pl.DataFrame, rows: slice, bootstrap: Bootstrap) -> Replicates:
    """Each row keeps its relevance."""
    actual, predicted, relevance = table[rows]["actual", "predicted", "relevance"].to_numpy().T
    error, ones = predicted - actual, np.ones(len(actual))
    squared, absolute, relevant = (
        bootstrap.studentised(part, ones).clip(0) for part in (error**2, abs(error), relevance * error**2)
    )
    unexplained = bootstrap.studentised(error**2, (actual - actual.mean()) ** 2).clip(0)
    figures = np.sqrt(squared), absolute, 1 - unexplained, len(actual) * relevant
    return Replicates(dict(zip(_METRICS, figures, strict=True)))
