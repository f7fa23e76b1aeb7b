"""A table of too many rows, cut down by the engine's own under-sampling before it is collected."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.utils import check_consistent_length

from polars_imb._features.column_roles import ORIGIN, WEIGHT
from polars_imb._queries.costs import CostTable
from polars_imb._queries.tables import collected
from polars_imb._utils.arrays import Floats, starts
from polars_imb._utils.columns import Schema, col, label_dtype, unused_name
from polars_imb._utils.validation import check_int
from polars_imb.model._inputs.fit_params import params_for_rows
from polars_imb.model._inputs.libraries import parts_of
from polars_imb.model._inputs.named_columns import named_columns
from polars_imb.model._inputs.roles import ColumnChoice
from polars_imb.model._inputs.tables import as_frame, as_labels, height, in_memory, of_columns, take


class Sampling(NamedTuple):
    """Each class, by its label, had some rows before it was cut to `most`."""

    before: dict[Any, int]
    most: int

    def factors(self, labels: list[Any]) -> Floats:
        """A row of each class stands for this many."""
        return np.array([max(self.before[label] / self.most, 1) for label in labels])


def thinning(sampling: Sampling | None) -> float:
    return 1 if sampling is None else max(sampling.before.values()) / sampling.most


def within_max_rows(
    X: Any, y: Any, beside: dict[str, Any], options: Mapping[str, Any], estimators: Sequence[Any], seed: int
) -> tuple[Any, Any, dict[str, Any], Sampling | None]:
    """X, y and the parameters `beside` them. Any of those with a value for each row needs the rows in memory."""
    if isinstance(y, str) and hasattr(X, "collect_schema") and not any(map(_has_rows, beside.values())):
        X, sampling = sampled_frame(X, y, options, estimators, seed)
        return X, y, beside, sampling
    X, max_rows = in_memory(X), options["max_rows"]
    if max_rows is None or y is None or not hasattr(X, "shape") or height(X) <= check_int("max_rows", max_rows):
        return X, y, beside, None
    labels = as_frame(X, {y}) if isinstance(y, str) else as_labels(y).to_frame("y")
    target = y if isinstance(y, str) else "y"
    label_dtype(labels.schema, target)
    check_consistent_length(np.empty((height(X), 0)), labels)
    sampling = _sampling(labels, target, max_rows)
    assert sampling is not None
    numbered = labels[target].to_frame("y").with_row_index()
    rows = _under_sampled(numbered, "y", sampling, seed)["index"].to_numpy().astype(np.int64)
    return take(X, rows), y if isinstance(y, str) else take(y, rows), params_for_rows(beside, height(X), rows), sampling


def sampled_frame(
    frame: Any, target: str, options: Mapping[str, Any], estimators: Sequence[Any], seed: int
) -> tuple[pl.DataFrame, Sampling | None]:
    """For an eager, a lazy or a partitioned frame. If it is sampled, the columns that are not in use come as nulls."""
    schema = frame.collect_schema()
    label_dtype(schema, target)
    sampling = _sampling(frame, target, options["max_rows"])
    if sampling is None:
        return in_memory(frame), None
    # The sampler would rescale `imb_weight`, so that goes by another name meanwhile.
    names = {
        name: unused_name(name, schema) if name == WEIGHT else name
        for name in _in_use(schema, target, options, estimators)
    }
    narrow = _apply(frame, partial(_selected, names))
    rows = _under_sampled(narrow, target, sampling, seed)
    unread = pl.Series([None]).clear(rows.height)
    return of_columns([(rows[names[name]] if name in names else unread).alias(name) for name in schema]), sampling


def _sampling(frame: Any, target: str, max_rows: int | None) -> Sampling | None:
    """The largest classes are cut to one size, which is as large as the limit allows."""
    if max_rows is None or check_int("max_rows", max_rows) >= getattr(frame, "height", np.inf):
        return None
    before = dict(collected(frame.imb.class_counts(target)).select("class", "count").rows())
    counts = np.sort(list(before.values())).astype(np.int64)
    if counts.sum() <= max_rows:
        return None
    room = (max_rows - starts(counts)) // np.arange(len(counts), 0, -1)
    return Sampling(before, max(int(room[np.argmax(counts > room)]), 1))


def _under_sampled(frame: Any, target: str, sampling: Sampling, seed: int) -> pl.DataFrame:
    rows: pl.DataFrame = in_memory(frame.imb.random_under(target, max_count=sampling.most, seed=seed))
    return rows


def _has_rows(parameter: Any) -> bool:
    return hasattr(parameter, "__len__") and not isinstance(parameter, str)


def _in_use(schema: Schema, target: str, options: Mapping[str, Any], estimators: Sequence[Any]) -> list[str]:
    choice = ColumnChoice.of(schema, target, options)
    if choice.features is None:
        return list(schema)
    used = {*choice.features, *choice.categorical, *choice.reserved, ORIGIN, WEIGHT}
    used = used.union(
        *(named_columns(estimator, [name for name in schema if name != target]) for estimator in estimators)
    )
    given = [options["costs"], *(vars(part).get("costs") for estimator in estimators for part in parts_of(estimator))]
    costs = [CostTable(table) for table in given if isinstance(table, Mapping)]
    return [name for name in schema if name in used or any(table.needs(schema, name) for table in costs)]


def _selected(names: dict[str, str], rows: Any) -> Any:
    return rows.select(col(name).alias(alias) for name, alias in names.items())


def _apply(frame: Any, step: Callable[[Any], Any]) -> Any:
    return step(frame) if isinstance(frame, pl.DataFrame | pl.LazyFrame) else frame.map_partitions(step)
