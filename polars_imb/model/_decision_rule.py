"""From a model's scores to decisions, by a rule that is fitted to scores of rows that the model never saw."""

from __future__ import annotations

import numpy as np
import polars as pl

from polars_imb._queries.costs import CostTable
from polars_imb._queries.thresholds.decisions import decision, probability_columns
from polars_imb._queries.thresholds.search import Objective
from polars_imb._utils.arrays import Floats, Ints, renumbered, sums
from polars_imb.model._calibrator import Calibrator
from polars_imb.model._task import Scores, Task

# Among many classes, a probability is divided by its class's share to one of these powers. The first wins a tie.
_PRIOR_POWERS = (1, 0.75, 0.5, 0.25, 0)


class DecisionRule:
    """
    For two classes a `threshold`; for more, the least expected cost or the greatest probability / prior.

    Both are on calibrated probabilities. Without an objective it keeps the model's own decisions.
    """

    def __init__(self, objective: Objective | None, calibration: str, scores: Scores, task: Task) -> None:
        self._positive, self._classes, self._costs = task.positive, task.classes, task.costs
        self.probabilities = Calibrator(calibration, scores, task)
        self.threshold: float | None = None
        self._divisors: Floats | None = None
        self._own = objective is None
        if task.positive is not None:
            self.threshold = self._threshold(objective, scores, task)
        elif objective is not None and objective.costs is None:
            self._divisors = _best_divisors(objective, self.probabilities(scores), task)

    @property
    def needs_cost_columns(self) -> bool:
        return self.threshold is None and not self._own and bool(CostTable(self._costs or {}).varying)

    def decide(self, scores: Scores, cost_columns: pl.DataFrame | None = None) -> Ints:
        if self._positive is not None and self.threshold is not None:
            flagged = self.probabilities(scores)[:, self._positive] >= self.threshold
            return np.where(flagged, self._positive, 1 - self._positive)
        if self._own:
            return scores.predicted
        if self._divisors is not None:
            return np.asarray((self.probabilities(scores) / self._divisors).argmax(axis=1))
        frame, labels = pl.DataFrame(self.probabilities(scores), orient="row"), self._classes.tolist()
        columns = probability_columns(frame.schema, dict(enumerate(frame.columns)))
        costs = {(labels.index(a), labels.index(b)): cost for (a, b), cost in (self._costs or {}).items()}
        frame = frame if cost_columns is None else frame.hstack(cost_columns)
        return frame.select(decision(columns, None, costs)).to_series().to_numpy()

    def guarantee(self, objective: Objective, scores: Scores, task: Task) -> None:
        """Set the threshold anew, on rows that nothing else was chosen on."""
        self.threshold = _best_threshold(objective, self.probabilities(scores)[:, task.positive], task)

    def _threshold(self, objective: Objective | None, scores: Scores, task: Task) -> float:
        values = self.probabilities(scores)[:, task.positive]
        if objective is None:
            best = float(values[scores.predicted == task.positive].min(initial=np.inf))
        else:
            best = _best_threshold(objective, values, task)
            if objective.metric in ("balanced_accuracy", "youden") and not objective.limits.given:
                prevalence = float(np.average(task.codes == task.positive, weights=task.weights))
                if not _clearly_better(best, prevalence, values, task):
                    return prevalence
        # Any threshold down to the next score decides these rows alike. The middle is the fairest to new ones.
        below = values[values < best]
        middle = (best + float(below.max())) / 2 if len(below) else best
        return middle if len(below) and middle > below.max() else best


def _best_threshold(objective: Objective, values: Floats, task: Task) -> float:
    assert task.positive is not None
    table, positive = task.table().with_columns(score=values), task.classes.tolist()[task.positive]
    objective = objective.with_costs(task.costs)
    scored = objective.named(table.schema, "y", "score", None if task.weights is None else "weight", positive)
    return objective.find(table.select(**scored.inputs), scored)


def _clearly_better(tuned: float, prevalence: float, values: Floats, task: Task) -> bool:
    """
    By Bayes' rule, the best balanced accuracy is at the prevalence. Whether these rows show otherwise.

    The tuned threshold is the best of many on the same rows, so it must win by two standard errors.
    """
    direction = (values >= tuned).astype(np.int8) - (values >= prevalence)
    gains: Floats = (
        direction
        * np.where(task.codes == task.positive, 1, -1)
        * task.mass
        / sums(task.codes, task.weights)[task.codes]
    )
    # The rows of a cluster win or lose together.
    gains = gains if task.groups is None else sums(renumbered(task.groups)[1], gains)
    return bool(gains.sum() > 2 * np.sqrt(np.square(gains).sum()))


def _best_divisors(objective: Objective, probabilities: Floats, task: Task) -> Floats:
    """By Bayes' rule the shares themselves give the best balanced accuracy. Other metrics try their powers."""
    shares = sums(task.codes, task.weights, len(task.classes))
    options = [np.where(shares > 0, shares, 1) ** power for power in _PRIOR_POWERS]
    if objective.metric in ("balanced_accuracy", "recall", "youden"):
        return options[0]
    found = [task.metrics((probabilities / own).argmax(axis=1), objective.beta)[objective.metric] for own in options]
    return options[int(np.nan_to_num(found, nan=-np.inf).argmax())]
