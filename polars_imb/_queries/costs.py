"""The cost of each decision."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.columns import Schema, col, requires, unknown_label
from polars_imb._utils.errors import ImbalanceError, listing
from polars_imb._utils.validation import check_float

Costs: TypeAlias = Mapping[tuple[Any, Any], float | str | pl.Expr]


class CostTable:
    """
    Costs by (actual, predicted). A pair that is left out costs 0 if right and 1 if wrong.

    A cost has a `fixed` part, and for a pair that was given a column or an expression a `varying` part in its place.
    """

    def __init__(self, costs: Costs) -> None:
        if not isinstance(costs, Mapping) or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in costs):
            raise ImbalanceError(f"`costs` must be a dict of (actual, predicted) to a cost, got {costs!r}")
        given = {pair: col(cost) if isinstance(cost, str) else cost for pair, cost in costs.items()}
        self.varying = {pair: cost.cast(pl.Float64) for pair, cost in given.items() if isinstance(cost, pl.Expr)}
        self._fixed = {
            pair: 0.0 if isinstance(cost, pl.Expr) else check_float(f"costs[{pair!r}]", cost)
            for pair, cost in given.items()
        }
        self.labels = list(dict.fromkeys(label for pair in costs for label in pair))

    def check_classes(self, target: str, classes: list[Any]) -> None:
        if unknown := [label for label in self.labels if label not in classes]:
            raise unknown_label(target, unknown[0], classes)

    def needs(self, schema: Schema, name: str) -> bool:
        """Whether a varying cost reads this column."""
        return any(requires(schema, name, cost) for cost in self.varying.values())

    def fixed(self, actual: Any, predicted: Any) -> float:
        return self._fixed.get((actual, predicted), float(actual != predicted))

    def of(self, actual: Any, predicted: Any) -> float | pl.Expr:
        return self.varying.get((actual, predicted), self.fixed(actual, predicted))

    def of_rows(self, applies: Callable[[Any, Any], pl.Expr | None]) -> pl.Expr:
        """The sum of the varying costs, each in the rows where it `applies(actual, predicted)`."""
        parts = [
            pl.when(rows).then(cost).otherwise(0.0)
            for pair, cost in self.varying.items()
            if (rows := applies(*pair)) is not None
        ]
        return reduce(operator.add, parts) if parts else pl.lit(0.0)

    def of_missing(self, label: Any, classes: Ints) -> Floats:
        """The fixed part of what a class's mean mistake costs beyond a right answer, among this many classes."""
        wrong = sum(cost - 1 for (actual, guess), cost in self._fixed.items() if actual == label != guess)
        return np.asarray(1 + wrong / np.maximum(classes - 1, 1) - self.fixed(label, label))

    def negative(self, positive: Any) -> Any:
        """The other class of two, or None if the costs do not name it."""
        others = [label for label in self.labels if label != positive]
        if len(others) > 1:
            raise ImbalanceError(
                f"`costs` names {listing(others)} beside the positive class {positive!r}, "
                "and a threshold decides between two classes; for more, use `with_decision`"
            )
        return others[0] if others else None

    def cells(self, positive: Any) -> dict[str, float]:
        """The fixed costs of tp, fp, fn and tn."""
        negative = self.negative(positive)
        pairs = {"tp": (positive, positive), "fp": (negative, positive), "fn": (positive, negative)}
        return {name: self.fixed(*pair) for name, pair in {**pairs, "tn": (negative, negative)}.items()}
