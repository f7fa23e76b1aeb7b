"""The fold models of a few methods, weighted by their held-out scores (Caruana et al., 2004)."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import softmax

from polars_imb._utils.arrays import Floats
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._classifier import Classifier
from polars_imb.model._fitted import Fitted, Scores
from polars_imb.model._inputs.task import Task
from polars_imb.model._selection.calibration import Calibration, fit_calibration
from polars_imb.model._selection.folds import MOST_MEMBERS
from polars_imb.model._selection.trials import Trials
from polars_imb.model._selection.truth import Truth

_CHOICES = 10
_LEAST_PROBABILITY = 1e-300


class Blend(Classifier):
    """What `TunedClassifier` asks for scores. Within a fold it averages the methods' calibrated log-odds."""

    estimator = None
    _shares_door = False

    methods_: list[str]  # heaviest first
    weights_: Floats
    calibrations_: list[Calibration]
    folds_: list[list[Fitted]]  # each with a model of each method
    shares_: Floats  # of the classes, for one that a fold never saw

    @staticmethod
    def weighed(trials: Trials) -> Blend:
        """The methods that earn a weight, as yet without their models."""
        blend, truth, names = Blend(), trials.truth[trials.rows()], trials.complete
        blend.input_spec_, blend.classes_, blend.shares_ = trials.task.spec, truth.classes, trials.truth.shares
        scores = [trials.scores(name) for name in names]
        calibrations = [fit_calibration(of_method, truth) for of_method in scores]
        logs = [_log(calibration(of_method)) for calibration, of_method in zip(calibrations, scores, strict=True)]
        weights = _weights(logs, truth, max(MOST_MEMBERS // len(trials.folds), 1))
        chosen = [place for place in np.argsort(-weights, kind="stable").tolist() if weights[place]]
        blend.methods_, blend.weights_ = [names[place] for place in chosen], weights[chosen]
        blend.calibrations_ = [calibrations[place] for place in chosen]
        return blend

    @staticmethod
    def of(trials: Trials) -> Blend:
        blend = Blend.weighed(trials)
        models = [[trial.model for trial in trials.done[name] if trial.model] for name in blend.methods_]
        blend.folds_ = [list(fold) for fold in zip(*models, strict=True)]
        return blend

    def predict_proba(self, X: Any) -> Floats:
        """The mean over the folds."""
        return np.asarray(self._ask("predict_proba", X, {}))

    def combined(self, scores: list[Scores]) -> Scores:
        """From the scores of each of the `methods_`."""
        parts = zip(self.weights_, self.calibrations_, scores, strict=True)
        logs = sum(weight * _log(calibration(of_method)) for weight, calibration, of_method in parts)
        return Scores(softmax(np.asarray(logs), axis=1), "probabilities")

    def fold_scores(self, rows: Any) -> list[Scores]:
        of_folds = ([model.scores(rows, self.classes_, unseen=self.shares_) for model in fold] for fold in self.folds_)
        return [self.combined(scores) for scores in of_folds]

    @property
    def coef_(self) -> Floats:
        if len({tuple(model.encoding.names or ()) for fold in self.folds_ for model in fold}) > 1:
            raise AttributeError("the members have different one-hot columns, so their coefficients have no mean")
        return self._by_column(self._mean(lambda model: model.estimator.coef_))

    @property
    def intercept_(self) -> Floats:
        return self._mean(lambda model: model.estimator.intercept_)

    def _fit(self, task: Task) -> None:
        raise ImbalanceError("a blend is made by `TunedClassifier`, and cannot be fitted alone")

    def _predict_proba(self, rows: Any) -> Floats:
        return np.asarray(np.mean([scores.values for scores in self.fold_scores(rows)], axis=0))

    def _encode(self, rows: Any) -> Any:
        return self.folds_[0][0].encode(rows)

    def _importances(self) -> Floats:
        def shares(model: Fitted) -> Floats:
            importances = model.importances()
            return np.asarray(importances / (importances.sum() or 1))

        return self._mean(shares)

    def _inner_estimators(self) -> list[Any]:
        return [model.estimator for model in self.folds_[0]]

    def _mean(self, values_of: Any) -> Floats:
        """By the methods' weights."""
        values = [[np.asarray(values_of(model)) for model in fold] for fold in self.folds_]
        if len({part.shape for fold in values for part in fold}) > 1:
            raise AttributeError("the members have different columns or classes, so their coefficients have no mean")
        return np.asarray(np.average(np.mean(values, axis=0), axis=0, weights=self.weights_))


def _log(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, _LEAST_PROBABILITY))


def _weights(logs: list[Floats], truth: Truth, most_methods: int) -> Floats:
    """Choose again and again, with replacement, the method whose addition gives the least log loss."""
    # A row's loss is log(1 + the sum of its odds against its own class), so only those odds are kept.
    rows, others = np.arange(len(truth)), np.arange(len(truth.classes)) != truth.codes[:, None]
    odds = [(log - log[rows, truth.codes, None])[others].reshape(len(truth), -1).clip(max=500) for log in logs]
    choices, total = np.zeros(len(logs)), np.zeros_like(odds[0])
    for turn in range(1, _CHOICES + 1) if len(logs) > 1 else [1]:
        full = np.count_nonzero(choices) == most_methods
        allowed = [place for place in range(len(logs)) if choices[place] or not full]
        losses = [np.log1p(np.exp((total + odds[place]) / turn).sum(axis=1)) @ truth.mass for place in allowed]
        best = allowed[int(np.argmin(losses))]
        choices[best] += 1
        total += odds[best]
    return np.asarray(choices / choices.sum())
