"""EasyEnsemble: Liu, Wu and Zhou, 2009."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.ensemble import AdaBoostClassifier
from sklearn.utils.parallel import Parallel, delayed

from polars_imb._namespace.samplers import run_sampler
from polars_imb._utils.arrays import Floats
from polars_imb._utils.estimators import seeded
from polars_imb._utils.validation import check_int
from polars_imb.model._adapter import adapted
from polars_imb.model._fit_params import params_for_rows
from polars_imb.model._tables import as_labels, take
from polars_imb.model._wrapper import Wrapper


class EasyEnsembleClassifier(Wrapper):
    """
    Fit an estimator to each of several balanced under-samples, and average them (Liu, Wu and Zhou, 2009).

    Parameters
    ----------
    estimator
        A scikit-learn classifier or pipeline; by default AdaBoost. One without `predict_proba` casts votes.
    n_estimators
        The number of subsets.
    random_state
        Seeds the subsets, and the estimators that have no seed of their own.
    ratio
        Largest class / smallest class in each subset.
    n_jobs
        The estimators to fit at once, as in scikit-learn.

    Attributes
    ----------
    estimators_
        The fitted estimators.
    subsets_
        For each estimator, the positions of the rows that it was fitted to.

    Examples
    --------
    >>> from polars_imb.model import EasyEnsembleClassifier
    >>> model = EasyEnsembleClassifier(n_estimators=3, random_state=0).fit(payments.select("amount"), payments["fraud"])
    >>> [len(rows) for rows in model.subsets_]
    [6, 6, 6]
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        random_state: Any = None,
        *,
        ratio: float = 1.0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.ratio = ratio
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        X, y = self._training_rows(X, y)
        params = self._fit_params(len(y), sample_weight, fit_params)
        rng, count = self._rng(), check_int("n_estimators", self.n_estimators)
        rows = pl.DataFrame({"y": as_labels(y), "row": np.arange(len(y))})
        seeds = np.random.default_rng(rng.integers(2**63)).integers(2**63, size=count).tolist()
        subsets = (run_sampler(rows, "random_under", "y", ratio=self.ratio, seed=seed) for seed in seeds)
        self.subsets_ = [subset.lazy().collect()["row"].to_numpy() for subset in subsets]
        model = AdaBoostClassifier() if self.estimator is None else self.estimator
        fits = (
            delayed(adapted(seeded(model, rng), X, y).fit)(
                take(X, subset), y[subset], **params_for_rows(params, len(y), subset)
            )
            for subset in self.subsets_
        )
        self.estimators_ = Parallel(self.n_jobs)(fits)
        return self

    def predict_proba(self, X: Any) -> Floats:
        X = self._new_rows(X)
        opinions = (
            model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)[:, None] == self.classes_
            for model in self.estimators_
        )
        return np.asarray(sum(opinions) / len(self.estimators_))

    def predict(self, X: Any) -> Any:
        winner = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winner]
