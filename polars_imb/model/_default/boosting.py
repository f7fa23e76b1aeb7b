"""The default estimator, and the rows of a fold as it takes them."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier

from polars_imb._utils.arrays import Floats, Ints, sums
from polars_imb.model._classifier import Delegate
from polars_imb.model._fitted import Fitted, outside_call
from polars_imb.model._inputs.task import Task

TREES = {"learning_rate": 0.1, "max_leaf_nodes": 20, "max_features": 0.3, "l2_regularization": 5}
STOPPING = {"max_iter": 600, "n_iter_no_change": 15}
_RATIO = 30  # The largest class is cut to this many times the rows of all others.
_LEAST_ROWS, _MOST_ROWS = 10_000, 300_000  # That number is kept within these, unless the others have more.
_BINS = 255


class BoostedTrees(Delegate):
    """
    Histogram boosting. On rows that are encoded already, it stops once it no longer gains on the validation rows.

    Within an ensemble it has none of those, and fits a hundred trees to the rows as they come.
    """

    estimator = HistGradientBoostingClassifier(early_stopping=False, **TREES)

    def __init__(self, random_state: Any = None) -> None:
        self.random_state = random_state

    def _fit(self, task: Task) -> None:
        rng = self._rng()
        model = HistGradientBoostingClassifier(early_stopping=False, random_state=int(rng.integers(2**31)), **TREES)
        if task.validation is None:
            self.fitted_ = Fitted.of(model, task)
            return
        codes = task.classes.searchsorted(task.y)
        kept = under_sampled(codes, rng)
        codes, weights = codes[kept], None if task.weights is None else task.weights[kept]
        stopping = _validation_rows(task.validation, task.classes, sums(codes, weights, len(task.classes)), rng)
        if stopping:
            model.set_params(early_stopping=True, **STOPPING)
        with outside_call():
            model.fit(_prepared(task.x, kept, weights), task.y[kept], weights, **stopping)
        self.fitted_ = Fitted(model)


def under_sampled(codes: Ints, rng: np.random.Generator) -> Ints:
    counts = np.bincount(codes)
    of_largest = np.flatnonzero(codes == counts.argmax())
    others = len(codes) - len(of_largest)
    dropped = len(of_largest) - max(min(_RATIO * others, _MOST_ROWS), _LEAST_ROWS, others)
    return np.delete(np.arange(len(codes)), rng.choice(of_largest, max(dropped, 0), replace=False))


def _validation_rows(task: Task, classes: Any, totals: Floats, rng: np.random.Generator) -> dict[str, Any]:
    """Their classes are weighted as in the training rows, or the loss would mostly measure the shift in prevalence."""
    rows = np.flatnonzero(np.isin(task.y, classes[totals > 0]))
    rows = rows[under_sampled(classes.searchsorted(task.y[rows]), rng)] if len(rows) else rows
    codes = classes.searchsorted(task.y[rows])
    weights = np.ones(len(rows)) if task.weights is None else task.weights[rows]
    own_totals = sums(codes, weights, len(classes))
    if np.count_nonzero(own_totals) < 2:
        return {}
    factors = np.divide(totals, own_totals, out=np.zeros(len(classes)), where=own_totals > 0)
    return {"X_val": task.x[rows], "y_val": task.y[rows], "sample_weight_val": weights * factors[codes]}


def _prepared(frame: pl.DataFrame, rows: Ints, weights: Floats | None) -> pl.DataFrame:
    """Some rows, in one block of memory, which scikit-learn then need not copy."""
    block = np.empty((frame.width, len(rows)))
    for values, column in zip(block, frame, strict=True):
        values[:] = column.to_numpy()[rows]
        known = ~np.isnan(values)
        if not (known if weights is None else known & (weights > 0)).any():
            values[:] = 0  # scikit-learn refuses a column that has no value.
        elif weights is not None:
            values[known] = _coarse(values[known])
    return pl.DataFrame(block.T, frame.columns, orient="row")


def _coarse(values: Floats) -> Floats:
    """Each value as the middle one of its bin. With weights, scikit-learn would take minutes to find the bins."""
    ascending = np.sort(values)
    if np.count_nonzero(ascending[1:] != ascending[:-1]) < _BINS:
        return values
    bins = ascending.searchsorted(values) * _BINS // len(values)
    return np.asarray(ascending[(2 * bins + 1) * len(values) // (2 * _BINS)])
