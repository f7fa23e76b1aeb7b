"""The balanced random forest: Chen, Liaw and Breiman, 2004."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from polars_imb._utils.arrays import sums
from polars_imb.model._ensembles.bagged import Bagged, sample_counts
from polars_imb.model._ensembles.class_rows import ClassRows
from polars_imb.model._inputs.task import Task

_TREE_OPTIONS = (
    *("criterion", "max_depth", "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf", "max_features"),
    *("max_leaf_nodes", "min_impurity_decrease", "ccp_alpha", "monotonic_cst"),
)


class BalancedRandomForestClassifier(Bagged):
    """
    A random forest in which each tree draws as many rows from every class as the smallest has.

    The parameters that are not listed are those of scikit-learn's `RandomForestClassifier`.

    Parameters
    ----------
    ratio
        Largest class / smallest class in each tree's rows.
    bootstrap
        Draw with replacement.
    max_samples
        A share of the balanced rows, or about how many of them, for each tree.
    class_weight
        Applies to each tree's rows, which are balanced already.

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

    Examples
    --------
    >>> from polars_imb.model import BalancedRandomForestClassifier
    >>> model = BalancedRandomForestClassifier(n_estimators=5, random_state=0)
    >>> model.fit(payments.select("amount"), payments["fraud"]).predict(pl.DataFrame({"amount": [10, 90]}))
    array([False,  True])
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        ratio: float = 1.0,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: str | float | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.ratio = ratio
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:  # type: ignore[override]
        return super().fit(X, y, sample_weight)

    def _member(self) -> Any:
        return DecisionTreeClassifier(**{name: getattr(self, name) for name in _TREE_OPTIONS})

    def _bag(self, task: Task, rows: ClassRows, rng: np.random.Generator) -> tuple[Any, Task]:
        """As in scikit-learn's forest, a row that is drawn twice is there once, with twice the weight."""
        drawn = rows.draw(rng, sample_counts(rows.quotas, self.max_samples), replace=self.bootstrap)
        self.estimators_samples_.append(drawn)
        weights = np.ones(len(drawn)) if task.weights is None else task.weights[drawn]
        if self.class_weight is not None:
            scheme = "balanced" if self.class_weight == "balanced_subsample" else self.class_weight
            weights *= compute_sample_weight(scheme, task.y[drawn])
        distinct, place = np.unique(drawn, return_inverse=True)
        tree = self._member().set_params(random_state=int(rng.integers(2**31)))
        return tree, replace(task[distinct], weights=sums(place, weights))
