"""Cross-validates several methods on the same folds, each with decisions that are tuned on its other folds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn import config_context, get_config

from polars_imb._engine.lineage import Lineage
from polars_imb._utils.columns import Schema
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.estimators import kept_warning_filters
from polars_imb.model._fitted import Scores
from polars_imb.model._inputs.max_rows import sampled_frame, thinning
from polars_imb.model._inputs.roles import ColumnChoice
from polars_imb.model._inputs.task import read_task
from polars_imb.model._selection.calibration import fit_calibration
from polars_imb.model._selection.candidates import BASELINE, candidate_models, usual_candidates
from polars_imb.model._selection.comparison_table import by_fold, comparison_schema, comparison_table
from polars_imb.model._selection.folds import comparison_folds
from polars_imb.model._selection.options import Options
from polars_imb.model._selection.outcomes import Outcomes
from polars_imb.model._selection.policy import fit_policy
from polars_imb.model._selection.rows import read_rows
from polars_imb.model._selection.trials import Trial, Trials, cross_validate, held_out_rows, held_out_scores


class FrameComparison:
    """`compare` on a frame. The options are checked now, though a lazy query runs later and on another thread."""

    def __init__(self, schema: Schema, target: str, given: Mapping[str, Any], seed: int, lineage: Lineage) -> None:
        self._choice = ColumnChoice.of(schema, target, given)
        groups = [name for name, role in self._choice.reserved.items() if role == "groups"]
        features = None if self._choice.features is None else list(self._choice.features)  # They may be an iterator.
        self._given = {**given, "groups": groups, "features": features, "categorical": list(self._choice.categorical)}
        self._target, self._seed, self._lineage, self._config = target, seed, lineage, get_config()
        self._per_fold = given["per_fold"]
        self._estimators = list(candidate_models(given["estimator"], given["methods"], given["costs"]).values())
        # The `time` may be ISO text, which is checked once it is read.
        dated = {name: pl.Datetime() if dtype == pl.String else dtype for name, dtype in schema.items()}
        self.schema = comparison_schema(Options.of(self._given, dated, seed), per_fold=self._per_fold)

    def __call__(self, frame: Any) -> pl.DataFrame:
        with config_context(**self._config), kept_warning_filters():
            frame, sampling = sampled_frame(frame, self._target, self._given, self._estimators, self._seed)
            choice = replace(self._choice, thinning=thinning(sampling))
            task = read_task(frame, self._target, self._estimators, self._given, None, {}, choice)
            options = Options.of(self._given, task.schema, self._seed)
            rows = read_rows("compare", options, task, self._lineage, sampling)
            candidates = usual_candidates(options, rows.outcomes)
            trials = cross_validate(options, rows, comparison_folds(options, rows), candidates)
            return compared(options, rows.outcomes, candidates.models, trials, per_fold=self._per_fold, strict=True)


def compared(
    options: Options, outcomes: Outcomes, names: Iterable[str], trials: Trials, *, per_fold: bool, strict: bool
) -> pl.DataFrame:
    """The table of the methods. If `strict`, it is an error that the plain estimator can decide no fold."""
    figures: dict[str, pl.DataFrame | Exception] = {}
    for name, of_method in trials.done.items():
        decided, error = decide_folds(options, outcomes, of_method)
        if name == BASELINE:
            if strict and error is not None:
                raise error
            own = {trial.fold.number: trial.predicted for trial in of_method}
            plain = [trial._replace(predicted=own[trial.fold.number]) for trial in decided]
            figures["none"], error = by_fold(options, plain, outcomes), None
        figures[name] = error or by_fold(options, decided, outcomes)
    figures |= trials.errors
    return comparison_table(options, {name: figures[name] for name in ("none", *names)}, per_fold=per_fold)


def decide_folds(options: Options, outcomes: Outcomes, trials: list[Trial]) -> tuple[list[Trial], Exception | None]:
    """
    Calibrate and decide each scoring fold, by the held-out scores of the rows that it trained on.

    The error is why no fold could be decided.
    """
    rows, scores, limits = held_out_rows(trials), held_out_scores(trials), options.objective.limits
    found, errors = [], []
    for trial in (trial for trial in trials if trial.fold.role == "scoring"):
        trained = np.isin(rows, trial.fold.train)
        known, tuning = outcomes[rows[trained]], scores._replace(values=scores.values[trained])
        if not known.has_two_classes:
            found.append(trial._replace(predicted=None if limits.given else trial.scores.values.argmax(axis=1)))
            continue
        calibration = fit_calibration(tuning, known, options.calibration)
        probabilities, predicted = calibration(trial.scores), None
        try:
            policy = fit_policy(options, calibration, tuning, known)
            predicted = policy.decide(probabilities, outcomes[trial.fold.test].row_costs)
        except ImbalanceError as error:  # The limits are out of reach in these rows.
            errors.append(error)
        calibrated = Scores(probabilities, "votes" if scores.kind == "votes" else "probabilities")
        found.append(trial._replace(scores=calibrated, predicted=predicted))
    errors.append(ImbalanceError(f"the folds have too few rare rows to set a threshold for {limits}"))
    return found, errors[0] if all(trial.predicted is None for trial in found) else None
