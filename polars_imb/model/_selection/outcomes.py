"""What is known of each row beside its features: its class, weight, group, time and costs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polars_imb._queries.metrics.decision_metrics import decision_metrics
from polars_imb._queries.metrics.outcomes import Cells
from polars_imb._utils.arrays import Floats, Ints, sums
from polars_imb.model._inputs.tables import as_labels
from polars_imb.model._selection.costs import Cell, RowCosts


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

    def metrics(self, predicted: Ints, beta: float) -> dict[str, float]:
        """Every metric that a threshold can be set for, but the cost."""
        size = len(self.classes)
        counts = sums(self.codes * size + predicted, self.weights)
        pairs = np.flatnonzero(counts)
        cells = Cells(as_labels(self.classes), np.zeros_like(pairs), pairs // size, pairs % size, counts[pairs])
        return {name: values.item() for name, values in decision_metrics(cells, self.positive, beta).items()}
