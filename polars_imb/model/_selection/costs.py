"""Costs by the codes of the classes, and their values in each row."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_imb._queries.costs import CostTable
from polars_imb._utils import unstable
from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.columns import Schema
from polars_imb._utils.errors import ImbalanceError

Cell: TypeAlias = tuple[int, int]  # This has the codes of the actual class and of the predicted one.


@dataclass(frozen=True)
class RowCosts:
    """A `fixed` matrix of costs, plus a value for each row in the `varying` cells."""

    fixed: Floats
    varying: dict[Cell, Floats]

    def __getitem__(self, rows: Ints) -> RowCosts:
        return RowCosts(self.fixed, {cell: values[rows] for cell, values in self.varying.items()})

    def expected(self, probabilities: Floats) -> Floats:
        """The expected cost of each decision, with the shape (rows, classes)."""
        costs = probabilities @ self.fixed
        for (actual, predicted), values in self.varying.items():
            costs[:, predicted] += probabilities[:, actual] * values
        return np.asarray(costs)

    def charged(self, actual: Ints, predicted: Ints) -> Floats:
        costs = self.fixed[actual, predicted]
        for cell, values in self.varying.items():
            costs += np.where((actual == cell[0]) & (predicted == cell[1]), values, 0)
        return np.asarray(costs)


def fixed_costs(costs: CostTable, labels: list[Any]) -> Floats:
    return np.array([[costs.fixed(actual, predicted) for predicted in labels] for actual in labels])


def varying_costs(costs: Mapping[Any, Any] | None, labels: list[Any]) -> dict[Cell, Any]:
    """The costs that differ by row, each as the column's name or the expression that the user gave."""
    given = dict(costs or {})
    return {(labels.index(a), labels.index(b)): given[a, b] for a, b in CostTable(given).varying}


def cost_values(frame: pl.DataFrame, costs: dict[Cell, Any]) -> dict[Cell, Floats]:
    try:
        varying = CostTable(costs).varying
        return {cell: frame.with_columns(imb_cost=cost)["imb_cost"].to_numpy() for cell, cost in varying.items()}
    except pl.exceptions.ColumnNotFoundError as error:
        cause = str(error).splitlines()[0]
        raise ImbalanceError(f"X lacks a column that `costs` needs to decide each row: {cause}") from None


def check_row_wise(costs: dict[Cell, Any], schema: Schema) -> None:
    """Refuse costs that need a column which the schema lacks, or that depend on the other rows of a batch."""
    cost_values(pl.DataFrame(schema=schema), costs)
    if not all(unstable.is_row_wise(cost, schema) for cost in CostTable(costs).varying.values()):
        raise ImbalanceError(
            "a cost looks at other rows, so a decision would depend on its batch; "
            "work out any mean or rank first, and put that number or column in the cost"
        )
