"""What is known of each row beside its features: its class, weight, group, time and costs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_imb._features.column_roles import WEIGHT
from polars_imb._queries.amounts import checked_weights, null_costs
from polars_imb._queries.columns import Column
from polars_imb._queries.costs import CostTable
from polars_imb._queries.groups import cluster_numbers
from polars_imb._queries.metrics.decision_metrics import decision_metrics
from polars_imb._queries.metrics.outcomes import Cells
from polars_imb._splitting.time_axis import TimeAxis
from polars_imb._utils import unstable
from polars_imb._utils.arrays import Floats, Ints, sums
from polars_imb._utils.columns import Schema, unknown_label
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._inputs.leaks import refuse_class_weights
from polars_imb.model._inputs.tables import as_labels, class_codes
from polars_imb.model._inputs.task import Task


@dataclass(frozen=True)
class RowCosts:
    """Costs by the codes of (actual, predicted): a `fixed` matrix, plus a value for each row in the `varying` cells."""

    fixed: Floats
    varying: dict[tuple[int, int], Floats]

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


def cost_values(
    frame: pl.DataFrame, costs: CostTable, labels: list[Any], cells: Iterable[Any] | None = None
) -> dict[tuple[int, int], Floats]:
    """The value in each row of the costs that vary, or of those in some cells."""
    by_cell = {(labels.index(a), labels.index(b)): cost for (a, b), cost in costs.varying.items()}
    wanted = list(by_cell) if cells is None else [(cell[0], cell[1]) for cell in cells]
    try:
        return {cell: frame.with_columns(imb_cost=by_cell[cell])["imb_cost"].to_numpy() for cell in wanted}
    except pl.exceptions.ColumnNotFoundError as error:
        cause = str(error).splitlines()[0]
        raise ImbalanceError(f"X lacks a column that `costs` needs to decide each row: {cause}") from None


def check_row_wise(costs: CostTable, schema: Schema) -> None:
    """A decision must not depend on which other rows are scored with it."""
    for pair, cost in costs.varying.items():
        if set(cost.meta.root_names()) <= schema.keys() and not unstable.is_row_wise(cost, schema):
            raise ImbalanceError(
                f"the cost of {pair!r} looks at other rows, so a decision would depend on its batch; "
                "work out any mean or rank first, and put that number or column in the cost"
            )


@dataclass(frozen=True)
class Truth:
    """`codes` counts within the sorted `classes`, and so does `positive`, which only two classes have."""

    codes: Ints
    classes: NDArray[Any]
    positive: int | None
    weights: Floats | None = None
    groups: Ints | None = None
    times: NDArray[Any] | None = None
    costs: RowCosts | None = None
    # Cells whose cost is known only once the class is, such as a loss by fraud. A decision can use only their means.
    known_later: tuple[tuple[int, int], ...] = ()
    groups_are_copies: bool = False  # True if any groups are rows that repeat, and not the user's.

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints) -> Truth:
        each = {name: getattr(self, name) for name in ("codes", "weights", "groups", "times", "costs")}
        return replace(self, **{name: values[rows] for name, values in each.items() if values is not None})

    def weighted_to(self, shares: Floats) -> Truth:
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
    def row_costs(self) -> dict[tuple[int, int], Floats]:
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


def read_truth(task: Task, options: Mapping[str, Any], costs: CostTable | None, groups: Any = None) -> Truth:
    """Weights and groups come from the columns that the options name, or else from beside X."""
    spec, table = task.spec, pl.DataFrame() if task.table is None else task.table
    target, codes, labels = spec.target or "y", class_codes("y", task.y)[1], task.classes.tolist()
    weights, keys = task.weights, options["group_keys"]
    if (options["weight"] is not None and weights is not None) or (keys and groups is not None):
        raise ImbalanceError("weights or groups were given both as a column and to `fit`; give them once")
    if (
        weight := Column.optional(table.schema, spec.weight if options["weight"] is None else options["weight"])
    ) is not None:
        weights = checked_weights(weight.name, table.select(weight.numeric("row weights").floats).to_series())
    elif weights is not None:
        checked_weights("sample_weight", weights)
    if weights is not None and WEIGHT in table and np.array_equal(weights, table[WEIGHT].to_numpy()):
        refuse_class_weights(codes, weights, labels)
    keyed, keys = (table, keys) if groups is None else (as_labels(groups).to_frame("groups"), ["groups"])
    axis = TimeAxis.optional(table.schema, options["time"], options["gap"])
    truth = Truth(
        codes,
        task.classes,
        _positive_code(target, options["positive"], labels, sums(codes, weights)),
        weights,
        keyed.select(cluster_numbers(keyed.schema, keys)).to_series().to_numpy() if keys else None,
        None if axis is None else axis.numbers(table[axis.name]),
    )
    if not truth.has_two_classes:
        raise ImbalanceError("the row weights are zero in every class, or in all but one")
    return truth if costs is None else _with_costs(truth, table, costs, target)


def _positive_code(target: str, positive: Any, labels: list[Any], totals: Floats) -> int | None:
    if positive is not None and positive not in labels:
        raise unknown_label(target, positive, labels)
    if len(labels) > 2:
        if positive is not None:
            raise ImbalanceError(f"`positive` applies to two classes, and {target!r} has {len(labels)}")
        return None
    if positive is not None:
        return labels.index(positive)
    return 1 if labels == [0, 1] else int(totals.argmin())


def _with_costs(truth: Truth, table: pl.DataFrame, costs: CostTable, target: str) -> Truth:
    labels = truth.classes.tolist()
    costs.check_classes(target, labels)
    varying, known_later = cost_values(table, costs, labels), []
    for cell, values in varying.items():
        charged, others = values[truth.codes == cell[0]], values[truth.codes != cell[0]]
        if unusable := int(np.count_nonzero(~np.isfinite(charged))):
            raise null_costs(unusable)
        # A cost that other classes lack, or all have alike, would tell a decision the class.
        if not np.isfinite(others).all() or (np.ptp(others) == 0 and (charged != others[0]).any()):
            known_later.append(cell)
    return replace(truth, costs=RowCosts(fixed_costs(costs, labels), varying), known_later=tuple(known_later))
