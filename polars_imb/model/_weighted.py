"""A classifier that weights its training rows by their class."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from polars_imb._queries.columns import Column
from polars_imb._queries.costs import Costs
from polars_imb._queries.weights.class_weights import Scheme, Weighting, WeightScheme
from polars_imb._utils.columns import unused_name
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._adapter import adapted
from polars_imb.model._fit_params import final_step, per_row_names, weights_for
from polars_imb.model._tables import as_frame, as_labels
from polars_imb.model._wrapper import Delegate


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
        As for `with_weights`. An expression is about the columns of X.

    Attributes
    ----------
    estimator_
        The fitted estimator.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from polars_imb.model import WeightedClassifier
    >>> model = WeightedClassifier(LogisticRegression()).fit(payments.select("amount"), payments["fraud"])
    >>> model.predict(pl.DataFrame({"amount": [10, 90]}))
    array([False,  True])
    """

    def __init__(
        self, estimator: Any, *, scheme: Scheme = "balanced", beta: float = 0.999, costs: Costs | None = None
    ) -> None:
        self.estimator = estimator
        self.scheme = scheme
        self.beta = beta
        self.costs = costs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, cost_columns: Any = None, **fit_params: Any) -> Self:
        """Weight and fit. Expressions in `costs` are about `cost_columns`, a frame beside X, if that is given."""
        X, y = self._training_rows(X, y)
        per_row_names({"sample_weight": sample_weight}, len(y))
        weighting, rows = self._weighting(X if cost_columns is None else cost_columns, y, sample_weight)
        model = clone(self.estimator)
        last = final_step(model)[1]
        params = self._fit_params(len(y), None, fit_params)
        if has_fit_parameter(last, "sample_weight"):
            params |= weights_for(model, weighting.of_rows(rows.select(**weighting.inputs)).to_numpy())
        elif "class_weight" in last.get_params() and sample_weight is None:
            last.set_params(class_weight=weighting.by_label(rows))
        else:
            raise ImbalanceError(f"{type(last).__name__} takes neither `sample_weight` nor `class_weight`")
        self.estimator_ = adapted(model, X, y).fit(X, y, **params)
        return self

    def _weighting(self, columns: Any, y: Any, sample_weight: Any) -> tuple[Weighting, pl.DataFrame]:
        scheme = WeightScheme(self.scheme, self.beta, self.costs)
        rows = as_frame(columns) if scheme.costs is not None and scheme.costs.varying else pl.DataFrame()
        target, weight = unused_name("y", rows.columns), None
        rows = pl.DataFrame([*rows, as_labels(y).alias(target)])
        if sample_weight is not None:
            weight = unused_name("sample_weight", rows.columns)
            rows = rows.hstack([pl.Series(weight, np.asarray(sample_weight, np.float64))])
        return scheme.of_classes(Column.named(rows.schema, target), Column.optional(rows.schema, weight)), rows
