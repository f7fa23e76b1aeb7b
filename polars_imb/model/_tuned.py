"""`compare`'s choice as one estimator."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
import polars as pl
from sklearn.utils import _safe_indexing  # public, in spite of its name
from sklearn.utils.validation import check_is_fitted

from polars_imb._engine.lineage import lineage_of
from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.rates import MetricName
from polars_imb._queries.thresholds.search import Objective
from polars_imb._splitting.time_axis import Gap
from polars_imb._utils.arrays import Floats
from polars_imb._utils.columns import Columns, selected
from polars_imb._utils.errors import ImbalanceError, listing
from polars_imb._utils.validation import check_choice
from polars_imb.model._adapter import ShowsWeights
from polars_imb.model._chains import Methods
from polars_imb.model._compare import Comparison, refuse_new_rows
from polars_imb.model._comparison_table import objective_for
from polars_imb.model._decision_rule import DecisionRule
from polars_imb.model._fit_params import per_row_names
from polars_imb.model._sparse import is_sparse
from polars_imb.model._tables import as_frame, as_labels, is_frame
from polars_imb.model._task import Scores, Task
from polars_imb.model._task_columns import TaskColumns, row_costs
from polars_imb.model._wrapper import Wrapper


class TunedClassifier(ShowsWeights, Wrapper):
    """
    Pick a method as `compare` does, refit it, calibrate it on its out-of-fold scores, and set its threshold.

    `predict_proba` is at the real prevalence, whatever resampling or weighting was picked. The options
    that are not listed here are `compare`'s, and name columns of X. Only the features are needed at prediction.

    Parameters
    ----------
    estimator
        A scikit-learn classifier or pipeline.
    confidence
        Make `min_recall` and `max_fpr` hold on new rows with this probability. A third of the rows
        (the latest, with `time`) then sets the threshold and serves nothing else.
    calibration
        "sigmoid", or "isotonic" for many rare rows and a model whose scores bend.
    random_state
        Seeds the folds, the samplers, and an estimator that has no seed of its own.

    Attributes
    ----------
    method_
        The name of the recommended method.
    threshold_
        The positive class is predicted where its probability reaches this. None among more than two classes.
    positive_
        The positive class, or None among more than two.
    comparison_
        The table from `compare`.
    estimator_
        The refitted method, before calibration.
    features_
        The names of the columns that it is given, or None if that is all of X.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from polars_imb.model import TunedClassifier
    >>> model = TunedClassifier(LogisticRegression(), methods=["random_over"], features="amount", cv=3, random_state=0)
    >>> model.fit(payments, payments["fraud"]).predict(pl.DataFrame({"amount": [10, 90]}))
    array([False,  True])
    """

    def __init__(
        self,
        estimator: Any,
        methods: Methods | None = None,
        metric: MetricName = "balanced_accuracy",
        *,
        beta: float = 1.0,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fpr: float | None = None,
        max_flag_rate: float | None = None,
        confidence: float | None = None,
        costs: Costs | None = None,
        positive: Any = None,
        cv: Any = 5,
        groups: Columns | None = None,
        time: str | None = None,
        gap: Gap | None = None,
        weight: str | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        calibration: Literal["sigmoid", "isotonic"] = "sigmoid",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator, self.methods, self.metric, self.beta = estimator, methods, metric, beta
        self.min_precision, self.min_recall = min_precision, min_recall
        self.max_fpr, self.max_flag_rate, self.confidence = max_fpr, max_flag_rate, confidence
        self.costs, self.positive, self.cv = costs, positive, cv
        self.groups, self.time, self.gap, self.weight = groups, time, gap, weight
        self.features, self.categorical, self.calibration = features, categorical, calibration
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **fit_params: Any) -> Self:
        """Weights and groups may be given here in place of columns. Other parameters go to every fit."""
        check_choice("calibration", self.calibration, ("sigmoid", "isotonic"))
        guaranteed, objective = self._objective(self.confidence), self._objective(None)
        task, columns, frame = self._task(X, y, sample_weight, groups, fit_params)
        guaranteed.limits.check_unweighted(task.weights is not None)
        categorical = list(selected(frame.schema, self.categorical))
        comparison = Comparison(
            self.estimator,
            self.methods,
            columns,
            objective,
            categorical=categorical,
            cv=self.cv,
            n_jobs=self.n_jobs,
            rng=self._rng(),
        )
        held_out = None
        if self.confidence is not None and task.positive is not None:
            task, held_out = (task[rows] for rows in comparison.folds.holdout(task))
            _check_enough(guaranteed, held_out)

        self.comparison_, self.method_, rows, scores = comparison.run(task, "y")
        self.estimator_ = task.fitted(comparison.candidates[self.method_])
        self.rule_ = DecisionRule(None if self.method_ == "none" else objective, self.calibration, scores, task[rows])
        if held_out is not None:
            self.rule_.guarantee(guaranteed, Scores.of(self.estimator_, held_out.x, self.classes_), held_out)
        self.positive_ = None if task.positive is None else self.classes_[task.positive]
        return self

    @property
    def threshold_(self) -> float | None:
        return self.rule_.threshold

    @threshold_.setter
    def threshold_(self, threshold: float) -> None:
        self.rule_.threshold = threshold

    def predict_proba(self, X: Any) -> Floats:
        scores = self._scores(X)
        return self.rule_.probabilities(scores)

    def predict(self, X: Any) -> Any:
        X = X.collect() if isinstance(X, pl.LazyFrame) else X
        scores, cost_columns = self._scores(X), None
        if self.rule_.needs_cost_columns:
            cost_columns = row_costs(as_frame(X), CostTable(self.costs or {}))
        return self.classes_[self.rule_.decide(scores, cost_columns)]

    def _objective(self, confidence: float | None) -> Objective:
        limits = {name: getattr(self, name) for name in ("min_precision", "min_recall", "max_fpr", "max_flag_rate")}
        return objective_for(self.metric, self.beta, self.costs, confidence=confidence, **limits)

    def _task(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, fit_params: dict[str, Any]
    ) -> tuple[Task, TaskColumns, pl.DataFrame]:
        lineage, target = lineage_of(X), getattr(y, "name", None)
        X, y = self._training_rows(X, y)
        per_row_names({"sample_weight": sample_weight, "groups": groups}, len(y))
        options = {name: getattr(self, name) for name in ("features", "groups", "time", "weight")}
        named = [*options.values(), self.categorical, *CostTable(self.costs or {}).varying]
        has_columns = (is_frame(X) and not is_sparse(X)) or any(option is not None for option in named)
        frame = as_frame(X) if has_columns else pl.DataFrame()
        refuse_new_rows("TunedClassifier", frame, lineage)
        # A frame that still holds its target must not learn from it.
        holds_target = isinstance(target, str) and target in frame and np.array_equal(frame[target].to_numpy(), y)
        columns = TaskColumns(
            frame.schema,
            target if holds_target else None,
            gap=self.gap,
            costs=self.costs,
            positive=self.positive,
            **options,
        )
        used = columns.used(frame)
        self.features_ = None if used == frame.columns else used
        params = self._fit_params(len(y), None, fit_params)
        task = columns.task(frame, _columns(X, self.features_), as_labels(y), sample_weight, groups, **params)
        return task, columns, frame

    def _scores(self, X: Any) -> Scores:
        check_is_fitted(self)
        X, wanted = X.collect() if isinstance(X, pl.LazyFrame) else X, self.features_
        if wanted is None and is_frame(X) and hasattr(self, "feature_names_in_") and X.shape[1] > self.n_features_in_:
            wanted = self.feature_names_in_.tolist()
        x = _columns(X if wanted is not None and is_frame(X) else self._new_rows(X), wanted)
        return Scores.of(self.estimator_, x, self.classes_, ask=self.method_ == "none" and self.positive_ is None)


def _columns(X: Any, wanted: list[str] | None) -> Any:
    if wanted is None:
        return X
    names = [str(name) for name in X.columns] if is_frame(X) else as_frame(X[:0]).columns
    if names == wanted:
        return X
    if missing := [name for name in wanted if name not in names]:
        raise ImbalanceError(f"X lacks {listing(missing)}, which the model was fitted to")
    if isinstance(X, pl.DataFrame):
        return X[wanted]
    return _safe_indexing(X, [names.index(name) for name in wanted], axis=1)


def _check_enough(objective: Objective, held_out: Task) -> None:
    """Refuse before any fitting if the rows cannot carry the guarantee."""
    positives = int(np.count_nonzero(held_out.codes == held_out.positive))
    try:
        objective.limits.check_enough(positives, len(held_out) - positives)
    except ImbalanceError as error:
        raise ImbalanceError(f"in the third of the rows that is held out, {error}") from None
