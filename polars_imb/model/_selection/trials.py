"""Fits each method once in each fold, and keeps its scores for the rows that were held out."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from polars_imb._queries.ranking import log_loss_of
from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.config import Settings
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.estimators import kept_warning_filters, seeded
from polars_imb._utils.progress import steps, watched
from polars_imb._utils.threads import one_native_thread, thread_count
from polars_imb.model._default.folds import FoldEncoder, FoldRows, shares_encoding
from polars_imb.model._fitted import Fitted, Scores, was_raised_outside
from polars_imb.model._inputs.tables import class_codes, take
from polars_imb.model._inputs.task import has_row_costs
from polars_imb.model._selection.calibration import fit_calibration
from polars_imb.model._selection.candidates import BASELINE, Candidates
from polars_imb.model._selection.folds import Fold, Folds
from polars_imb.model._selection.options import Options
from polars_imb.model._selection.outcomes import Outcomes
from polars_imb.model._selection.rows import Rows

_FIRST_FOLDS = 2  # After this many scoring folds, a default method that clearly loses is dropped.
_STANDARD_ERRORS, _SHARE_OF_LOSS = 2, 0.01  # It clearly loses if its log loss is above the best by both of these.


class Trial(NamedTuple):
    """One method in one fold. Only the baseline is asked for its own decisions."""

    fold: Fold
    scores: Scores
    predicted: Ints | None
    seconds: float
    model: Fitted | None = None


ByMethod: TypeAlias = dict[str, list[Trial]]


class Trials(NamedTuple):
    """A method has a trial in each fold, or in the first few if it was dropped, or else an error."""

    done: ByMethod
    errors: dict[str, Exception]

    @property
    def complete(self) -> ByMethod:
        folds = max(map(len, self.done.values()))
        return {name: trials for name, trials in self.done.items() if len(trials) == folds}


def held_out_rows(trials: list[Trial]) -> Ints:
    return np.concatenate([trial.fold.test for trial in trials])


def held_out_scores(trials: list[Trial]) -> Scores:
    return Scores(np.concatenate([trial.scores.values for trial in trials]), trials[0].scores.kind)


def cross_validate(options: Options, rows: Rows, folds: Folds, candidates: Candidates) -> Trials:
    if not candidates.drops_losers:
        return run_trials(options, rows, folds.validation, folds.kept_back, candidates.models)
    last = [fold.number for fold in folds.validation if fold.role == "scoring"][:_FIRST_FOLDS][-1]
    first = run_trials(options, rows, folds.validation[: last + 1], folds.kept_back, candidates.models)
    going_on = {name: candidates.models[name] for name in _not_behind(first.done, rows.outcomes)}
    rest = run_trials(options, rows, folds.validation[last + 1 :], folds.kept_back, going_on)
    done = {name: trials + rest.done.get(name, []) for name, trials in first.done.items() if name not in rest.errors}
    return Trials(done, first.errors | rest.errors)


def run_trials(options: Options, rows: Rows, folds: list[Fold], kept_back: Ints, models: dict[str, Any]) -> Trials:
    """A method that fails is noted, unless it is the plain estimator or the only one. Then nothing can be compared."""
    task, outcomes = rows.task, rows.outcomes
    if not has_row_costs(list(models.values()), {}):
        task = replace(task, table=None)  # Only costs need it any more, and each fold would copy it.
    done, errors = {name: list[Trial]() for name in models}, dict[str, Exception]()

    encoded = {name: model for name, model in models.items() if shares_encoding(model, task)}
    encoder = FoldEncoder(task, outcomes.codes, outcomes.groups, outcomes.times) if encoded else None

    def jobs() -> Iterator[Any]:
        for fold in folds:
            train = fold.train[~np.isin(fold.train, kept_back)] if fold.keeps_models else fold.train
            seed = [options.seed, fold.number]
            given = encoder(encoded, train, fold.test, seed) if encoder else {}
            if len(encoded) < len(models):
                given = dict.fromkeys(models, FoldRows(task[train], take(task.x, fold.test))) | given
            for name in (name for name in models if name not in errors):
                model = seeded(models[name], np.random.default_rng(seed))
                may_fail = name != BASELINE and len(models) > 1
                yield delayed(_trial)(name, model, fold, given[name], outcomes.classes, outcomes.shares, may_fail)

    def results() -> Generator[tuple[str, Trial | Exception]]:
        parallel = Parallel(options.n_jobs, return_as="generator")
        if len(encoded) == len(models):  # The default estimator uses one thread, so its folds run side by side.
            threads = options.n_jobs or thread_count()
            parallel = Parallel(threads, prefer="threads", return_as="generator", pre_dispatch="n_jobs", batch_size=1)
        with kept_warning_filters():
            yield from steps(parallel(jobs()), "fitting", len(folds) * len(models))

    for name, result in watched("compare", results(), progress=Settings().refreshed().progress):
        if isinstance(result, Exception):
            errors.setdefault(name, result)
        else:
            done[name].append(result)
    return Trials({name: trials for name, trials in done.items() if name not in errors}, errors)


def _trial(
    name: str, model: Any, fold: Fold, rows: FoldRows, classes: Any, shares: Floats, may_fail: bool
) -> tuple[str, Trial | Exception]:
    """A class that the training rows lack is scored by its share of all rows, so that one fold cannot erase it."""
    started, train = time.perf_counter(), replace(rows.train, classes=class_codes("y", rows.train.y)[0])
    try:
        with nullcontext() if rows.encoding is None else one_native_thread():
            fitted = Fitted.of(model, train).innermost()
            seconds = time.perf_counter() - started
            scores = fitted.scores(rows.test, classes, absent=shares)
            predicted = fitted.codes(rows.test, classes, scores) if name == BASELINE else None
    except Exception as error:
        if not (may_fail and (isinstance(error, ImbalanceError) or was_raised_outside(error))):
            raise
        return name, error.with_traceback(None)
    fitted = fitted if rows.encoding is None else Fitted(fitted.estimator, rows.encoding)
    return name, Trial(fold, scores, predicted, seconds, fitted if fold.keeps_models else None)


def _not_behind(done: ByMethod, outcomes: Outcomes) -> list[str]:
    """The baseline, and the methods that do not clearly lose by their calibrated log loss, paired row by row."""
    held_out, losses = outcomes[held_out_rows(done[BASELINE])], dict[str, Floats]()
    if not held_out.has_two_classes:
        return list(done)
    for name, trials in done.items():
        scores = held_out_scores(trials)
        probabilities = fit_calibration(scores, held_out)(scores)
        losses[name] = held_out.mass * log_loss_of(probabilities[np.arange(len(held_out)), held_out.codes])
    best = min(losses.values(), key=np.sum)

    def is_behind(excess: Floats) -> bool:
        standard_error = excess.std() / np.sqrt(len(excess))
        return bool(excess.mean() > max(_STANDARD_ERRORS * standard_error, _SHARE_OF_LOSS * best.mean()))

    return [name for name in done if name == BASELINE or not is_behind(losses[name] - best)]
