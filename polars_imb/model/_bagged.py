"""Ensembles whose members are drawn and fitted independently."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.parallel import Parallel, delayed

from polars_imb._utils.arrays import Ints
from polars_imb._utils.errors import ImbalanceError, plural, warn
from polars_imb._utils.estimators import seeded
from polars_imb._utils.validation import check_float, check_int
from polars_imb.model._class_rows import ClassRows
from polars_imb.model._ensemble import Ensemble, Training, fitted_member
from polars_imb.model._fit_params import params_for_rows
from polars_imb.model._tables import take


class Bag(NamedTuple):
    """A member, with the rows and the fit parameters that it gets."""

    member: Any
    x: Any
    y: NDArray[Any]
    params: dict[str, Any]


class Bagged(Ensemble):
    n_jobs: int | None
    oob_score: bool | Callable[..., float] = False
    bootstrap = False
    warm_start = False
    verbose = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Weights, and any other parameter with a value for each row, follow their rows."""
        training = self._training(X, y, sample_weight, fit_params)
        if self.oob_score and not self.bootstrap:
            raise ImbalanceError("out-of-bag scores need bootstrap=True, or no rare row is ever left out")
        if not (self.warm_start and hasattr(self, "estimators_")):
            self._begin()
        if self.n_estimators < (done := len(self.estimators_)):
            raise ImbalanceError(f"with warm_start, `n_estimators` must be at least the {done} that are fitted")
        seeds = self._rng().integers(2**63, size=self.n_estimators)[done:]
        bags = (self._bag(training, np.random.default_rng(seed)) for seed in seeds)
        parallel = Parallel(self.n_jobs, prefer="threads" if self._on_floats else None, verbose=self.verbose)
        self.estimators_ = [*self.estimators_, *parallel(delayed(fitted_member)(*bag) for bag in bags)]
        if self.oob_score:
            self._score_out_of_bag(training)
        return self

    def _begin(self) -> None:
        self.estimators_, self.estimators_samples_ = [], list[Ints]()

    def _bag(self, training: Training, rng: np.random.Generator) -> Bag:
        """Draw the next member's rows, and note them. Only those rows are gathered."""
        rows = self._rows(training.rows, rng)
        self.estimators_samples_.append(rows)
        params = params_for_rows(training.params, len(training.y), rows)
        return Bag(seeded(self._member(), rng), take(training.x, rows), training.y[rows], params)

    def _rows(self, rows: ClassRows, rng: np.random.Generator) -> Ints:
        return rows.draw(rng)

    def _score_out_of_bag(self, training: Training) -> None:
        total, votes = np.zeros((len(training.y), len(self.classes_))), np.zeros(len(training.y))
        for place, drawn in enumerate(self.estimators_samples_):
            left_out = np.ones(len(votes), bool)
            left_out[drawn] = False
            total += self._opinion(place, training.x) * left_out[:, None]
            votes += left_out
        scored = votes > 0
        self.oob_decision_function_ = total / np.where(scored, votes, np.nan)[:, None]
        if not scored.all():
            warn(f"{plural(int((~scored).sum()), 'row')} in every bag cannot be scored out of bag; use more estimators")
        metric = self.oob_score if callable(self.oob_score) else balanced_accuracy_score
        weights = {} if training.weights is None else {"sample_weight": training.weights[scored]}
        self.oob_score_ = float(metric(training.y[scored], self.classes_[total[scored].argmax(axis=1)], **weights))


def sample_counts(counts: Ints, max_samples: float | None) -> Ints:
    """Each class's rows, cut to a share of them or to about a total."""
    if max_samples is None:
        return counts
    if isinstance(max_samples, Integral):
        share = min(1, check_int("max_samples", cast(int, max_samples)) / counts.sum())
    else:
        share = check_float("max_samples", max_samples, 0, 1)
    return np.asarray(np.maximum(np.rint(counts * share), 1), np.int64)
