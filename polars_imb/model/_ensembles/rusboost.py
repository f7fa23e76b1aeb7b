"""RUSBoost: Seiffert, Khoshgoftaar, Van Hulse and Napolitano, 2010; in the SAMME form of Zhu et al., 2009."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.tree import DecisionTreeClassifier

from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.estimators import seeded
from polars_imb._utils.validation import check_float
from polars_imb.model._ensembles.ensemble import Ensemble, fitted_member
from polars_imb.model._fitted import Fitted
from polars_imb.model._inputs.task import Task

# Bad rounds leave the weights as they were, and large draws differ little. So they end the boosting once
# this many have come in a row, and have drawn this many rows between them.
_BAD_ROUNDS, _BAD_ROWS = 3, 12_000
_LEAST_WEIGHT = 1e-100  # A row's weight must never round to nothing.


class _Round(NamedTuple):
    member: Fitted
    rows: Ints
    error: float
    vote: float


class RUSBoostClassifier(Ensemble):
    """
    AdaBoost in which each round fits a random under-sample, and measures its error on all rows.

    A round that does no better than chance is left out, and the boosting goes on: it ends only
    if three or more such rounds in a row have drawn 12,000 rows between them.

    Parameters
    ----------
    estimator
        A scikit-learn classifier that takes `sample_weight`; by default a tree of one split.
    n_estimators
        The number of rounds.
    learning_rate
        As for scikit-learn's `AdaBoostClassifier`.
    ratio
        Largest class / smallest class in each round's rows.
    random_state
        Seeds the draws, and the estimators that have no seed of their own.

    Attributes
    ----------
    estimators_
        The members that were kept.
    estimator_weights_
        Their votes.
    estimator_errors_
        Their weighted errors on all rows.
    estimators_samples_
        For each, the positions of the rows that it drew.
    feature_importances_
        The mean of the members' by their votes, where they have any.

    Examples
    --------
    >>> from polars_imb.model import RUSBoostClassifier
    >>> model = RUSBoostClassifier(n_estimators=5, random_state=0)
    >>> model.fit(payments.select("amount"), payments["fraud"]).predict(pl.DataFrame({"amount": [10, 90]}))
    array([False,  True])
    """

    _uses_weights = True

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        ratio: float = 1.0,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.ratio = ratio
        self.random_state = random_state

    def _fit(self, task: Task) -> None:
        task, _, rows = self._prepared(task)
        rate, rng = check_float("learning_rate", self.learning_rate, 0, strict=True), self._rng()
        weights = np.ones(len(task)) if task.weights is None else task.weights.copy()
        rounds, bad, chance = [], 0, 1 - 1 / len(rows.codes)
        for _ in range(self.n_estimators):
            drawn = rows.draw(rng)
            weighted = replace(task[drawn], weights=weights[drawn] / weights[drawn].mean())
            member = fitted_member(seeded(self._member(), rng), weighted)
            wrong = self._predicted(member, task.x) != task.y
            error = float((weights * wrong).sum() / weights.sum())
            vote = 1.0 if error == 0 else 0.0
            if 0 < error < chance:
                vote = rate * (math.log((1 - error) / error) + math.log(len(rows.codes) - 1))
                weights = np.maximum(weights * np.where(wrong, 1, math.exp(-vote)), _LEAST_WEIGHT * (weights > 0))
                weights /= weights.mean()
            rounds.append(_Round(member, drawn, error, vote))
            bad = 0 if vote > 0 else bad + 1
            if error == 0 or (bad >= _BAD_ROUNDS and bad * len(drawn) >= _BAD_ROWS):
                break
        kept = [turn for turn in rounds if turn.vote > 0]
        kept = kept or [min(rounds, key=lambda turn: turn.error)._replace(vote=1.0)]
        self.fitted_members_, self.estimators_samples_ = [turn.member for turn in kept], [turn.rows for turn in kept]
        self.estimator_errors_, self.estimator_weights_ = np.array([(turn.error, turn.vote) for turn in kept]).T

    def decision_function(self, X: Any) -> Floats:
        return np.asarray(self._ask("decision_function", X, {}))

    def _decision_function(self, rows: Any) -> Floats:
        margins = self._margins(rows)
        return margins[:, 1] - margins[:, 0] if len(self.classes_) == 2 else margins

    def _predict_proba(self, rows: Any) -> Floats:
        return np.asarray(softmax(self._margins(rows) / (len(self.classes_) - 1), axis=1))

    def _margins(self, rows: Any) -> Floats:
        """For each class, 1 if it has every vote, and -1 / (classes - 1) if it has none."""
        x, votes = self._member_rows(rows), self.estimator_weights_ / self.estimator_weights_.sum()
        chosen = (self._predicted(member, x)[:, None] == self.classes_ for member in self.fitted_members_)
        shares = sum(vote * choice for vote, choice in zip(votes, chosen, strict=True))
        return np.asarray((len(self.classes_) * shares - 1) / (len(self.classes_) - 1))

    def _predicted(self, member: Fitted, x: Any) -> NDArray[Any]:
        if self.tree_encoding_ is None:
            return np.asarray(member.call("predict", x))
        tree = member.estimator
        return np.asarray(tree.classes_[tree.tree_.value[:, 0].argmax(axis=1)].take(tree.apply(x, check_input=False)))

    def _member(self) -> Any:
        return DecisionTreeClassifier(max_depth=1) if self.estimator is None else self.estimator

    def _member_importances(self, place: int) -> Floats:
        return np.asarray(super()._member_importances(place) * self.estimator_weights_[place])
