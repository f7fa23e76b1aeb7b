"""Bagging with a sampler in each bag: Wang and Yao, 2009."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import Any, cast

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.utils import _safe_indexing  # This is public, in spite of its name.

from polars_imb._utils.arrays import Floats, Ints, sums
from polars_imb._utils.validation import check_float, check_int
from polars_imb.model._balancing.chains import Chain, links
from polars_imb.model._balancing.resampled import ResampledClassifier
from polars_imb.model._balancing.sampler import Sampler
from polars_imb.model._ensembles.bagged import Bagged, sample_counts
from polars_imb.model._ensembles.class_rows import ClassRows
from polars_imb.model._inputs.tables import is_frame
from polars_imb.model._inputs.task import Task


class BalancedBaggingClassifier(Bagged):
    """
    Bagging in which each member's rows are balanced.

    The parameters that are not listed are those of scikit-learn's `BaggingClassifier`.

    Parameters
    ----------
    estimator
        A scikit-learn classifier or pipeline; by default a decision tree.
    sampler
        As for `ResampledClassifier`; it is applied to a bag that has the classes in their real shares.
        By default each class is drawn straight to its balanced size.
    ratio
        Largest class / smallest class in each member's rows. A `Sampler` without a goal of its own is given it.
    max_samples
        A share of each class's rows, or about how many in all, for each bag.

    Attributes
    ----------
    estimators_
        The fitted members.
    estimators_samples_
        For each member, the positions of the rows that it drew.
    feature_importances_
        The mean of the members', where they have any.
    oob_decision_function_
        With `oob_score`, each row's mean probabilities among the members that did not draw it.
    oob_score_
        Their balanced accuracy, or the metric that `oob_score` is.
    estimators_features_
        For each member, the positions of its columns.

    Examples
    --------
    >>> from polars_imb.model import BalancedBaggingClassifier
    >>> model = BalancedBaggingClassifier(n_estimators=5, random_state=0)
    >>> model.fit(payments.select("amount"), payments["fraud"]).predict(pl.DataFrame({"amount": [10, 90]}))
    array([False,  True])
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        ratio: float = 1.0,
        sampler: Chain | None = None,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool | Callable[..., float] = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.ratio = ratio
        self.sampler = sampler
        self.max_samples = max_samples
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.bootstrap_features = bootstrap_features
        self.oob_score = oob_score
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _member(self) -> Any:
        member = super()._member()
        if self.sampler is None:
            return member
        chain = [clone(link) for link in links(self.sampler)]
        for link in chain:
            goal = link.get_params(deep=False).keys() & {"ratio", "counts", "min_count", "max_count"}
            if isinstance(link, Sampler) and "ratio" in link.get_params() and not goal:
                link.set_params(ratio=self.ratio)
        return ResampledClassifier(member, chain)

    def _begin(self) -> None:
        super()._begin()
        self.estimators_features_ = list[Ints]()

    def _rows(self, rows: ClassRows, rng: np.random.Generator) -> Ints:
        counts = sample_counts(rows.quotas if self.sampler is None else rows.sizes, self.max_samples)
        return rows.draw(rng, counts, replace=self.bootstrap)

    def _bag(self, task: Task, rows: ClassRows, rng: np.random.Generator) -> tuple[Any, Task]:
        member, task = super()._bag(task, rows, rng)
        self._width = width = 1 if task.spec.form == "raw" else task.x.shape[1]
        if isinstance(self.max_features, Integral):
            count = min(width, check_int("max_features", cast(int, self.max_features)))
        else:
            count = max(1, int(width * check_float("max_features", self.max_features, 0, 1)))
        columns = np.sort(rng.choice(width, count, replace=self.bootstrap_features))
        self.estimators_features_.append(columns)
        x = self._member_columns(-1, task.x)
        if x is not task.x and self.tree_encoding_ is None:
            task = replace(task, spec=task.spec.narrowed((np.unique(columns) if is_frame(x) else columns).tolist()))
        return member, replace(task, x=x)

    def _member_columns(self, place: int, x: Any) -> Any:
        columns = self.estimators_features_[place]
        if np.array_equal(columns, np.arange(self._width)):
            return x
        if isinstance(x, pl.DataFrame):
            return pl.DataFrame([x.to_series(column) for column in np.unique(columns).tolist()])
        return _safe_indexing(x, np.unique(columns) if is_frame(x) else columns, axis=1)

    def _member_importances(self, place: int) -> Floats:
        found, columns = super()._member_importances(place), self.estimators_features_[place]
        return sums(columns if len(columns) == len(found) else np.unique(columns), found, self._width)

    def _column_options(self) -> list[Any]:
        return [] if self.sampler is None else list(self._member()._column_options())
