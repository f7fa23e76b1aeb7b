"""Cross-validates several methods on the same folds, each with decisions that are tuned on its other folds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn import config_context, get_config

from polars_imb._engine.lineage import Lineage, refuse_resampled, shows_new_rows
from polars_imb._features.column_roles import ORIGIN
from polars_imb._splitting.time_axis import TimeAxis
from polars_imb._utils.columns import Schema, group_keys
from polars_imb._utils.errors import ImbalanceError, listing
from polars_imb._utils.estimators import kept_warning_filters
from polars_imb.model._fitted import Scores
from polars_imb.model._inputs.fit_params import STARTING_SCORES
from polars_imb.model._inputs.leaks import copy_groups
from polars_imb.model._inputs.roles import ColumnChoice
from polars_imb.model._inputs.tables import class_codes
from polars_imb.model._inputs.task import Task, has_row_costs, read_task
from polars_imb.model._selection.budgets import unseen_negatives
from polars_imb.model._selection.calibration import fit_calibration
from polars_imb.model._selection.candidates import BASELINE, candidates, default_estimator, is_large, usual_methods
from polars_imb.model._selection.comparison_table import ComparisonTable, Decided
from polars_imb.model._selection.folds import Fold, Folds
from polars_imb.model._selection.goal import Goal
from polars_imb.model._selection.policy import fit_policy
from polars_imb.model._selection.trials import Trials
from polars_imb.model._selection.truth import Truth, read_truth

_FIRST_FOLDS = 2  # after which a default method that clearly loses is dropped
_TUNING_PARTS = 3


class Comparison:
    """The options are `compare`'s. They are checked against a schema now, and against the data when it runs."""

    def __init__(self, schema: Schema, options: Mapping[str, Any], seed: int, *, weighs_classes: bool = True) -> None:
        self.goal, self.seed, self._weighs_classes = Goal(options), seed, weighs_classes
        self.options = {**options, "group_keys": group_keys(schema, options["groups"])}
        self.estimator = default_estimator() if options["estimator"] is None else options["estimator"]
        self.methods = candidates(
            self.estimator, [] if options["methods"] is None else options["methods"], options["costs"]
        )
        self.folds = Folds(options["cv"], TimeAxis.optional(schema, options["time"], options["gap"]), seed)
        self.table = ComparisonTable(self.goal)
        self.baseline_error: Exception | None = None  # why the plain estimator could decide no fold
        self._tuning_folds = 0

    def read(self, caller: str, task: Task, lineage: Lineage, groups: Any = None) -> tuple[Task, Truth]:
        """Refuse rows that would leak, and read what the options name."""
        table = task.table
        traced = table is not None and ORIGIN in table and shows_new_rows(table[ORIGIN])
        refuse_resampled(caller, lineage.has_new_rows or traced)
        if lineage.has_lost_rows and task.weights is None:
            raise ImbalanceError(
                f"`{caller}` was given rows from which a sampler has dropped some, so it cannot know the real "
                "prevalence; give it all the rows, or use `random_under(weights=True)`"
            )
        if given := [name for name in task.params if name.rpartition("__")[2] in STARTING_SCORES]:
            raise ImbalanceError(
                f"`{given[0]}` would affect fitting but not prediction, so `{caller}` cannot take it; "
                "give those scores as a feature"
            )
        truth = self.folds.timed(read_truth(task, self.options, self.goal.objective.costs, groups))
        self.goal.check(truth, task.spec.target or "y")
        if truth.groups is None and self.options["time"] is None:  # Copies would share their group and their time.
            truth = replace(truth, groups=copy_groups(task.x, truth.codes), groups_are_copies=True)
        return replace(task, weights=truth.weights), truth

    def trials(self, task: Task, truth: Truth, *, keeps_models: bool) -> Trials:
        """For fits on some folds. Only costs need the table any more."""
        needs_table = has_row_costs(list(self.methods.values()), {})
        task = task if needs_table else replace(task, table=None)
        averaged = keeps_models and self.options["blend"] and not self.goal.guaranteed.limits.guaranteed
        unseen = unseen_negatives(truth, self.goal.objective.limits, self.seed) if averaged else np.empty(0, np.int64)
        return Trials(task, truth, self.seed, self.options["n_jobs"], keeps_models, unseen)

    def run(self, task: Task, truth: Truth, *, keeps_models: bool = False) -> Trials:
        """Fit the methods in the scoring folds, after any that only serve to tune their decisions."""
        if self.options["methods"] is None:
            usual = usual_methods(self.estimator, np.bincount(truth.codes))
            self.methods = candidates(self.estimator, usual, self.options["costs"])
        if not self._weighs_classes:
            self.methods.pop("class_weights", None)
        scoring = self.folds.scoring(task, truth, listing(self.options["group_keys"]) or "`groups`")
        tuning = self._tuning(scoring, truth)
        self._tuning_folds = len(tuning)
        trials = self.trials(task, truth, keeps_models=keeps_models and truth.times is None)
        if not self.drops_losers(task):
            trials.run(self.methods, tuning + scoring, ask=True)
            return trials
        trials.run(self.methods, tuning + scoring[:_FIRST_FOLDS], ask=True)
        losers = set(trials.clear_losers()) - {BASELINE}
        going_on = {name: self.methods[name] for name in trials.complete if name not in losers}
        trials.run(going_on, scoring[_FIRST_FOLDS:], ask=True)
        return trials

    def drops_losers(self, task: Task) -> bool:
        """Methods that the user has asked for always run to the end."""
        return self.options["methods"] is None and is_large(np.bincount(class_codes("y", task.y)[1]))

    def scoring_folds(self, trials: Trials) -> list[Fold]:
        return trials.folds[self._tuning_folds :]

    def summary(self, trials: Trials, *, per_fold: bool = False) -> pl.DataFrame:
        figures: dict[str, pl.DataFrame | str] = {"none": ""}
        for name in self.methods:
            if name in trials.errors:
                figures[name] = _described(trials.errors[name])
                continue
            scored = trials.done[name][self._tuning_folds :]
            decided, error = self.decided(trials, trials.scores(name), len(scored))
            decided = [fold._replace(seconds=trial.seconds) for fold, trial in zip(decided, scored, strict=True)]
            if name == BASELINE:
                plain = [fold._replace(predicted=trial.predicted) for fold, trial in zip(decided, scored, strict=True)]
                figures["none"] = self.table.by_fold(plain, trials.truth)
                self.baseline_error = error
            failed = error is not None and name != BASELINE
            figures[name] = _described(error) if failed else self.table.by_fold(decided, trials.truth)
        return self.table.table(figures, per_fold=per_fold)

    def decided(self, trials: Trials, scores: Scores, folds: int) -> tuple[list[Decided], Exception | None]:
        """
        Calibrate and decide each of the first scoring folds, by the held-out scores of the rows that it trained on.

        The error is why no fold could be decided.
        """
        rows, truth, objective = trials.rows(self._tuning_folds + folds), trials.truth, self.goal.objective
        first, found, errors = sum(len(fold.test) for fold in trials.folds[: self._tuning_folds]), [], []
        for fold in self.scoring_folds(trials)[:folds]:
            held_out = scores._replace(values=scores.values[first : first + len(fold.test)])
            first += len(fold.test)
            trained = np.zeros(len(truth), bool)
            trained[fold.train] = True
            known, tuning = truth[rows[trained[rows]]], scores._replace(values=scores.values[trained[rows]])
            if not known.has_two_classes:
                found.append(
                    Decided(fold.test, held_out, None if objective.limits.given else held_out.values.argmax(1))
                )
                continue
            calibration = fit_calibration(tuning, known, self.options.get("calibration", "sigmoid"))
            probabilities, predicted = calibration(held_out), None
            try:
                policy = fit_policy(objective, calibration, tuning, known)
                predicted = policy.decide(probabilities, truth[fold.test].row_costs)
            except ImbalanceError as error:  # the limits are out of reach in these rows
                errors.append(error)
            calibrated = Scores(probabilities, "votes" if scores.kind == "votes" else "probabilities")
            found.append(Decided(fold.test, calibrated, predicted))
        undecided = all(fold.predicted is None for fold in found)
        too_few = ImbalanceError(f"the folds have too few rare rows to set a threshold for {objective.limits}")
        return found, next(iter(errors), too_few) if undecided else None

    def _tuning(self, scoring: list[Fold], truth: Truth) -> list[Fold]:
        """Where no other fold scores the training rows of one, as for the first in time, some of them are held out."""
        scored, tuning = np.zeros(len(truth), bool), []
        scored[np.concatenate([fold.test for fold in scoring])] = True
        for train, _ in scoring:
            if not truth[train[scored[train]]].has_two_classes and (
                inner := self.folds.holdout(truth[train], _TUNING_PARTS)
            ):
                tuning.append(Fold(train[inner.train], train[inner.test]))
                scored[tuning[-1].test] = True
        return tuning


class FrameComparison:
    """`compare` on a frame, which a lazy query runs later and on another thread."""

    def __init__(self, schema: Schema, target: str, options: Mapping[str, Any], seed: int, lineage: Lineage) -> None:
        self._choice = ColumnChoice.of(schema, target, options)
        self._options = {
            **options,
            "groups": [name for name, role in self._choice.reserved.items() if role == "groups"],
        }
        self._target, self._seed, self._lineage, self._config = target, seed, lineage, get_config()
        # The `time` may be ISO text, which is checked once it is read.
        dated = {name: pl.Datetime() if dtype == pl.String else dtype for name, dtype in schema.items()}
        comparison = Comparison(dated, self._options, seed)
        self.schema = comparison.table.schema(per_fold=options["per_fold"])
        self._estimators = list(comparison.methods.values())

    def __call__(self, frame: pl.DataFrame) -> pl.DataFrame:
        with config_context(**self._config), kept_warning_filters():
            task = read_task(frame, self._target, self._estimators, self._options, None, {}, self._choice)
            comparison = Comparison((frame if task.table is None else task.table).schema, self._options, self._seed)
            trials = comparison.run(*comparison.read("compare", task, self._lineage))
            table = comparison.summary(trials, per_fold=self._options["per_fold"])
        if comparison.baseline_error is not None:
            raise comparison.baseline_error
        return table


def _described(error: Exception | None) -> str:
    return f"{type(error).__name__}: {error}"
