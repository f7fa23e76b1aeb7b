"""Puts the namespaces together, adds the methods that need optional imports, and attaches them to Polars."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, overload

import numpy as np
import polars as pl

from polars_imb._engine.delivery import deferred
from polars_imb._namespace.base import FrameT
from polars_imb._namespace.docs import documented
from polars_imb._namespace.expr import ExprNamespace
from polars_imb._namespace.local import Local
from polars_imb._namespace.methods import FrameMethods
from polars_imb._namespace.series import SeriesNamespace
from polars_imb._queries.costs import Costs
from polars_imb._queries.rates import MetricName
from polars_imb._splitting.time_axis import Gap
from polars_imb._utils.columns import Columns, Frame, label_dtype, selected
from polars_imb._utils.validation import resolve_seed

if TYPE_CHECKING:
    import pyarrow as pa

    from polars_imb.model._chains import Methods

P = ParamSpec("P")
R = TypeVar("R")


class PlotNamespace:
    """The functions of `polars_imb.plot`, with the frame filled in."""

    def __init__(self, frame: Frame) -> None:
        from polars_imb import plot

        self.classes = _bound(plot.classes, frame)
        self.samplers = _bound(plot.samplers, frame)
        self.thresholds = _bound(plot.thresholds, frame)
        self.precision_recall = _bound(plot.precision_recall, frame)
        self.calibration = _bound(plot.calibration, frame)
        self.relevance = _bound(plot.relevance, frame)
        self.confusion = _bound(plot.confusion, frame)
        self.comparison = _bound(plot.comparison, frame)


class FrameNamespace(Local[FrameT], FrameMethods[FrameT, FrameT]):
    """
    `.imb` on a DataFrame or a LazyFrame. A method that gives a frame gives the kind it was called on.

    Arguments and the schema are checked at the call, and the data when it is collected.
    """

    @property
    def plot(self) -> PlotNamespace:
        """Altair charts. They need the `plot` extra."""
        return PlotNamespace(self._frame)

    @documented
    def compare(
        self,
        target: str,
        estimator: Any,
        *,
        methods: Methods | None = None,
        metric: MetricName = "balanced_accuracy",
        beta: float = 1.0,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fpr: float | None = None,
        max_flag_rate: float | None = None,
        costs: Costs | None = None,
        positive: Any = None,
        cv: Any = 5,
        groups: Columns | None = None,
        time: str | None = None,
        gap: Gap | None = None,
        weight: str | None = None,
        features: Columns | None = None,
        categorical: Columns | None = None,
        n_jobs: int | None = None,
        seed: int | None = None,
    ) -> FrameT:
        """
        Cross-validate ways of handling the imbalance, on the same folds, with a row for each.

        "none" keeps the estimator's own decisions. Every other method gets its own threshold, tuned on
        folds within the training rows; "threshold" and "class_weights" are always among them. The columns
        are `method`, `balanced_accuracy`, `average_precision`, `brier`, the `metric`, and `seconds` to fit and
        tune in one fold; then each metric's mean difference from "threshold" (`_diff`) and that difference's
        standard deviation over the folds (`_diff_std`). `error` says why a method could not run. `recommended`
        marks "threshold", unless another beats it by more than a standard error. All rows are held in memory.

        Parameters
        ----------
        estimator
            A scikit-learn classifier or pipeline. It is given Polars frames.
        methods
            Sampler names, sampler objects or lists of them to chain; "balanced_random_forest", "rusboost",
            "balanced_bagging", "easy_ensemble" or "self_paced_ensemble"; other classifiers; or a dict that names each.
            By default the random samplers, SMOTE and its two main variants, Tomek links and editing.
        metric
            What thresholds are tuned for and methods are judged by: any of `best_threshold`'s. With `costs`, the cost.
        beta
            As for `best_threshold`.
        positive
            Of two classes, the one that is flagged. By default True or 1 for Boolean or 0/1
            labels, and otherwise the smaller class.
        cv
            The number of folds, which are stratified unless `time` is given, or a scikit-learn splitter.
        groups
            Columns whose groups are never on both sides of a fold. They are not features.
            A row with a null key is a group of its own.
        time
            A column of dates, datetimes or numbers. Each fold then trains on the rows before those that it tests.
        weight
            A column of row weights, for fitting, tuning and scoring alike.
        features
            The estimator's columns. By default all but the target, `groups`, `time`, `weight`, `imb_*`,
            identifiers and any integer column that counts the rows in steps of one.
        n_jobs
            The methods and folds to fit at once, as in scikit-learn.

        Examples
        --------
        >>> from sklearn.linear_model import LogisticRegression
        >>> rows = payments.select("amount", "fraud")
        >>> table = rows.imb.compare("fraud", LogisticRegression(), methods=["random_over"], cv=3, seed=0)
        >>> table["method"].to_list()
        ['none', 'class_weights', 'threshold', 'random_over']
        """
        from polars_imb.model._compare import Comparison
        from polars_imb.model._comparison_table import objective_for
        from polars_imb.model._task_columns import TaskColumns

        label_dtype(self._schema, target)
        columns = TaskColumns(
            self._schema,
            target,
            features=features,
            groups=groups,
            time=time,
            gap=gap,
            weight=weight,
            costs=costs,
            positive=positive,
        )
        objective = objective_for(
            metric,
            beta,
            costs,
            min_precision=min_precision,
            min_recall=min_recall,
            max_fpr=max_fpr,
            max_flag_rate=max_flag_rate,
        )
        codes, rng = list(selected(self._schema, categorical)), np.random.default_rng(resolve_seed(seed))
        comparison = Comparison(
            estimator, methods, columns, objective, categorical=codes, cv=cv, n_jobs=n_jobs, rng=rng
        )
        work = partial(comparison.of_frame, target, self._lineage)
        return self._table(deferred(self._frame, "compare", comparison.schema, work))


@overload
def imb(data: pl.DataFrame) -> FrameNamespace[pl.DataFrame]: ...
@overload
def imb(data: pl.LazyFrame) -> FrameNamespace[pl.LazyFrame]: ...
@overload
def imb(data: pl.Expr) -> ExprNamespace: ...
@overload
def imb(data: pl.Series) -> SeriesNamespace: ...
@overload
def imb(data: pa.Table) -> FrameNamespace[pa.Table]: ...
def imb(data: Any) -> FrameNamespace[Any] | ExprNamespace | SeriesNamespace:
    """
    Give `data.imb` in a form that type checkers can follow. It also takes a PyArrow table, and gives tables back.

    Examples
    --------
    >>> polars_imb.imb(payments).ratio("fraud")
    2.0
    """
    if isinstance(data, pl.Expr):
        return ExprNamespace(data)
    if isinstance(data, pl.Series):
        return SeriesNamespace(data)
    if not isinstance(data, pl.DataFrame | pl.LazyFrame):
        import pyarrow as pa

        if not isinstance(data, pa.Table):
            raise TypeError(f"expected a Polars frame, expression or Series, or a PyArrow table; got {type(data)}")
    return FrameNamespace(data)


class _Uncached:
    """Polars caches a namespace on its frame: a cycle that keeps a large frame until the next garbage collection."""

    def __init__(self, namespace: type) -> None:
        self._namespace = namespace

    def __get__(self, data: object, _: type) -> object:
        return self._namespace if data is None else self._namespace(data)


def register() -> None:
    for kind, register_namespace, namespace in [
        (pl.DataFrame, pl.api.register_dataframe_namespace, FrameNamespace),
        (pl.LazyFrame, pl.api.register_lazyframe_namespace, FrameNamespace),
        (pl.Expr, pl.api.register_expr_namespace, ExprNamespace),
        (pl.Series, pl.api.register_series_namespace, SeriesNamespace),
    ]:
        register_namespace("imb")(namespace)
        setattr(kind, "imb", _Uncached(namespace))  # noqa: B010


def _bound(chart: Callable[Concatenate[Frame, P], R], frame: Frame) -> Callable[P, R]:
    bound = partial(chart, frame)
    bound.__doc__ = chart.__doc__
    return bound
