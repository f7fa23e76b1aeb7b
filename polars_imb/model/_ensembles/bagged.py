"""Ensembles whose members are drawn and fitted independently."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any, cast

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.parallel import Parallel, delayed

from polars_imb._utils.arrays import Ints
from polars_imb._utils.errors import ImbalanceError, plural, warn
from polars_imb._utils.estimators import seeded
from polars_imb._utils.validation import check_float, check_int
from polars_imb.model._ensembles.class_rows import ClassRows
from polars_imb.model._ensembles.ensemble import Ensemble, fitted_member
from polars_imb.model._inputs.spec import InputSpec
from polars_imb.model._inputs.task import Task


class Bagged(Ensemble):
    n_jobs: int | None
    oob_score: bool | Callable[..., float] = False
    bootstrap = False
    warm_start = False
    verbose = 0

    def _fit(self, task: Task) -> None:
        goes_on = self._kept_spec() is not None
        task, _, rows = self._prepared(task, keeps_encoding=goes_on)
        if self.oob_score and not self.bootstrap:
            raise ImbalanceError("out-of-bag scores need bootstrap=True, or no rare row is ever left out")
        if not goes_on:
            self._begin()
        if self.n_estimators < (done := len(self.fitted_members_)):
            raise ImbalanceError(f"with warm_start, `n_estimators` must be at least the {done} that are fitted")
        seeds = self._rng().integers(2**63, size=self.n_estimators)[done:]
        bags = (self._bag(task, rows, np.random.default_rng(seed)) for seed in seeds)
        prefer = None if self.tree_encoding_ is None else "threads"
        parallel = Parallel(self.n_jobs, prefer=prefer, verbose=self.verbose)
        self.fitted_members_ = [*self.fitted_members_, *parallel(delayed(fitted_member)(*bag) for bag in bags)]
        if self.oob_score:
            self._score_out_of_bag(task)

    def _kept_spec(self) -> InputSpec | None:
        return self.input_spec_ if self.warm_start and hasattr(self, "fitted_members_") else None

    def _begin(self) -> None:
        self.fitted_members_, self.estimators_samples_ = [], list[Ints]()

    def _bag(self, task: Task, rows: ClassRows, rng: np.random.Generator) -> tuple[Any, Task]:
        """The next member with its rows, which are noted. Only those rows are gathered."""
        drawn = self._rows(rows, rng)
        self.estimators_samples_.append(drawn)
        return seeded(self._member(), rng), task[drawn]

    def _rows(self, rows: ClassRows, rng: np.random.Generator) -> Ints:
        return rows.draw(rng)

    def _score_out_of_bag(self, task: Task) -> None:
        total, votes = np.zeros((len(task.y), len(self.classes_))), np.zeros(len(task.y))
        for place, drawn in enumerate(self.estimators_samples_):
            left_out = np.ones(len(votes), bool)
            left_out[drawn] = False
            total += self._member_proba(place, task.x) * left_out[:, None]
            votes += left_out
        scored = votes > 0
        self.oob_decision_function_ = total / np.where(scored, votes, np.nan)[:, None]
        if not scored.all():
            warn(f"{plural(int((~scored).sum()), 'row')} in every bag cannot be scored out of bag; use more estimators")
        metric = self.oob_score if callable(self.oob_score) else balanced_accuracy_score
        weights = {} if task.weights is None else {"sample_weight": task.weights[scored]}
        self.oob_score_ = float(metric(task.y[scored], self.classes_[total[scored].argmax(axis=1)], **weights))


def sample_counts(counts: Ints, max_samples: float | None) -> Ints:
    """Each class's rows, cut to a share of them or to about a total."""
    if max_samples is None:
        return counts
    if isinstance(max_samples, Integral):
        share = min(1, check_int("max_samples", cast(int, max_samples)) / counts.sum())
    else:
        share = check_float("max_samples", max_samples, 0, 1)
    return np.asarray(np.maximum(np.rint(counts * share), 1), np.int64)
