"""From a model's scores to probabilities and decisions, fitted to scores of rows that the model never saw."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from polars_imb._queries.amounts import null_costs
from polars_imb._queries.thresholds.search import Objective
from polars_imb._utils.arrays import Floats, Ints
from polars_imb.model._fitted import Scores
from polars_imb.model._selection.calibration import Calibration
from polars_imb.model._selection.thresholds import ideal_threshold, within_limits
from polars_imb.model._selection.truth import RowCosts, Truth

# Among many classes, a probability is divided by its class's share to one of these powers. The first wins a tie.
_PRIOR_POWERS = (1, 0.75, 0.5, 0.25, 0)


@dataclass
class Policy:
    """
    Plain data, with classes as their codes. A row is decided by one `rule`:

    | rule | decision |
    |---|---|
    | "threshold" | the positive class, where its probability reaches the `threshold` |
    | "savings" | the positive class, where flagging is expected to save at least the `threshold` |
    | "least_cost" | the class of least expected cost |
    | "priors" | the class of greatest probability / divisor |
    | "estimator" | the estimator's own, which only some stored models have |
    """

    calibration: Calibration
    rule: Literal["threshold", "savings", "least_cost", "priors", "estimator"]
    positive: int | None = None
    threshold: float = math.nan
    divisors: Floats | None = None
    costs: Floats | None = None  # by (actual, predicted),
    row_cost_cells: list[list[int]] = field(default_factory=list)  # to which each row adds its own in these cells

    def probabilities(self, of_folds: Sequence[Scores]) -> Floats:
        """The mean over the fold models. A mean of log-odds would pull it below the prevalence."""
        return np.asarray(sum(map(self.calibration, of_folds)) / len(of_folds))

    def decide(self, probabilities: Floats, row_costs: dict[tuple[int, int], Floats]) -> Ints:
        if self.positive is not None:
            flagged = self.priorities(probabilities, row_costs) >= self.threshold
            return np.where(flagged, self.positive, 1 - self.positive)
        if self.rule == "least_cost":
            return np.asarray(self._expected_costs(probabilities, row_costs).argmin(axis=1))
        assert self.divisors is not None
        return np.asarray((probabilities / self.divisors).argmax(axis=1))

    def priorities(self, probabilities: Floats, row_costs: dict[tuple[int, int], Floats]) -> Floats:
        """What the threshold applies to, of two classes."""
        assert self.positive is not None
        if self.rule == "threshold":
            return probabilities[:, self.positive]
        costs = self._expected_costs(probabilities, row_costs)
        return np.asarray(costs[:, 1 - self.positive] - costs[:, self.positive])

    def set_threshold(self, objective: Objective, probabilities: Floats, truth: Truth, false_alarms: float = 1) -> None:
        assert self.positive is not None
        if self.rule == "savings":
            ideal = float(np.nextafter(0, 1))
        elif self.costs is not None:
            gain, loss = _stakes(self.costs, self.positive)
            ideal = loss / (gain + loss)
        else:
            ideal = ideal_threshold(objective, probabilities[:, self.positive], truth)
        priorities = self.priorities(probabilities, truth.row_costs)
        self.threshold = within_limits(ideal, objective.limits, priorities, truth, false_alarms)

    def _expected_costs(self, probabilities: Floats, row_costs: dict[tuple[int, int], Floats]) -> Floats:
        assert self.costs is not None
        varying = {(actual, predicted): row_costs[actual, predicted] for actual, predicted in self.row_cost_cells}
        if unusable := max((np.count_nonzero(~np.isfinite(values)) for values in varying.values()), default=0):
            raise null_costs(int(unusable))
        return RowCosts(self.costs, varying).expected(probabilities)


def fit_policy(objective: Objective, calibration: Calibration, scores: Scores, truth: Truth) -> Policy:
    policy = Policy(calibration, "priors" if truth.positive is None else "threshold", truth.positive)
    if truth.costs is not None:
        policy.costs = truth.costs.fixed.copy()
        policy.row_cost_cells = [list(cell) for cell in truth.costs.varying if cell not in truth.known_later]
        for cell in truth.known_later:
            if truth.shares[cell[0]]:
                charged = truth.codes == cell[0]
                policy.costs[cell] += np.average(truth.costs.varying[cell][charged], weights=truth.mass[charged])
        if truth.positive is None:
            policy.rule = "least_cost"
        elif policy.row_cost_cells or min(_stakes(policy.costs, truth.positive)) <= 0:
            policy.rule = "savings"
    if truth.positive is not None:
        policy.set_threshold(objective, calibration(scores), truth)
    elif truth.costs is None:
        policy.divisors = _best_divisors(objective, calibration(scores), truth)
    return policy


def _stakes(costs: Floats, positive: int) -> tuple[float, float]:
    """What flagging gains on a positive row, and loses on a negative one."""
    negative = 1 - positive
    gain, loss = (
        costs[positive, negative] - costs[positive, positive],
        costs[negative, positive] - costs[negative, negative],
    )
    return float(gain), float(loss)


def _best_divisors(objective: Objective, probabilities: Floats, truth: Truth) -> Floats:
    """By Bayes' rule the shares themselves give the best balanced accuracy. Other metrics try their powers."""
    options = [np.where(truth.shares > 0, truth.shares, 1) ** power for power in _PRIOR_POWERS]
    if objective.metric in ("balanced_accuracy", "recall", "youden"):
        return options[0]
    decisions = ((probabilities / divisors).argmax(axis=1) for divisors in options)
    found = [truth.metrics(predicted, objective.beta)[objective.metric] for predicted in decisions]
    return options[int(np.nan_to_num(found, nan=-np.inf).argmax())]
