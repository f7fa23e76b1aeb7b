"""
Lets an estimator take columns and labels that it would refuse, wherever that takes no modelling decision.

An embedding is its numbers, a date is a number, and a boosted model has categories of its own.
How to encode text for any other model is the user's choice, and a pipeline's job.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.metaestimators import available_if

from polars_imb._features.selection import is_quantity, scalar_dtype
from polars_imb._utils.columns import is_categorical
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._tables import as_frame, is_frame

_REFUSED_IN_NAMES = re.compile(r'[",:<\[\]{}]|^$')  # by LightGBM or XGBoost


def inner_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


def adapted(estimator: Any, x: Any, y: Any) -> Any:
    """The estimator itself if it takes these rows as they are, and otherwise in an `Adapter`."""
    columns, labels = _needs_columns(estimator, x), _needs_codes(estimator, y)
    return Adapter(estimator, columns=columns, labels=labels) if columns or labels else estimator


class ShowsWeights:
    """Lets `RFE` and `SelectFromModel` see through a wrapper. Each is missing where its `estimator_` lacks it."""

    estimator_: Any

    @property
    def coef_(self) -> Any:
        return self.estimator_.coef_

    @property
    def intercept_(self) -> Any:
        return self.estimator_.intercept_

    @property
    def feature_importances_(self) -> Any:
        return self.estimator_.feature_importances_


class Adapter(ShowsWeights, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, estimator: Any, *, columns: bool, labels: bool) -> None:
        self.estimator, self.columns, self.labels = estimator, columns, labels

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        self.estimator_ = clone(self.estimator)
        self.classes_, codes = np.unique(y, return_inverse=True)
        first = _first_step(self.estimator_)
        self.levels_ = _levels(first, _frame(X)) if self.columns and _is_boosted(first) else {}
        X = self._encoded(X)
        if self.levels_ and _is_from(first, "xgboost"):
            first.set_params(enable_categorical=True)
        if self.levels_ and _is_from(self.estimator_, "lightgbm"):
            names = [_safe(name) for name in self.levels_]
            params = {"categorical_feature": [X.columns.index(name) for name in names], **params}
        if "eval_set" in params:  # which must be in the same terms as the training rows
            params["eval_set"] = [
                (self._encoded(x), self.classes_.searchsorted(own) if self.labels else own)
                for x, own in params["eval_set"]
            ]
        self.estimator_.fit(X, codes if self.labels else y, **params)
        return self

    def predict(self, X: Any, **params: Any) -> Any:
        predicted = self.estimator_.predict(self._encoded(X), **params)
        return self.classes_[predicted] if self.labels else predicted

    @available_if(inner_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any, **params: Any) -> Any:
        return self.estimator_.predict_proba(self._encoded(X), **params)

    @available_if(inner_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any, **params: Any) -> Any:
        return self.estimator_.decision_function(self._encoded(X), **params)

    def _encoded(self, x: Any) -> Any:
        if not self.columns:
            return x
        first = _first_step(self.estimator_)
        columns = [part for column in _frame(x) for part in self._parts(column, first)]
        strict = _is_from(first, "lightgbm", "xgboost")
        return pl.DataFrame([column.alias(_safe(column.name)) if strict else column for column in columns])

    def _parts(self, column: pl.Series, first: Any) -> Iterator[pl.Series]:
        if column.name in self.levels_:
            levels = column.cast(pl.String).cast(pl.Enum(self.levels_[column.name]), strict=False)
            yield levels.to_physical().cast(pl.Float32) if _is_from(first, "lightgbm") else levels
        elif is_quantity(scalar_dtype(column.dtype)):
            yield from number_columns(column)
        elif not _is_boosted(first):
            yield column
        else:
            raise ImbalanceError(
                f"column {column.name!r} is of type {column.dtype}, which {type(first).__name__} cannot take; "
                "cast it, or leave it out"
            )


def number_columns(column: pl.Series) -> Iterator[pl.Series]:
    """An embedding's elements, or a date or decimal as a float."""
    if isinstance(column.dtype, pl.Array):
        for place, part in enumerate(column.to_frame("x")["x"].arr.to_struct().struct.unnest()):
            yield from number_columns(part.alias(f"{column.name}_{place}"))
    elif column.dtype.is_temporal() or column.dtype.is_decimal():
        yield (column if column.dtype.is_decimal() else column.to_physical()).cast(pl.Float64)
    else:
        yield column


def _needs_columns(estimator: Any, x: Any) -> bool:
    first = _first_step(estimator)
    if not is_frame(x) or isinstance(first, ColumnTransformer | FeatureUnion | FunctionTransformer):
        return False
    if not isinstance(x, pl.DataFrame):  # boosted models take pandas' own categories
        return _is_boosted(first) and any(dtype.kind not in "biuf" and dtype != "category" for dtype in x.dtypes)
    if _is_from(first, "lightgbm", "xgboost"):
        return not all(_is_plain(dtype) and name == _safe(name) for name, dtype in x.schema.items())
    if _is_boosted(first) and any(is_categorical(dtype) for dtype in x.dtypes):
        return True
    return _is_from(first, "sklearn") and any(isinstance(dtype, pl.Array) for dtype in x.dtypes)


def _needs_codes(estimator: Any, y: Any) -> bool:
    """XGBoost takes only the labels 0, 1, 2 and so on."""
    if np.ndim(y) > 1 or not any(_is_from(part, "xgboost") for part in [estimator, *estimator.get_params().values()]):
        return False
    classes = np.unique(y).tolist()
    return bool(classes != list(range(len(classes)))) or isinstance(classes[0], bool)


def _first_step(estimator: Any) -> Any:
    """The estimator that is first to look at the columns."""
    if isinstance(estimator, Pipeline):
        return _first_step(next((step for _, step in estimator.steps if step not in (None, "passthrough")), None))
    inner = getattr(estimator, "estimator", None)
    return _first_step(inner) if inner is not None and _is_from(estimator, "sklearn") else estimator


def _levels(model: Any, frame: pl.DataFrame) -> dict[str, list[str]]:
    """The levels of each category, commonest first. Any beyond the model's limit count as missing."""
    most = model.max_bins if isinstance(model, HistGradientBoostingClassifier) else None
    levels = {}
    for column in frame:
        if is_categorical(column.dtype):
            counts = column.alias("level").cast(pl.String).drop_nulls().value_counts()
            levels[column.name] = counts.sort("count", "level", descending=[True, False])["level"].to_list()[:most]
    return levels


def _frame(x: Any) -> pl.DataFrame:
    """pandas' categories go by their values here, since their codes may differ between fitting and prediction."""
    if isinstance(x, pl.DataFrame):
        return x
    return as_frame(x.astype({name: "string" for name, dtype in x.dtypes.items() if dtype == "category"}))


def _safe(name: str) -> str:
    return _REFUSED_IN_NAMES.sub(lambda found: f"%{found[0].encode().hex()}", name)


def _is_plain(dtype: pl.DataType) -> bool:
    return dtype.is_integer() or dtype.is_float() or dtype == pl.Boolean


def _is_boosted(model: Any) -> bool:
    return isinstance(model, HistGradientBoostingClassifier) or _is_from(model, "lightgbm", "xgboost")


def _is_from(model: Any, *packages: str) -> bool:
    """Whether an object fits by the code of one of these packages, itself or through a base class."""
    fitting = [kind for kind in type(model).__mro__ if "fit" in vars(kind)]
    return any(kind.__module__.partition(".")[0] in packages for kind in fitting)
