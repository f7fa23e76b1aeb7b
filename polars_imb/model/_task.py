"""Rows to learn from, with all that goes with each of them, and a model's scores for them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone

from polars_imb._queries.costs import Costs
from polars_imb._queries.metrics.decision_metrics import decision_metrics
from polars_imb._queries.metrics.outcomes import Cells
from polars_imb._utils.arrays import Floats, Ints
from polars_imb.model._ensemble import fitted_member
from polars_imb.model._fit_params import params_for_rows, weights_for
from polars_imb.model._tables import as_labels, take
from polars_imb.model._weighted import WeightedClassifier


class Scores(NamedTuple):
    """
    A model's own decisions, as codes, and its `values` with the shape (rows, classes).

    These are of one `kind`: "probabilities", "margins", or "votes" where it gives nothing but decisions.
    """

    predicted: Ints
    values: Floats
    kind: str

    @staticmethod
    def of(model: Any, x: Any, classes: NDArray[Any], *, ask: bool = False) -> Scores:
        """Its decisions are taken to be its greatest values, unless it is worth the time to `ask` for them."""
        if hasattr(model, "predict_proba"):
            found, kind = model.predict_proba(x), "probabilities"
        elif hasattr(model, "decision_function"):
            found, kind = model.decision_function(x), "margins"
            found = found if found.ndim == 2 else np.column_stack([-found, found])
        else:
            predicted = classes.searchsorted(model.predict(x))
            return Scores(predicted, np.eye(len(classes))[predicted], "votes")
        # A class that the model never saw is the least likely.
        values = np.full((len(found), len(classes)), found.min() if kind == "margins" else 0.0, np.float64)
        values[:, classes.searchsorted(model.classes_)] = found
        return Scores(classes.searchsorted(model.predict(x)) if ask else values.argmax(axis=1), values, kind)

    @staticmethod
    def joined(parts: Sequence[Scores]) -> Scores:
        predicted, values, kinds = zip(*parts, strict=True)
        return Scores(np.concatenate(predicted), np.concatenate(values), kinds[0])


@dataclass(frozen=True)
class Task:
    """
    `codes` counts within the sorted `classes`, and so does `positive`, which only two classes have.

    The expressions in `costs` are about the `cost_columns`. The `fit_params` go to every fit.
    """

    x: Any
    codes: Ints
    classes: NDArray[Any]
    positive: int | None
    weights: Floats | None
    groups: Ints | None
    times: NDArray[Any] | None
    costs: Costs | None
    cost_columns: pl.DataFrame | None
    fit_params: dict[str, Any]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints) -> Task:
        own = {name: getattr(self, name) for name in ("x", "codes", "weights", "groups", "times", "cost_columns")}
        taken = {name: take(values, rows) for name, values in own.items() if values is not None}
        return replace(self, **taken, fit_params=params_for_rows(self.fit_params, len(self), rows))

    @property
    def y(self) -> NDArray[Any]:
        return self.classes[self.codes]

    @property
    def mass(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def table(self) -> pl.DataFrame:
        """The rows as the queries take them: `y`, `weight` and the `cost_columns`."""
        table = pl.DataFrame([as_labels(self.y).alias("y"), pl.Series("weight", self.mass)])
        return table if self.cost_columns is None else table.hstack(self.cost_columns)

    def cells(self, predicted: Ints) -> Cells:
        return Cells(as_labels(self.classes), np.zeros(len(self), np.int64), self.codes, predicted, self.mass)

    def metrics(self, predicted: Ints, beta: float) -> dict[str, float]:
        """Every metric that a threshold can be set for, but the cost."""
        found = decision_metrics(self.cells(predicted), self.positive, beta)
        return {name: values.item() for name, values in found.items()}

    def fitted(self, estimator: Any) -> Any:
        """A copy of an estimator, fitted to these rows."""
        model, params, y = clone(estimator), dict(self.fit_params), self.y
        if isinstance(model, WeightedClassifier):
            known = set(self.classes[np.unique(self.codes)].tolist())
            costs = self.costs and {pair: cost for pair, cost in self.costs.items() if known.issuperset(pair)}
            model.set_params(costs=costs)
            params["cost_columns"] = self.cost_columns
        # Weights go straight to the last step, whatever it has requested.
        with config_context(enable_metadata_routing=None if self.fit_params else False):
            if self.weights is not None:
                params |= weights_for(model, self.weights)
            return fitted_member(model, self.x, y, params)
