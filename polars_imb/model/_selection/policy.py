"""From a model's scores to probabilities and decisions, fitted to scores of rows that the model never saw."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from polars_imb._queries.amounts import null_costs
from polars_imb._queries.scored import ScoredRows
from polars_imb._queries.thresholds.calibrated import ideal_threshold, within_limits
from polars_imb._queries.thresholds.search import Objective
from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._fitted import Scores
from polars_imb.model._selection.calibration import Calibration
from polars_imb.model._selection.options import Options
from polars_imb.model._selection.outcomes import FEW_HEAVY_ROWS, Cell, Outcomes, RowCosts, varying_costs

# Among many classes, a probability is divided by its class's share to one of these powers. The first wins a tie.
_PRIOR_POWERS = (1, 0.75, 0.5, 0.25, 0)


@dataclass(frozen=True)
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
    costs: Floats | None = None  # These go by (actual, predicted).
    # Each row adds its own cost in some cells. An entry has those two codes, and a column's name or an expression.
    row_costs: list[list[Any]] = field(default_factory=list)

    @property
    def varying_costs(self) -> dict[Cell, Any]:
        return {(actual, predicted): cost for actual, predicted, cost in self.row_costs}

    def probabilities(self, of_folds: Sequence[Scores]) -> Floats:
        """The mean over the fold models. A mean of log-odds would pull it below the prevalence."""
        return np.asarray(sum(map(self.calibration, of_folds)) / len(of_folds))

    def decide(self, probabilities: Floats, row_costs: dict[Cell, Floats]) -> Ints:
        if self.positive is not None:
            flagged = self.priorities(probabilities, row_costs) >= self.threshold
            return np.where(flagged, self.positive, 1 - self.positive)
        if self.rule == "least_cost":
            return np.asarray(self._expected_costs(probabilities, row_costs).argmin(axis=1))
        assert self.divisors is not None
        return np.asarray((probabilities / self.divisors).argmax(axis=1))

    def priorities(self, probabilities: Floats, row_costs: dict[Cell, Floats]) -> Floats:
        """What the threshold applies to, of two classes."""
        assert self.positive is not None
        if self.rule == "threshold":
            return probabilities[:, self.positive]
        costs = self._expected_costs(probabilities, row_costs)
        return np.asarray(costs[:, 1 - self.positive] - costs[:, self.positive])

    def with_threshold(
        self, objective: Objective, probabilities: Floats, outcomes: Outcomes, false_alarms: float = 1
    ) -> Policy:
        assert self.positive is not None
        priorities = self.priorities(probabilities, outcomes.row_costs)
        rows = ScoredRows(priorities, outcomes.codes == self.positive, outcomes.weights)
        if self.rule == "savings":
            ideal = float(np.nextafter(0, 1))
        elif self.costs is not None:
            gain, loss = _stakes(self.costs, self.positive)
            ideal = loss / (gain + loss)
        else:
            ideal = ideal_threshold(objective, rows)
        threshold = within_limits(ideal, objective.limits, rows, outcomes.groups, false_alarms)
        if set(objective.limits.given) - {"min_recall"} and outcomes.rests_on_few_heavy_rows(priorities >= threshold):
            raise ImbalanceError(
                f"too few negative rows were kept to set a threshold for {objective.limits}: all the alerts together "
                f"weigh less than {FEW_HEAVY_ROWS} of them; under-sample less, or raise `max_rows`"
            )
        return replace(self, threshold=threshold)

    def _expected_costs(self, probabilities: Floats, row_costs: dict[Cell, Floats]) -> Floats:
        assert self.costs is not None
        varying = {cell: row_costs[cell] for cell in self.varying_costs}
        if unusable := max((np.count_nonzero(~np.isfinite(values)) for values in varying.values()), default=0):
            raise null_costs(int(unusable))
        return RowCosts(self.costs, varying).expected(probabilities)


def fit_policy(options: Options, calibration: Calibration, scores: Scores, outcomes: Outcomes) -> Policy:
    policy = Policy(calibration, "threshold", outcomes.positive)
    if outcomes.costs is not None:
        policy = _with_costs(policy, options, outcomes.costs, outcomes)
    if outcomes.positive is not None:
        return policy.with_threshold(options.objective, calibration(scores), outcomes)
    if outcomes.costs is not None:
        return replace(policy, rule="least_cost")
    return replace(policy, rule="priors", divisors=_best_divisors(options.objective, calibration(scores), outcomes))


def _with_costs(policy: Policy, options: Options, costs: RowCosts, outcomes: Outcomes) -> Policy:
    fixed, varying = costs.fixed.copy(), varying_costs(options.costs, outcomes.classes.tolist())
    for cell in outcomes.label_dependent_costs:
        del varying[cell]
        if outcomes.shares[cell[0]]:
            charged = outcomes.codes == cell[0]
            fixed[cell] += np.average(costs.varying[cell][charged], weights=outcomes.mass[charged])
    # A probability can be the threshold only if flagging gains the same on each positive row, and loses on the others.
    has_threshold = not varying and policy.positive is not None and min(_stakes(fixed, policy.positive)) > 0
    row_costs = [[*cell, cost] for cell, cost in varying.items()]
    return replace(policy, rule="threshold" if has_threshold else "savings", costs=fixed, row_costs=row_costs)


def _stakes(costs: Floats, positive: int) -> tuple[float, float]:
    """What flagging gains on a positive row, and loses on a negative one."""
    negative = 1 - positive
    gain = costs[positive, negative] - costs[positive, positive]
    loss = costs[negative, positive] - costs[negative, negative]
    return float(gain), float(loss)


def _best_divisors(objective: Objective, probabilities: Floats, outcomes: Outcomes) -> Floats:
    """By Bayes' rule the shares themselves give the best balanced accuracy. Other metrics try their powers."""
    options = [np.where(outcomes.shares > 0, outcomes.shares, 1) ** power for power in _PRIOR_POWERS]
    if objective.metric in ("balanced_accuracy", "recall", "youden"):
        return options[0]
    decisions = ((probabilities / divisors).argmax(axis=1) for divisors in options)
    found = [outcomes.metrics(predicted, objective.beta)[objective.metric] for predicted in decisions]
    return options[int(np.nan_to_num(found, nan=-np.inf).argmax())]
