"""Which columns a comparison learns from, and which say how its rows belong together and what they cost."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl

from polars_imb._features.selection import candidate_features, no_features
from polars_imb._queries.amounts import Amounts, null_costs
from polars_imb._queries.columns import Column
from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.groups import cluster_numbers
from polars_imb._splitting.time_axis import Gap, TimeAxis
from polars_imb._utils.arrays import Floats, Ints, sums
from polars_imb._utils.columns import Columns, Schema, group_keys, is_identifier, unknown_label
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.labels import classes_of
from polars_imb.model._tables import as_labels
from polars_imb.model._task import Task


class TaskColumns:
    """Checks the names when made, and the data when a task is."""

    def __init__(
        self,
        schema: Schema,
        target: str | None,
        *,
        features: Columns | None,
        groups: Columns | None,
        time: str | None,
        gap: Gap | None,
        weight: str | None,
        costs: Costs | None,
        positive: Any,
    ) -> None:
        reserved = [] if target is None else [target]
        self.groups, self.axis = group_keys(schema, groups, *reserved), TimeAxis.optional(schema, time, gap)
        self._target, self._weight = target or "y", Column.optional(schema, weight)
        self._costs, self._table, self._positive = costs, None if costs is None else CostTable(costs), positive
        reserved += self.groups
        chosen = candidate_features(schema, features, reserved)
        # Each is marked if it was named outright.
        self.features = {name: named for name, named in chosen.items() if named or name not in (time, weight)}
        if schema and not self.features:
            raise no_features(reserved, [name for name in schema if is_identifier(name) and name not in reserved])

    def used(self, frame: pl.DataFrame) -> list[str]:
        """The features, without any that only counts the rows, if others remain."""
        kept = [name for name, named in self.features.items() if named or not _counts_rows(frame[name])]
        return kept or list(self.features)

    def task(
        self,
        frame: pl.DataFrame,
        x: Any,
        y: pl.Series,
        sample_weight: Any = None,
        groups: Any = None,
        **fit_params: Any,
    ) -> Task:
        """Weights and groups come from the frame's columns, or else beside it."""
        if (self._weight and sample_weight is not None) or (self.groups and groups is not None):
            raise ImbalanceError("weights or groups were given both as a column and to `fit`; give them once")
        labels, codes = classes_of(self._target, y)
        codes = codes.astype(np.int64)
        weights = self._weights(frame, sample_weight)
        if np.count_nonzero(sums(codes, weights)) < 2:
            raise ImbalanceError("the row weights are zero in every class, or in all but one")
        costs, cost_columns = self._row_costs(frame, labels, codes)
        return Task(
            x=x,
            codes=codes,
            classes=y.gather(np.unique(codes, return_index=True)[1]).to_numpy(),
            positive=self._positive_code(labels, codes),
            weights=weights,
            groups=_group_numbers(frame, self.groups) if groups is None else _group_numbers(*_alone(groups)),
            times=None if self.axis is None else self.axis.numbers(frame[self.axis.name]),
            costs=costs,
            cost_columns=cost_columns,
            fit_params=fit_params,
        )

    def _positive_code(self, labels: list[Any], codes: Ints) -> int | None:
        if self._positive is not None and self._positive not in labels:
            raise unknown_label(self._target, self._positive, labels)
        if len(labels) > 2:
            if self._positive is not None:
                raise ImbalanceError(f"`positive` applies to two classes, and {self._target!r} has {len(labels)}")
            return None
        if self._positive is not None:
            return labels.index(self._positive)
        return 1 if labels == [0, 1] else int(np.bincount(codes).argmin())

    def _weights(self, frame: pl.DataFrame, given: Any) -> Floats | None:
        weight = self._weight
        if given is not None:
            frame = pl.DataFrame({"sample_weight": np.asarray(given, np.float64)})
            weight = Column.named(frame.schema, "sample_weight")
        amounts = Amounts(weight)
        return None if weight is None else amounts.mass(frame.select(**amounts.columns))

    def _row_costs(
        self, frame: pl.DataFrame, labels: list[Any], codes: Ints
    ) -> tuple[Costs | None, pl.DataFrame | None]:
        """The costs, with each expression worked out once and replaced by a column."""
        if self._costs is None or self._table is None:
            return None, None
        if unknown := [label for label in self._table.labels if label not in labels]:
            raise unknown_label(self._target, unknown[0], labels)
        if not self._table.varying:
            return self._costs, None
        values = row_costs(frame, self._table)
        names = dict(zip(self._table.varying, values.columns, strict=True))
        for (actual, _), name in names.items():
            unusable = ~np.isfinite(values[name].to_numpy())
            if found := int(np.count_nonzero(unusable & (codes == labels.index(actual)))):
                raise null_costs(found)
            # A cost that is known for its own class alone, such as a loss by fraud, is never charged to another.
            values = values.with_columns(values[name].set(pl.Series(unusable), 0.0))
        return {**self._costs, **{pair: pl.col(name) for pair, name in names.items()}}, values


def row_costs(frame: pl.DataFrame, costs: CostTable) -> pl.DataFrame:
    """A column for each expression among the costs."""
    columns = {f"cost{place}": cost for place, cost in enumerate(costs.varying.values())}
    return frame.with_columns(**columns)[list(columns)]


def _alone(groups: Any) -> tuple[pl.DataFrame, list[str]]:
    return as_labels(groups).to_frame("groups"), ["groups"]


def _group_numbers(frame: pl.DataFrame, keys: list[str]) -> Ints | None:
    return frame.select(cluster_numbers(frame.schema, keys)).to_series().to_numpy() if keys else None


def _counts_rows(column: pl.Series) -> bool:
    """Whether a column numbers the rows in steps of one, in whatever order they now are."""
    if not column.dtype.is_integer() or column.has_nulls():
        return False
    return bool(column.max() - column.min() == len(column) - 1 == column.n_unique() - 1)  # type: ignore[operator]
