"""The self-paced ensemble: Liu et al., 2020."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from polars_imb._utils.arrays import Floats, Ints, apportion, members
from polars_imb._utils.estimators import seeded
from polars_imb.model._ensembles.class_rows import ClassRows, drawn_from
from polars_imb.model._ensembles.ensemble import Ensemble, fitted_member
from polars_imb.model._inputs.task import Task

_BINS = 5


class SelfPacedEnsembleClassifier(Ensemble):
    """
    Under-sampling that moves, member by member, from the easy rows of a large class towards its hard ones.

    A row's hardness is 1 minus the probability that the members so far give its class.

    Parameters
    ----------
    estimator
        A scikit-learn classifier or pipeline; by default a decision tree.
    n_estimators
        The number of members.
    ratio
        Largest class / smallest class in each member's rows.
    n_jobs
        The number of members that predict at once. Fitting is always sequential.
    random_state
        Seeds the draws, and the estimators that have no seed of their own.

    Attributes
    ----------
    estimators_
        The fitted members.
    estimators_samples_
        For each member, the positions of the rows that it drew.
    feature_importances_
        The mean of the members', where they have any.

    Examples
    --------
    >>> from polars_imb.model import SelfPacedEnsembleClassifier
    >>> model = SelfPacedEnsembleClassifier(n_estimators=5, random_state=0)
    >>> model.fit(payments.select("amount"), payments["fraud"]).predict(pl.DataFrame({"amount": [10, 90]}))
    array([False,  True])
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 50,
        *,
        ratio: float = 1.0,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.ratio = ratio
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, task: Task) -> None:
        task, codes, rows = self._prepared(task)
        rng, right = self._rng(), np.zeros(len(task))
        self.fitted_members_, self.estimators_samples_ = [], list[Ints]()
        for done in range(self.n_estimators):
            if done:
                right += self._member_proba(done - 1, task.x)[np.arange(len(task)), codes]
                drawn = _by_hardness(rows, 1 - right / done, math.tan(done * math.pi / (2 * self.n_estimators)), rng)
            else:
                drawn = rows.draw(rng)
            self.fitted_members_.append(fitted_member(seeded(self._member(), rng), task[drawn]))
            self.estimators_samples_.append(drawn)


def _by_hardness(rows: ClassRows, hardness: Floats, pace: float, rng: np.random.Generator) -> Ints:
    """Share each class's quota among bins of equal width, in proportion to 1 / (mean hardness + pace)."""
    bins, counts = [], []
    for positions, quota in zip(rows.rows, rows.quotas.tolist(), strict=True):
        values = hardness[positions]
        place = np.minimum((values - values.min()) / (np.ptp(values) or 1) * _BINS, _BINS - 1).astype(np.uint8)
        filled = [inside for inside in members(place, _BINS) if len(inside)]
        shares = np.array([1 / (values[inside].mean() + pace) for inside in filled])
        bins += [positions[inside] for inside in filled]
        counts += _within_sizes(quota, shares, np.array([len(inside) for inside in filled])).tolist()
    return drawn_from(bins, counts, rng)


def _within_sizes(total: int, shares: Floats, sizes: Ints) -> Ints:
    """Apportion a total. What a bin is too small for goes to the others."""
    full = np.zeros(len(sizes), bool)
    while True:
        counts = sizes.copy()
        counts[~full] = apportion(total - int(sizes[full].sum()), shares[~full])
        if not (counts > sizes).any():
            return counts
        full |= counts > sizes
