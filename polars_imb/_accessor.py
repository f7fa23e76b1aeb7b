"""Puts the namespaces together, adds the methods that need optional imports, and attaches them to Polars."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, overload

import polars as pl

from polars_imb._model_methods import ModelMethods
from polars_imb._namespace.base import FrameT
from polars_imb._namespace.expr import ExprNamespace
from polars_imb._namespace.local import Local
from polars_imb._namespace.methods import FrameMethods
from polars_imb._namespace.series import SeriesNamespace
from polars_imb._utils.columns import Frame

if TYPE_CHECKING:
    import pyarrow as pa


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
