"""
From a comparison to a model for new rows.

One rule holds throughout: a calibration or threshold is only ever applied to the models whose held-out scores it came
from. So no model is refitted once it has been calibrated.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_imb._utils.arrays import Floats
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._fitted import Fitted, Scores
from polars_imb.model._inputs.libraries import is_frozen
from polars_imb.model._inputs.tables import take
from polars_imb.model._inputs.task import Task
from polars_imb.model._selection.blend import Blend
from polars_imb.model._selection.budgets import false_alarm_factor
from polars_imb.model._selection.calibration import fit_calibration
from polars_imb.model._selection.candidates import BASELINE
from polars_imb.model._selection.compare import Comparison
from polars_imb.model._selection.comparison_table import Decided
from polars_imb.model._selection.folds import Fold
from polars_imb.model._selection.policy import Policy, fit_policy
from polars_imb.model._selection.thresholds import independent_rows
from polars_imb.model._selection.trials import Trials
from polars_imb.model._selection.truth import Truth

_GUARANTEE_PARTS, _CALIBRATION_PARTS = 3, 4  # of which one is held out


class Shipped(NamedTuple):
    scorer: Blend | Fitted
    policy: Policy
    weights: dict[str, float]  # of the methods, heaviest first
    comparison: pl.DataFrame
    expected: dict[str, float]
    held_out: tuple[Floats, Floats]  # the probabilities of rows that their fold's model never saw, and their weights


def scores_of(scorer: Blend | Fitted, rows: Any, classes: NDArray[Any]) -> list[Scores]:
    """Those of each fold's model."""
    return scorer.fold_scores(rows) if isinstance(scorer, Blend) else [scorer.scores(rows, classes)]


def ship(comparison: Comparison, task: Task, truth: Truth) -> Shipped:
    if not comparison.goal.guaranteed.limits.guaranteed:
        return _fitted(comparison, task, truth)
    if (fold := comparison.folds.holdout(truth, _GUARANTEE_PARTS)) is None:
        raise ImbalanceError("there are too few rare rows to hold some out for a guarantee; leave out `confidence`")
    held_out = truth[fold.test]
    _check_enough(comparison, held_out)
    model = _fitted(comparison, task[fold.train], truth[fold.train])
    probabilities = model.policy.probabilities(scores_of(model.scorer, take(task.x, fold.test), truth.classes))
    model.policy.set_threshold(comparison.goal.guaranteed, probabilities, held_out)
    decided = _decided(model.policy, probabilities, held_out)
    return model._replace(expected=_expected(comparison, [decided], held_out))


def _fitted(comparison: Comparison, task: Task, truth: Truth) -> Shipped:
    blends = comparison.options["blend"] and not all(map(is_frozen, comparison.methods.values()))
    trials = comparison.run(task, truth, keeps_models=blends)
    table = comparison.summary(trials)
    return (_blended if blends else _single)(comparison, task, trials, table)


def _blended(comparison: Comparison, task: Task, trials: Trials, table: pl.DataFrame) -> Shipped:
    scoring, truth = comparison.scoring_folds(trials), trials.truth
    folds = comparison.folds.shipping(truth, scoring)
    if folds is scoring:
        members = trials.last(len(folds))
    else:
        names = Blend.weighed(trials).methods_ if comparison.drops_losers(task) else trials.complete
        members = comparison.trials(task, truth, keeps_models=True)
        members.run({name: comparison.methods[name] for name in names}, folds)
    blend = Blend.of(members)
    scores = blend.combined([members.scores(name) for name in blend.methods_])
    held_out = truth[members.rows()]
    policy = _policy(comparison, scores, held_out)
    probabilities = policy.probabilities([scores])
    if len(members.unseen):
        factor = _false_alarm_factor(blend, policy, members, probabilities, held_out)
        policy.set_threshold(comparison.goal.objective, probabilities, held_out, factor)
    # The figures come from the scoring folds, which in time only look back.
    looking_back = blend.combined([trials.scores(name) for name in blend.methods_])
    expected = _expected(comparison, comparison.decided(trials, looking_back, len(scoring))[0], truth)
    weights = dict(zip(blend.methods_, blend.weights_.tolist(), strict=True))
    return Shipped(blend, policy, weights, table, expected, (probabilities, held_out.mass))


def _false_alarm_factor(blend: Blend, policy: Policy, members: Trials, probabilities: Floats, truth: Truth) -> float:
    flagged = policy.decide(probabilities, truth.row_costs) == truth.positive
    fpr = float(np.average(flagged, weights=truth.mass * (truth.codes != truth.positive)))
    of_folds = blend.fold_scores(take(members.task.x, members.unseen))
    costs = members.truth[members.unseen].row_costs
    each = [policy.priorities(policy.probabilities([scores]), costs) for scores in of_folds]
    mean = policy.priorities(policy.probabilities(of_folds), costs)
    return false_alarm_factor(each, mean, fpr)


def _single(comparison: Comparison, task: Task, trials: Trials, table: pl.DataFrame) -> Shipped:
    truth, name = trials.truth, table.filter("recommended")["method"].item()
    name = name if name in comparison.methods else BASELINE  # the same model as "none", with a threshold
    method, every_row = comparison.methods[name], np.arange(len(truth))
    fold = (
        Fold(every_row, every_row)
        if is_frozen(method)
        else comparison.folds.holdout(truth, _CALIBRATION_PARTS, latest=False)
    )
    if fold is None:
        raise ImbalanceError("there are too few rare rows to hold some out for the calibration; use blend=True")
    too_rare = np.flatnonzero(truth[fold.test].shares[truth.codes] == 0)  # to hold out, and calibration would erase
    fold = Fold(fold.train, np.union1d(fold.test, too_rare))
    member = comparison.trials(task, truth, keeps_models=True)
    member.run({BASELINE: method}, [fold])
    (trial,) = member.done[BASELINE]
    assert trial.model is not None
    held_out = truth[fold.test].weighted_to(truth.shares)
    policy = _policy(comparison, trial.scores, held_out)
    scored = len(comparison.scoring_folds(trials))
    expected = _expected(comparison, comparison.decided(trials, trials.scores(name), scored)[0], truth)
    return Shipped(
        trial.model, policy, {name: 1.0}, table, expected, (policy.probabilities([trial.scores]), held_out.mass)
    )


def _policy(comparison: Comparison, scores: Scores, truth: Truth) -> Policy:
    calibration = fit_calibration(scores, truth, comparison.options["calibration"])
    return fit_policy(comparison.goal.objective, calibration, scores, truth)


def _decided(policy: Policy, probabilities: Any, truth: Truth) -> Decided:
    predicted = policy.decide(probabilities, truth.row_costs)
    return Decided(np.arange(len(truth)), Scores(probabilities, "probabilities"), predicted)


def _expected(comparison: Comparison, decided: list[Decided], truth: Truth) -> dict[str, float]:
    rates = ["recall", "precision", *["flag_rate"] * (truth.positive is not None)]
    means = comparison.table.by_fold(decided, truth, rates).mean().row(0, named=True)
    if "cost" in means and means["cost"] is not None:
        means["cost"] /= truth.mass.sum()
    names = dict.fromkeys([comparison.goal.metric, *rates, "average_precision"])
    return {"cost_per_row" if name == "cost" else name: means[name] for name in names if means[name] is not None}


def _check_enough(comparison: Comparison, held_out: Truth) -> None:
    """Refuse before any fitting if the rows cannot carry the guarantee."""
    codes = held_out.codes[independent_rows(held_out)]
    positives = int(np.count_nonzero(codes == held_out.positive))
    if error := comparison.goal.guaranteed.limits.too_few(positives, len(codes) - positives):
        counted = "" if held_out.groups is None else ", where a group counts as one row of a class"
        raise ImbalanceError(f"in the third of the rows that is held out{counted}, {error}")
