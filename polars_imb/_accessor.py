"""Puts the namespaces together, adds the methods that need optional imports, and attaches them to Polars."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, overload

import polars as pl

from polars_imb._engine.delivery import deferred
from polars_imb._model_methods import ModelMethods
from polars_imb._namespace.base import FrameT
from polars_imb._namespace.docs import documented
from polars_imb._namespace.expr import ExprNamespace
from polars_imb._namespace.local import Local
from polars_imb._namespace.methods import FrameMethods
from polars_imb._namespace.series import SeriesNamespace
from polars_imb._queries.costs import Costs
from polars_imb._queries.rates import MetricName
from polars_imb._splitting.time_axis import Gap
from polars_imb._utils.columns import Columns, Frame, label_dtype
from polars_imb._utils.validation import resolve_seed

if TYPE_CHECKING:
    import pyarrow as pa

    from polars_imb.model._balancing.chains import Methods
    from polars_imb.model._selection.options import ScoreMetricName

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
        self.roc = _bound(plot.roc, frame)
        self.gains = _bound(plot.gains, frame)
        self.net_benefit = _bound(plot.net_benefit, frame)
        self.scores = _bound(plot.scores, frame)
        self.summary = _bound(plot.summary, frame)
        self.calibration = _bound(plot.calibration, frame)
        self.relevance = _bound(plot.relevance, frame)
        self.confusion = _bound(plot.confusion, frame)
        self.comparison = _bound(plot.comparison, frame)


class FrameNamespace(Local[FrameT], FrameMethods[FrameT, FrameT], ModelMethods[FrameT, FrameT]):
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
        estimator: Any = None,
        *,
        methods: Methods | None = None,
        metric: MetricName | ScoreMetricName = "balanced_accuracy",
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
        per_fold: bool = False,
        n_jobs: int | None = None,
        seed: int | None = None,
    ) -> FrameT:
        """
        Cross-validate ways of handling the imbalance, on the same folds, with a row for each.

        "none" keeps the estimator's own decisions. Every other method is calibrated and gets its own threshold, from
        its scores in the other folds; "threshold" and "class_weights" are always among them. The columns are `method`,
        `recommended`, `balanced_accuracy`, `average_precision`, `brier`, the `metric`, and `seconds` to fit in one
        fold; then each metric's mean difference from "threshold" (`_diff`) and that difference's standard deviation
        over the folds (`_diff_std`); then an `error` if a method could not run, and any `note`. "threshold" is
        recommended, unless another beats it by more than a standard error. All rows are held in memory.

        Parameters
        ----------
        estimator
            A scikit-learn classifier or pipeline; by default a regularised `HistGradientBoostingClassifier`.
        methods
            Sampler names, sampler objects or lists of them to chain; "balanced_random_forest", "rusboost",
            "balanced_bagging", "easy_ensemble" or "self_paced_ensemble"; other classifiers; or a dict that names each.
            The defaults depend on the number of rows.
        metric
            What methods are judged by and thresholds are tuned for: any of `best_threshold`'s, or
            "average_precision", "roc_auc" or "log_loss". With `costs`, the cost.
        beta
            As for `best_threshold`.
        positive
            Of two classes, the one that is flagged. By default True or 1 for Boolean or 0/1
            labels, and otherwise the smaller class, by weight.
        cv
            The number of folds, which are stratified unless `time` is given, or a scikit-learn splitter.
        groups
            Columns whose groups are never on both sides of a fold. They are not features.
            A row with a null key is a group of its own.
        time
            A column of dates, datetimes or numbers. Each fold then trains on the rows before those that it tests.
        weight
            A column of row weights, for fitting, tuning and scoring alike. By default `imb_weight`, if there is one.
        features
            The estimator's columns. By default all but the target, `groups`, `time`, `weight`, `imb_*` and
            identifiers.
        per_fold
            Give a row for each method in each `fold`, without the differences.
        n_jobs
            The number of fits to run at once, as in scikit-learn.

        Examples
        --------
        >>> from sklearn.linear_model import LogisticRegression
        >>> rows = payments.select("amount", "fraud")
        >>> table = rows.imb.compare("fraud", LogisticRegression(), methods=["random_over"], cv=3, seed=0)
        >>> table["method"].to_list()
        ['none', 'class_weights', 'threshold', 'random_over']
        """
        options = {name: value for name, value in locals().items() if name != "self"}
        from polars_imb.model._selection.compare import FrameComparison

        label_dtype(self._schema, target)
        work = FrameComparison(self._schema, target, options, resolve_seed(seed), self._lineage)
        return self._table(deferred(self._frame, "compare", work.schema, work))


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
