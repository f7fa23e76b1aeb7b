"""EasyEnsemble: Liu, Wu and Zhou, 2009."""

from __future__ import annotations

from typing import Any

from sklearn.ensemble import AdaBoostClassifier

from polars_imb.model._ensembles.bagged import Bagged


class EasyEnsembleClassifier(Bagged):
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
        The number of estimators to fit at once, as in scikit-learn.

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

    def _begin(self) -> None:
        super()._begin()
        self.subsets_ = self.estimators_samples_

    def _member(self) -> Any:
        return AdaBoostClassifier() if self.estimator is None else self.estimator
