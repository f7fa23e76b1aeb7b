"""Cross-validates several estimators on the same folds, each with decisions tuned within its training rows."""

from __future__ import annotations

import time
import traceback
from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from polars_imb._engine.lineage import Lineage, refuse_resampled, shows_new_rows
from polars_imb._features.column_roles import ORIGIN
from polars_imb._queries.thresholds.search import Objective
from polars_imb._utils.arrays import Ints
from polars_imb._utils.columns import is_identifier
from polars_imb._utils.config import Settings
from polars_imb._utils.errors import ImbalanceError, listing
from polars_imb._utils.estimators import kept_warning_filters, seeded
from polars_imb._utils.progress import steps, watched
from polars_imb.model._candidates import candidates
from polars_imb.model._chains import Methods
from polars_imb.model._comparison_table import BASELINE, ComparisonTable, Figures
from polars_imb.model._folds import Folds
from polars_imb.model._task import Scores, Task
from polars_imb.model._task_columns import TaskColumns
from polars_imb.model._thresholded import ThresholdedClassifier


class _Trial(NamedTuple):
    """One method in one fold."""

    figures: Figures
    scores: Scores


class Result(NamedTuple):
    """The table, and the recommended method with its out-of-fold `scores` for some `rows`."""

    table: pl.DataFrame
    method: str
    rows: Ints
    scores: Scores


class Comparison:
    """Checks the arguments when made, and the data when run."""

    def __init__(
        self,
        estimator: Any,
        methods: Methods | None,
        columns: TaskColumns,
        objective: Objective,
        *,
        categorical: list[str],
        cv: Any,
        n_jobs: int | None,
        rng: np.random.Generator,
    ) -> None:
        self._columns, self._objective, self._n_jobs = columns, objective, n_jobs
        estimator = seeded(estimator, rng) if hasattr(estimator, "fit") else estimator
        seed = int(rng.integers(2**31))
        options = {}
        if columns.features:  # the samplers measure what the estimator is given, identifiers included if named
            options["features"] = [cs.all(), *(name for name in columns.features if is_identifier(name))]
            options["categorical"] = [cs.by_name(categorical, require_all=False)]
        self.candidates = candidates(estimator, methods, seed, **options)
        self.folds, self._table = Folds(cv, columns.axis, seed), ComparisonTable(objective)
        self.schema = self._table.schema
        self._config = get_config()  # which is kept for each thread, and a lazy query runs on another

    def of_frame(self, target: str, lineage: Lineage, frame: pl.DataFrame) -> pl.DataFrame:
        refuse_new_rows("compare", frame, lineage)
        with config_context(**self._config), kept_warning_filters():
            return self.run(self._columns.task(frame, frame[self._columns.used(frame)], frame[target]), target).table

    def run(self, task: Task, target: str) -> Result:
        if task.positive is None and self._objective.limits.given:
            raise ImbalanceError(f"{self._objective.limits} needs two classes, and {target!r} has {len(task.classes)}")
        folds = self.folds.outer(task, listing(self._columns.groups) or "`groups`", target)
        trials = list(watched("compare", self._trials(task, folds), progress=Settings().refreshed().progress))
        by_method = {name: trials[place :: len(self.candidates)] for place, name in enumerate(self.candidates)}
        errors = {name: own for name, each in by_method.items() for own in each if isinstance(own, Exception)}
        if errors.keys() == self.candidates.keys() - {"none"}:
            raise errors[BASELINE]
        done = {name: [own for own in each if isinstance(own, _Trial)] for name, each in by_method.items()}
        figures: dict[str, list[Figures] | str] = {name: [own.figures for own in done[name]] for name in done}
        figures |= {name: f"{type(error).__name__}: {error}" for name, error in errors.items()}
        rows = np.concatenate([test for _, test in folds])
        table = self._table.table(figures, len(task) * len(folds) / len(rows))
        method = table.filter("recommended")["method"].item()
        return Result(table, method, rows, Scores.joined([own.scores for own in done[method]]))

    def _trials(self, task: Task, folds: list[tuple[Ints, Ints]]) -> Generator[_Trial | Exception]:
        """Each method in each fold in turn."""
        models = [
            ThresholdedClassifier(candidate, None if name == "none" else self._objective, self.folds)
            for name, candidate in self.candidates.items()
        ]
        halves = ((task[train], task[test]) for train, test in folds)
        jobs = (delayed(_trial)(model, *own, self._table) for own in halves for model in models)
        yield from steps(Parallel(self._n_jobs, return_as="generator")(jobs), "fitting", len(folds) * len(models))


def refuse_new_rows(name: str, frame: pl.DataFrame, lineage: Lineage) -> None:
    refuse_resampled(name, lineage.has_new_rows or (ORIGIN in frame and shows_new_rows(frame[ORIGIN])))


def _trial(model: ThresholdedClassifier, train: Task, test: Task, table: ComparisonTable) -> _Trial | Exception:
    started = time.perf_counter()
    try:
        fitted = clone(model).fit(train)
        seconds = time.perf_counter() - started
        scores, predicted = fitted.scores(test)
    except Exception as error:
        # If the plain estimator cannot take the data, there is nothing to compare.
        if model.objective is None or not (isinstance(error, ImbalanceError) or _came_from(model.estimator, error)):
            raise
        return error.with_traceback(None)
    return _Trial(table.figures(test, scores, predicted, seconds), scores)


def _came_from(candidate: Any, error: Exception) -> bool:
    """Whether another library's estimator in a candidate raised this, and not our own code or what else it calls."""
    parts = [candidate, *candidate.get_params().values(), *getattr(candidate, "samplers", ())]
    kinds = tuple(type(part) for part in parts if hasattr(part, "fit") and not isinstance(part, type))
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__", "").startswith("polars_imb."):
            return False
        if isinstance(frame.f_locals.get("self"), kinds):
            return True
    return False
