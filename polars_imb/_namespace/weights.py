"""Weighting classes in place of resampling them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import polars as pl

from polars_imb._features.column_roles import WEIGHT
from polars_imb._namespace.base import Base, FrameT, TableT
from polars_imb._namespace.docs import documented
from polars_imb._queries.columns import Column
from polars_imb._queries.costs import Costs
from polars_imb._queries.groups import Groups
from polars_imb._queries.weights.class_weights import Scheme, Weighting, WeightScheme
from polars_imb._utils.columns import Columns, list_label_dtype


class Weights(Base[FrameT, TableT]):
    @documented
    def class_weights(
        self,
        target: str,
        *,
        scheme: Scheme = "balanced",
        beta: float = 0.999,
        costs: Costs | None = None,
        weight: str | None = None,
    ) -> dict[Any, float]:
        """
        Give `{label: weight}` for scikit-learn's `class_weight=`, with a mean of 1 over the rows. This collects.

        With `costs`, a class's weight is the mean extra cost of misclassifying it, whatever its size.
        In a List column, each label counts the rows that have it.

        Examples
        --------
        >>> payments.imb.class_weights("fraud")
        {False: 0.75, True: 1.5}
        """
        column, lists = Column.named(self._schema, target), None
        if isinstance(column.dtype, pl.List) and costs is None:
            column, lists = replace(column, dtype=list_label_dtype(self._schema, target)), column.expr
        weighting = WeightScheme(scheme, beta, costs).of_classes(column, Column.optional(self._schema, weight))
        return weighting.by_label(self._rows, lists)

    @documented
    def with_weights(
        self,
        target: str,
        *,
        scheme: Scheme = "balanced",
        beta: float = 0.999,
        alpha: float = 1.0,
        costs: Costs | None = None,
        weight: str | None = None,
        by: Columns | None = None,
    ) -> FrameT:
        """
        Add `imb_weight` for scikit-learn's `sample_weight=`.

        It is the row's class weight (see `class_weights`) times its own `weight`, scaled to a mean of 1.
        For a numeric target, `scheme="density"` weighs a row less where values are dense (DenseWeight).

        Examples
        --------
        >>> payments.imb.with_weights("fraud").tail(4)
        shape: (4, 4)
        ┌────────┬──────┬───────┬────────────┐
        │ amount ┆ shop ┆ fraud ┆ imb_weight │
        │ ---    ┆ ---  ┆ ---   ┆ ---        │
        │ i64    ┆ str  ┆ bool  ┆ f64        │
        ╞════════╪══════╪═══════╪════════════╡
        │ 52     ┆ web  ┆ false ┆ 0.75       │
        │ 55     ┆ web  ┆ true  ┆ 1.5        │
        │ 70     ┆ till ┆ true  ┆ 1.5        │
        │ 90     ┆ web  ┆ true  ┆ 1.5        │
        └────────┴──────┴───────┴────────────┘
        """
        columns = Column.named(self._schema, target), Column.optional(self._schema, weight)
        weights, groups = WeightScheme(scheme, beta, costs, alpha).of_rows(*columns), Groups(self._schema, by, target)
        if isinstance(weights, Weighting):
            return self._with_weights(weights, groups)
        self._require_local('scheme="density"')
        return self._with_columns(weights.within(groups).alias(WEIGHT))
