"""The cost of each decision."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import polars as pl

from polars_imb._queries.guards import refuse
from polars_imb._queries.labels import Labels
from polars_imb._utils.errors import ImbalanceError, listing
from polars_imb._utils.validation import check_float

Costs: TypeAlias = Mapping[tuple[Any, Any], float]


class CostTable:
    """Costs by (actual, predicted). A pair that is left out costs 0 if right and 1 if wrong."""

    def __init__(self, costs: Costs) -> None:
        if not isinstance(costs, Mapping) or not all(isinstance(pair, tuple) and len(pair) == 2 for pair in costs):
            raise ImbalanceError(f"`costs` must be a dict of (actual, predicted) to a cost, got {costs!r}")
        self.listed = {pair: check_float(f"costs[{pair!r}]", cost) for pair, cost in costs.items()}
        self.labels = list(dict.fromkeys(label for pair in costs for label in pair))

    def of(self, actual: Any, predicted: Any) -> float:
        return self.listed.get((actual, predicted), float(actual != predicted))

    def of_rows(self, actual: Labels, predicted: Labels) -> pl.Expr:
        cost = actual.expr.ne_missing(predicted.expr).cast(pl.Float64)
        for (truth, guess), value in self.listed.items():
            cost = pl.when(actual.equal(truth) & predicted.equal(guess)).then(value).otherwise(cost)
        return cost

    def of_missing(self, labels: Labels, classes: pl.Expr) -> pl.Expr:
        """What each row's mean mistake costs, beyond getting it right, among this many classes."""
        extra = labels.expr.is_null().cast(pl.Float64)
        wrong_ways = (classes - 1).clip(1)
        for (truth, guess), value in self.listed.items():
            extra += labels.equal(truth) * (pl.lit(-value) if truth == guess else (value - 1) / wrong_ways)
        return 1 + extra

    def binary(self, labels: Labels, positive: Any) -> tuple[dict[str, float], pl.Expr]:
        """The costs of tp, fp, fn and tn, and a guard that the data and the costs have one negative class."""
        others = [label for label in self.labels if label != positive]
        if len(others) > 1:
            raise ImbalanceError(
                f"`costs` names {listing(others)} beside the positive class {positive!r}, "
                "and a threshold decides between two classes; for more, use `with_decision`"
            )
        rest = labels.expr.filter(~labels.equal(positive))
        stray = (rest != (labels.literal(others[0]) if others else rest.first())).any()

        def error(found: list[Any]) -> Exception:
            return ImbalanceError(
                f"`costs` and `positive` name {listing([positive, *others])}, but column {labels.name!r} has the "
                f"classes {listing(found)}; a threshold needs two classes, and the costs must name those"
            )

        return self.cells(positive), refuse(stray, error, labels.at(labels.expr.filter(stray)).some)

    def cells(self, positive: Any) -> dict[str, float]:
        """The costs of tp, fp, fn and tn."""
        negative = next((label for label in self.labels if label != positive), object())
        pairs = {"tp": (positive, positive), "fp": (negative, positive), "fn": (positive, negative)}
        return {name: self.of(*pair) for name, pair in {**pairs, "tn": (negative, negative)}.items()}
