"""The fitted estimators of a model, and the weights that blend them (Caruana et al., 2004)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, spans
from polars_imb._utils.threads import built_once, in_parallel
from polars_imb.model._default.forest import Forest
from polars_imb.model._default.trees import Trees
from polars_imb.model._fitted import Fitted, Scores
from polars_imb.model._selection.calibration import Calibration, fit_calibration
from polars_imb.model._selection.outcomes import Outcomes
from polars_imb.model._selection.policy import Policy

_CHOICES = 10  # The weights are multiples of one over this.
_LEAST_PROBABILITY = 1e-300  # The odds against this are still finite.


@dataclass(frozen=True)
class Members:
    """
    Within a fold, the methods' calibrated log-odds are averaged. A single estimator is a blend of one member, which has
    no `calibrations`: its scores go on as they are.
    """

    weights: dict[str, float]  # The heaviest method comes first.
    calibrations: list[Calibration]
    folds: list[list[Fitted]]  # Each fold has a model of each method.
    classes: NDArray[Any]
    shares: Floats  # A class that a model never saw gets its share of the rows.

    @property
    def single(self) -> Fitted | None:
        return None if self.calibrations else self.folds[0][0]

    @built_once
    def forest(self) -> Forest | None:
        """All members that are plain `Trees`, to be scored together."""
        plain = [model for fold in self.folds for model in fold if isinstance(model.estimator, Trees)]
        return Forest([model.estimator for model in plain], [model.encoding for model in plain]) if plain else None

    def __getstate__(self) -> dict[str, Any]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}

    def fold_scores(self, rows: Any) -> list[Scores]:
        of_trees = iter(() if self.forest is None else self.forest.probabilities(rows))

        def scores(model: Fitted) -> Scores:
            if isinstance(model.estimator, Trees):
                return model.among(self.classes, Scores(next(of_trees), "probabilities"), self.shares)
            return model.scores(rows, self.classes, absent=self.shares)

        return [self.combined([scores(model) for model in fold]) for fold in self.folds]

    def probabilities(self, rows: Any, policy: Policy) -> Floats:
        """Plain trees score batches side by side. Other estimators have threads of their own."""

        def of_batch(batch: Any) -> Floats:
            return policy.probabilities(self.fold_scores(batch))

        if self.forest is None or len(rows) <= tuning.SCORED_ROWS:
            return of_batch(rows)
        return np.vstack(
            in_parallel(of_batch, [rows[span] for span in spans(len(rows), tuning.SCORED_ROWS)], "scoring")
        )

    def combined(self, scores: Sequence[Scores]) -> Scores:
        """One score for each row, from that of each method."""
        if not self.calibrations:
            return scores[0]
        if len(scores) == 1:
            return Scores(self.calibrations[0](scores[0]), "probabilities")
        parts = zip(self.weights.values(), self.calibrations, scores, strict=True)
        logs = sum(weight * _log(calibration(of_method)) for weight, calibration, of_method in parts)
        return Scores(softmax(np.asarray(logs), axis=1), "probabilities")

    def importances(self) -> Floats:
        """In a blend, each member's importances add up to 1."""
        if self.single is not None:
            return self.single.importances()
        return self._mean(lambda model: (values := model.importances()) / (values.sum() or 1))

    def coefficients(self, name: str) -> Floats:
        models = [model for fold in self.folds for model in fold]
        columns = {tuple(model.encoding.names or ()) for model in models if name == "coef_"}
        if len(columns) > 1 or len({len(model.classes) for model in models}) > 1:
            raise AttributeError("the members have different columns or classes, so their coefficients have no mean")
        return self._mean(lambda model: getattr(model.estimator, name))

    def _mean(self, values_of: Callable[[Fitted], Any]) -> Floats:
        """A mean over all members, by the weights of their methods."""
        values = [[np.asarray(values_of(model)) for model in fold] for fold in self.folds]
        return np.asarray(np.average(np.mean(values, axis=0), axis=0, weights=list(self.weights.values())))


def blend_weights(
    scores: dict[str, Scores], outcomes: Outcomes, most_methods: int
) -> tuple[dict[str, float], list[Calibration]]:
    """From their held-out scores, the methods that earn a weight, heaviest first, and the calibration of each."""
    calibrations = {name: fit_calibration(of_method, outcomes) for name, of_method in scores.items()}
    logs = [_log(calibrations[name](of_method)) for name, of_method in scores.items()]
    weights = dict(zip(scores, _greedy_weights(logs, outcomes, most_methods).tolist(), strict=True))
    chosen = sorted((name for name in weights if weights[name]), key=lambda name: -weights[name])
    return {name: weights[name] for name in chosen}, [calibrations[name] for name in chosen]


def _log(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, _LEAST_PROBABILITY))


def _greedy_weights(logs: list[Floats], outcomes: Outcomes, most_methods: int) -> Floats:
    """Choose again and again, with replacement, the method whose addition gives the least log loss."""
    # A row's loss is log(1 + the sum of its odds against its own class), so only those odds are kept.
    rows, others = np.arange(len(outcomes)), np.arange(len(outcomes.classes)) != outcomes.codes[:, None]
    odds = [(log - log[rows, outcomes.codes, None])[others].reshape(len(rows), -1) for log in logs]
    choices, total = np.zeros(len(logs)), np.zeros_like(odds[0])
    for turn in range(1, _CHOICES + 1) if len(logs) > 1 else [1]:
        full = np.count_nonzero(choices) == most_methods
        allowed = [place for place in range(len(logs)) if choices[place] or not full]
        losses = [np.log1p(np.exp((total + odds[place]) / turn).sum(axis=1)) @ outcomes.mass for place in allowed]
        best = allowed[int(np.argmin(losses))]
        choices[best] += 1
        total += odds[best]
    return np.asarray(choices / choices.sum())
