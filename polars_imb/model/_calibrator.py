"""From a model's scores to probabilities at the prevalence of the rows that it is fitted to."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

from polars_imb._utils.arrays import Floats, Ints, sums
from polars_imb._utils.threads import serial_blas
from polars_imb.model._task import Scores, Task

_LEAST_FLOOR = 1e-15


class Calibrator:
    """
    scikit-learn's calibration, on log-odds. Resampling and weighting shift those, which a sigmoid undoes exactly.

    Only the classes that these rows have are given any probability.
    """

    def __init__(self, method: str, scores: Scores, task: Task) -> None:
        self._seen = np.flatnonzero(sums(task.codes, task.weights))
        # A probability of 0 is taken for half of the smallest that the model tells apart from it.
        nearest = np.minimum(scores.values, 1 - scores.values)
        self._floor = max(nearest.min(where=nearest > 0, initial=0.5) / 2, _LEAST_FLOOR)
        rows = np.flatnonzero(np.isin(task.codes, self._seen))
        margins, codes, every = self._margins(scores)[rows], task.codes[rows], np.arange(len(rows))
        given = FrozenEstimator(_Margins().fit(margins, codes))
        self._model = CalibratedClassifierCV(given, method=method, cv=[(every, every)], ensemble=False)
        with config_context(enable_metadata_routing=False), serial_blas(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Since FrozenEstimator")  # takes no weights, as it learns nothing
            self._model.fit(
                margins, codes, sample_weight=None if task.weights is None else _to_mean_one(task.weights[rows])
            )

    def __call__(self, scores: Scores) -> Floats:
        probabilities = np.zeros(scores.values.shape)
        probabilities[:, self._seen] = self._model.predict_proba(self._margins(scores))
        return probabilities

    def _margins(self, scores: Scores) -> Floats:
        values = scores.values[:, self._seen]
        return (
            values
            if scores.kind == "margins"
            else np.log((values + self._floor) / ((1 - values).clip(0) + self._floor))
        )


class _Margins(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Stands for a model whose margins are known already."""

    def fit(self, X: Floats, y: Ints) -> Self:
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X: Floats) -> Floats:
        return X[:, 1] if len(self.classes_) == 2 else X

    def predict(self, X: Floats) -> Any:
        return self.classes_[X.argmax(axis=1)]


def _to_mean_one(weights: Floats) -> Floats:
    """The sigmoid's fit reads weights as counts of rows."""
    return np.asarray(weights / weights.mean())
