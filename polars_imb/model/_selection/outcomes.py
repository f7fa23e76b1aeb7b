"""What is known of each row beside its features: its class, weight, group, time and costs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_imb._queries.costs import CostTable
from polars_imb._queries.metrics.decision_metrics import decision_metrics
from polars_imb._queries.metrics.outcomes import Cells
from polars_imb._queries.rates import fraction
from polars_imb._utils import unstable
from polars_imb._utils.arrays import Floats, Ints, Mask, sums
from polars_imb._utils.columns import Schema
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._inputs.tables import as_labels

Cell: TypeAlias = tuple[int, int]  # This has the codes of the actual class and of the predicted one.

_HEAVY = 2  # Negative rows are heavy if each weighs more than this many positive ones.
FEW_HEAVY_ROWS = 10  # Under this many, one more or less would change a figure by over a tenth.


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


@dataclass(frozen=True)
class Outcomes:
    """`codes` counts within the sorted `classes`, and so does `positive`, which only two classes have."""

    codes: Ints
    classes: NDArray[Any]
    positive: int | None
    weights: Floats | None = None
    groups: Ints | None = None
    times: NDArray[Any] | None = None
    costs: RowCosts | None = None
    # These costs are known only once the class is, such as a loss by fraud. A decision can use only their means.
    label_dependent_costs: tuple[Cell, ...] = ()
    groups_are_copies: bool = False  # True if any groups are rows that repeat, and not the user's.

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints) -> Outcomes:
        each = {name: getattr(self, name) for name in ("codes", "weights", "groups", "times", "costs")}
        return replace(self, **{name: values[rows] for name, values in each.items() if values is not None})

    def weighted_to(self, shares: Floats) -> Outcomes:
        """These rows, standing in for others whose classes have these shares."""
        factors = np.divide(shares, self.shares, out=np.ones(len(shares)), where=self.shares > 0)
        return replace(self, weights=self.mass * factors[self.codes])

    @property
    def mass(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def shares(self) -> Floats:
        totals = sums(self.codes, self.weights, len(self.classes))
        return np.asarray(totals / (totals.sum() or 1))

    @property
    def row_costs(self) -> dict[Cell, Floats]:
        return {} if self.costs is None else self.costs.varying

    @property
    def has_two_classes(self) -> bool:
        return bool(np.count_nonzero(self.shares) > 1)

    def rests_on_few_heavy_rows(self, rows: Mask) -> bool:
        """Whether the negative rows were under-sampled, and these rows weigh less than a few of them together."""
        if self.positive is None or self.weights is None:
            return False
        means = fraction(sums(self.codes, self.weights, 2), sums(self.codes, None, 2))
        light, heavy = means[self.positive], means[1 - self.positive]
        return bool(heavy > _HEAVY * light and self.weights[rows].sum() < FEW_HEAVY_ROWS * heavy)

    def metrics(self, predicted: Ints, beta: float) -> dict[str, float]:
        """Every metric that a threshold can be set for, but the cost."""
        size = len(self.classes)
        counts = sums(self.codes * size + predicted, self.weights)
        pairs = np.flatnonzero(counts)
        cells = Cells(as_labels(self.classes), np.zeros_like(pairs), pairs // size, pairs % size, counts[pairs])
        return {name: values.item() for name, values in decision_metrics(cells, self.positive, beta).items()}
