"""An estimator whose decisions are tuned within its training rows."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin

from polars_imb._queries.thresholds.search import Objective
from polars_imb._utils.arrays import Ints, sums
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._decision_rule import DecisionRule
from polars_imb.model._folds import Folds
from polars_imb.model._tables import take
from polars_imb.model._task import Scores, Task


class ThresholdedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A model flatters the rows that it has seen, so the rule is fitted to out-of-fold scores."""

    def __init__(self, estimator: Any, objective: Objective | None, folds: Folds) -> None:
        self.estimator, self.objective, self.folds = estimator, objective, folds

    def fit(self, task: Task) -> Self:
        self.estimator_, self.classes_ = task.fitted(self.estimator), task.classes
        self.rule_: DecisionRule | None = None
        if self.objective is None:
            return self
        folds = self.folds.inner(task)
        scored = np.concatenate([np.empty(0, np.int64), *(test for _, test in folds)])
        if np.count_nonzero(sums(task.codes[scored], task.mass[scored])) > 1:
            scores = [Scores.of(task[a].fitted(self.estimator), take(task.x, b), task.classes) for a, b in folds]
            self.rule_ = DecisionRule(self.objective, "sigmoid", Scores.joined(scores), task[scored])
        elif self.objective.limits.given:
            raise ImbalanceError(f"a fold has too few rare rows to set a threshold for {self.objective.limits}")
        return self

    def scores(self, task: Task) -> tuple[Scores, Ints]:
        """The model's scores for some rows, and the decisions. Without a rule, those are its own."""
        scores = Scores.of(self.estimator_, task.x, self.classes_, ask=self.rule_ is None)
        return scores, scores.predicted if self.rule_ is None else self.rule_.decide(scores, task.cost_columns)
