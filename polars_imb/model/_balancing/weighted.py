"""A classifier that weights its training rows by their class."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import polars as pl

from polars_imb._queries.columns import Column
from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.weights.class_weights import Scheme, Weighting, WeightScheme
from polars_imb._utils.columns import unused_name
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.estimators import unfitted
from polars_imb.model._classifier import Delegate
from polars_imb.model._fitted import Fitted
from polars_imb.model._inputs.fit_params import final_step, takes_weights
from polars_imb.model._inputs.tables import as_labels
from polars_imb.model._inputs.task import Task


class WeightedClassifier(Delegate):
    """
    Weight the classes inside `fit`, as `with_weights` does, so that each fold is weighted by its own counts.

    Parameters
    ----------
    estimator
        A scikit-learn classifier or pipeline that takes `sample_weight`, or else `class_weight`.
    scheme
        As for `with_weights`.
    beta
        As for `with_weights`.
    costs
        As for `with_weights`. An expression refers to the columns of X.

    Attributes
    ----------
    estimator_
        The fitted estimator, which takes the rows that `encode` gives.
    inputs_
        Every column of X: `column, dtype, role, reason`.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from polars_imb.model import WeightedClassifier
    >>> model = WeightedClassifier(LogisticRegression()).fit(payments.select("amount"), payments["fraud"])
    >>> model.predict(pl.DataFrame({"amount": [10, 90]}))
    array([False,  True])
    """

    _uses_weights = True

    def __init__(
        self, estimator: Any, *, scheme: Scheme = "balanced", beta: float = 0.999, costs: Costs | None = None
    ) -> None:
        self.estimator = estimator
        self.scheme = scheme
        self.beta = beta
        self.costs = costs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Weight and fit. y may be the name of a column of X."""
        task = self._read(X, y, sample_weight, fit_params)
        CostTable(self.costs or {}).check_classes("y", task.classes.tolist())
        return self._fit_task(task)

    def _fit(self, task: Task) -> None:
        (weighting, rows), model = self._weighting(task), unfitted(self.estimator)
        last = final_step(model)[1]
        if takes_weights(last):
            params = {name: value for name, value in task.params.items() if name != "sample_weight"}
            task = replace(task, weights=weighting.of_rows(rows.select(**weighting.inputs)).to_numpy(), params=params)
        elif "class_weight" in last.get_params() and task.weights is None:
            last.set_params(class_weight=weighting.by_label(rows))
        else:
            raise ImbalanceError(f"{type(last).__name__} takes neither `sample_weight` nor `class_weight`")
        self.fitted_ = Fitted.of(model, task)

    def _weighting(self, task: Task) -> tuple[Weighting, pl.DataFrame]:
        labels = as_labels(task.y)
        present = set(labels.unique()) if self.costs else set()  # A fold may lack a class that the costs name.
        costs = self.costs and {pair: cost for pair, cost in self.costs.items() if present.issuperset(pair)}
        rows = pl.DataFrame() if task.table is None else task.table
        target, weight = unused_name("y", rows.columns), None
        rows = pl.DataFrame([*rows, labels.alias(target)])
        if task.weights is not None:
            weight = unused_name("sample_weight", rows.columns)
            rows = rows.hstack([pl.Series(weight, task.weights)])
        columns = Column.named(rows.schema, target), Column.optional(rows.schema, weight)
        return WeightScheme(self.scheme, self.beta, costs).of_classes(*columns), rows
