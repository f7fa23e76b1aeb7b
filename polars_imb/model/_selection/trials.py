"""Fits each method once in each fold, and keeps its scores for the rows that were held out."""

from __future__ import annotations

import time
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from polars_imb._queries.ranking import log_loss_of
from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.config import Settings
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.estimators import seeded
from polars_imb._utils.progress import steps, watched
from polars_imb.model._fitted import Fitted, Scores, was_raised_outside
from polars_imb.model._inputs.tables import take
from polars_imb.model._inputs.task import Task
from polars_imb.model._selection.calibration import fit_calibration
from polars_imb.model._selection.candidates import BASELINE
from polars_imb.model._selection.folds import Fold
from polars_imb.model._selection.truth import Truth

# A method clearly loses if its log loss is above the best one's by both of these.
_STANDARD_ERRORS, _SHARE_OF_LOSS = 2, 0.01


class Trial(NamedTuple):
    """One method in one fold. Only the baseline is asked for its own decisions."""

    scores: Scores
    predicted: Ints | None
    seconds: float
    model: Fitted | None


@dataclass
class Trials:
    """Each method has a trial for each of the `folds`, or for the first few if it was dropped, or else an error."""

    task: Task
    truth: Truth
    seed: int
    n_jobs: int | None
    keeps_models: bool
    unseen: Ints  # rows that no model trains on
    folds: list[Fold] = field(default_factory=list)
    done: dict[str, list[Trial]] = field(default_factory=dict)
    errors: dict[str, Exception] = field(default_factory=dict)

    def run(self, methods: dict[str, Any], folds: list[Fold], *, ask: bool = False) -> None:
        """Go on with these folds. If the plain estimator cannot take the data, there is nothing to compare."""
        for name, result in watched(
            "compare", self._fit(methods, folds, ask), progress=Settings().refreshed().progress
        ):
            if isinstance(result, Exception):
                self.errors.setdefault(name, result)
            else:
                self.done.setdefault(name, []).append(result)
        self.folds += folds
        self.done = {name: trials for name, trials in self.done.items() if name not in self.errors}

    @property
    def complete(self) -> list[str]:
        return [name for name, trials in self.done.items() if len(trials) == len(self.folds)]

    def last(self, folds: int) -> Trials:
        """The complete methods in the last folds."""
        return replace(self, folds=self.folds[-folds:], done={name: self.done[name][-folds:] for name in self.complete})

    def rows(self, folds: int | None = None) -> Ints:
        """The held-out rows of the first folds, or of all, end to end."""
        return np.concatenate([fold.test for fold in self.folds[:folds]])

    def scores(self, name: str) -> Scores:
        trials = self.done[name]
        return Scores(np.concatenate([trial.scores.values for trial in trials]), trials[0].scores.kind)

    def clear_losers(self) -> list[str]:
        """By their calibrated log loss so far, paired row by row."""
        truth, losses = self.truth[self.rows()], dict[str, Floats]()
        for name in self.complete if truth.has_two_classes else ():
            scores = self.scores(name)
            probabilities = fit_calibration(scores, truth)(scores)
            losses[name] = truth.mass * log_loss_of(probabilities[np.arange(len(truth)), truth.codes])
        best = min(losses.values(), key=np.sum, default=np.zeros(1))
        excess = {name: loss - best for name, loss in losses.items()}
        margin = {name: _STANDARD_ERRORS * more.std() / np.sqrt(len(more)) for name, more in excess.items()}
        return [name for name in losses if excess[name].mean() > max(margin[name], _SHARE_OF_LOSS * best.mean())]

    def _fit(self, methods: dict[str, Any], folds: list[Fold], ask: bool) -> Generator[tuple[str, Trial | Exception]]:
        classes, shares, unseen = self.truth.classes, self.truth.shares, np.zeros(len(self.truth), bool)
        unseen[self.unseen] = True

        def jobs() -> Generator[Any]:
            for number, fold in enumerate(folds, len(self.folds)):
                train = fold.train[~unseen[fold.train]]
                task = replace(self.task[train], classes=classes[np.flatnonzero(np.bincount(self.truth.codes[train]))])
                rows = _Rows(task, take(self.task.x, fold.test), classes, shares)
                for name in (name for name in methods if name not in self.errors):
                    model = seeded(methods[name], np.random.default_rng([self.seed, number]))
                    yield delayed(_trial)(name, model, rows, ask=ask and name == BASELINE, keep=self.keeps_models)

        yield from steps(Parallel(self.n_jobs, return_as="generator")(jobs()), "fitting", len(folds) * len(methods))


class _Rows(NamedTuple):
    """A class that the training rows lack is scored by its share of all rows, so that one fold cannot erase it."""

    train: Task
    test: Any
    classes: Any
    shares: Floats


def _trial(name: str, model: Any, rows: _Rows, *, ask: bool, keep: bool) -> tuple[str, Trial | Exception]:
    started = time.perf_counter()
    try:
        fitted = Fitted.of(model, rows.train).innermost()
        seconds = time.perf_counter() - started
        scores = fitted.scores(rows.test, rows.classes, unseen=rows.shares)
        predicted = rows.classes.searchsorted(fitted.call("predict", rows.test)) if ask else None
    except Exception as error:
        if name == BASELINE or not (isinstance(error, ImbalanceError) or was_raised_outside(error)):
            raise
        return name, error.with_traceback(None)
    return name, Trial(scores, predicted, seconds, fitted if keep else None)
