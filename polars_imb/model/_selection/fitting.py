"""
The whole of `TunedClassifier.fit`.

One rule holds throughout: a calibration or threshold is only ever applied to the models whose held-out scores it came
from. So no model is refitted once it has been calibrated.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from polars_imb._queries.ranking import Side
from polars_imb._utils.arrays import Floats, Ints, Mask
from polars_imb.model._fitted import Scores
from polars_imb.model._inputs.libraries import is_frozen
from polars_imb.model._inputs.tables import take
from polars_imb.model._selection.budgets import false_alarm_factor
from polars_imb.model._selection.calibration import Calibration, fit_calibration
from polars_imb.model._selection.candidates import BASELINE, Candidates, blend_candidates
from polars_imb.model._selection.compare import compared, decide_folds
from polars_imb.model._selection.comparison_table import expected_figures
from polars_imb.model._selection.folds import MOST_MEMBERS, Fold, Folds, model_folds, split_for_guarantee
from polars_imb.model._selection.members import Members, blend_weights
from polars_imb.model._selection.options import Options
from polars_imb.model._selection.outcomes import Outcomes
from polars_imb.model._selection.policy import Policy, fit_policy
from polars_imb.model._selection.rows import Rows
from polars_imb.model._selection.trials import (
    ByMethod,
    Trial,
    cross_validate,
    held_out_rows,
    held_out_scores,
    run_trials,
)

_CHECKED_ROWS = 200  # A copy of the default estimator's trees is checked on about this many rows.


class TunedModel(NamedTuple):
    members: Members
    policy: Policy
    comparison: pl.DataFrame
    expected: dict[str, float]
    held_out: Ints  # These rows have out-of-fold probabilities.
    probabilities: Floats


def fit_model(options: Options, all_rows: Rows) -> TunedModel:
    # Decide the rows, the methods and the folds.
    fitted, for_guarantee = split_for_guarantee(options, all_rows)
    rows = all_rows if for_guarantee is None else all_rows[fitted]
    candidates = blend_candidates(options, rows.outcomes)
    frozen = all(map(is_frozen, candidates.models.values()))
    options = replace(options, blend=options.blend and not frozen)
    folds = model_folds(options, rows, frozen=frozen)

    # Score each method out of fold. So far, this is `compare`.
    trials = cross_validate(options, rows, folds, candidates)
    comparison = compared(options, rows.outcomes, candidates.models, trials, per_fold=False, strict=False)

    # Blend the fold models. One estimator's held-out rows stand in for all the rows.
    member_trials = _member_trials(options, rows, folds, candidates, trials.complete, comparison)
    members = _members(options, rows, member_trials)
    blended = _blended(members, member_trials)
    scores, held_out = held_out_scores(blended), rows.outcomes[held_out_rows(blended)]
    held_out = held_out if options.blend else held_out.weighted_to(rows.outcomes.shares)

    # Calibrate the blend, and set its threshold.
    policy = fit_policy(options, fit_calibration(scores, held_out, options.calibration), scores, held_out)
    probabilities = policy.probabilities([scores])
    flagged = policy.decide(probabilities, held_out.row_costs) == held_out.positive
    if len(folds.kept_back):
        factor = _false_alarm_factor(members, policy, rows[folds.kept_back], flagged, held_out)
        policy = policy.with_threshold(options.objective, probabilities, held_out, factor)

    # Say what to expect. The scoring folds only look back in time, and so do the rows for a guarantee.
    if for_guarantee is None:
        decided = decide_folds(options, rows.outcomes, _blended(members, trials.done))[0]
        if options.axis is not None:
            flag_rate = float(np.average(flagged, weights=held_out.mass))
            decided = [_at_flag_rate(flag_rate, policy, trial, rows.outcomes[trial.fold.test]) for trial in decided]
        expected = expected_figures(options, decided, rows.outcomes)
    else:
        policy, expected = _guaranteed(options, members, policy, for_guarantee)
    return TunedModel(members, policy, comparison, expected, fitted[held_out_rows(blended)], probabilities)


def _member_trials(
    options: Options, rows: Rows, folds: Folds, candidates: Candidates, validated: ByMethod, comparison: pl.DataFrame
) -> ByMethod:
    """The trials that kept their models. Where those need folds of their own, only methods of some use are fitted."""
    if not folds.members:
        return {name: [trial for trial in trials if trial.fold.keeps_models] for name, trials in validated.items()}
    if not options.blend:
        recommended = comparison.filter("recommended")["method"].item()
        names = [BASELINE if recommended == "none" else recommended]  # Those two are the same estimator.
    else:
        names = list(_weights(rows.outcomes, validated)[0] if candidates.drops_losers else validated)
    models = {name: candidates.models[name] for name in names}
    return run_trials(options, rows, folds.members, folds.kept_back, models).done


def _members(options: Options, rows: Rows, trials: ByMethod) -> Members:
    weights, calibrations = _weights(rows.outcomes, trials) if options.blend else (dict.fromkeys(trials, 1.0), [])
    of_folds = zip(*(trials[name] for name in weights), strict=True)
    models = [[trial.model for trial in of_fold if trial.model] for of_fold in of_folds]
    if options.blend:
        sample = take(rows.task.x, np.arange(0, len(rows.task), len(rows.task) // _CHECKED_ROWS + 1))
        models = [[model.as_plain_arrays(sample) for model in fold] for fold in models]
    return Members(weights, calibrations, models, rows.outcomes.classes, rows.outcomes.shares)


def _weights(outcomes: Outcomes, trials: ByMethod) -> tuple[dict[str, float], list[Calibration]]:
    of_one = next(iter(trials.values()))
    scores = {name: held_out_scores(of_method) for name, of_method in trials.items()}
    return blend_weights(scores, outcomes[held_out_rows(of_one)], max(MOST_MEMBERS // len(of_one), 1))


def _blended(members: Members, trials: ByMethod) -> list[Trial]:
    """A trial of the blend in each fold."""
    of_folds = zip(*(trials[name] for name in members.weights), strict=True)
    return [of_fold[0]._replace(scores=members.combined([trial.scores for trial in of_fold])) for of_fold in of_folds]


def _false_alarm_factor(members: Members, policy: Policy, kept_back: Rows, flagged: Mask, held_out: Outcomes) -> float:
    fpr = float(np.average(flagged, weights=held_out.mass * (held_out.codes != held_out.positive)))
    of_folds, costs = members.fold_scores(kept_back.task.x), kept_back.outcomes.row_costs
    of_each = [policy.priorities(policy.probabilities([scores]), costs) for scores in of_folds]
    return false_alarm_factor(of_each, policy.priorities(policy.probabilities(of_folds), costs), fpr)


def _at_flag_rate(flag_rate: float, policy: Policy, trial: Trial, outcomes: Outcomes) -> Trial:
    """In time, each fold's model is sharper than the last, so it would flag too many at an earlier threshold."""
    if policy.positive is None or trial.predicted is None:
        return trial
    priorities = policy.priorities(trial.scores.values, outcomes.row_costs)
    side = Side(priorities, outcomes.weights)
    # Equal scores go together, by the middle of their ranks.
    ranks = (side.reaching(priorities) + side.reaching(priorities, strictly=True)) / 2
    return trial._replace(predicted=np.where(ranks < flag_rate * side.total, policy.positive, 1 - policy.positive))


def _guaranteed(options: Options, members: Members, policy: Policy, rows: Rows) -> tuple[Policy, dict[str, float]]:
    """Set the threshold on rows that played no other part, and give its figures on them."""
    probabilities, outcomes = policy.probabilities(members.fold_scores(rows.task.x)), rows.outcomes
    policy = policy.with_threshold(options.guaranteed, probabilities, outcomes)
    fold = Fold(np.arange(0), np.arange(len(outcomes)), "scoring", 0)
    decided = Trial(fold, Scores(probabilities, "probabilities"), policy.decide(probabilities, outcomes.row_costs), 0)
    return policy, expected_figures(options, [decided], outcomes)
