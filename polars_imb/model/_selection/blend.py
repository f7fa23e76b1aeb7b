"""A model's members as a classifier of their own, which is what `estimator_` gives for a blend."""

from __future__ import annotations

from typing import Any

import numpy as np

from polars_imb._utils.arrays import Floats
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._classifier import Classifier
from polars_imb.model._inputs.spec import InputSpec
from polars_imb.model._inputs.task import Task
from polars_imb.model._selection.members import Members


class OfMembers(Classifier):
    """What `TunedClassifier` and its blend share."""

    scorer_: Members
    _takes_converted_rows = False

    @property
    def coef_(self) -> Floats:
        return self._by_column(self.scorer_.coefficients("coef_"))

    @property
    def intercept_(self) -> Floats:
        return self.scorer_.coefficients("intercept_")

    def _encode(self, rows: Any) -> Any:
        return self.scorer_.folds[0][0].encode(rows)

    def _importances(self) -> Floats:
        return self.scorer_.importances()


class Blend(OfMembers):
    """Its probabilities are the mean over the folds, before the last calibration."""

    estimator = None

    @staticmethod
    def of(members: Members, spec: InputSpec) -> Blend:
        blend = Blend()
        blend.scorer_, blend.input_spec_, blend.classes_ = members, spec, members.classes
        return blend

    def predict_proba(self, X: Any) -> Floats:
        return np.asarray(self._ask("predict_proba", X, {}))

    def _fit(self, task: Task) -> None:
        raise ImbalanceError("a blend is made by `TunedClassifier`, and cannot be fitted alone")

    def _predict_proba(self, rows: Any) -> Floats:
        return np.asarray(np.mean([scores.values for scores in self.scorer_.fold_scores(rows)], axis=0))

    def _inner_estimators(self) -> list[Any]:
        return [model.estimator for model in self.scorer_.folds[0]]
