"""Any estimator behind its encoding. All calls into other libraries' estimators are made here."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.columns import Schema
from polars_imb.model._default.target_encoding import TargetEncoding
from polars_imb.model._default.trees import Trees, plain_or_same
from polars_imb.model._inputs.encoding import Encoding, fit_encoding
from polars_imb.model._inputs.fit_params import refuse_pools, weights_for, with_validation_rows
from polars_imb.model._inputs.libraries import (
    LIBRARIES,
    has_method,
    is_frozen,
    margin_arguments,
    predicts_likeliest,
    reaches_first_step,
    takes_converted_rows,
)
from polars_imb.model._inputs.prefitted import fitted_names, pandas_categories
from polars_imb.model._inputs.task import Task

_RAISED_OUTSIDE = "This came from the estimator or sampler that polars_imb was given."
_CATEGORY_OPTIONS = {option for library in LIBRARIES for option in library.category_options}


class Scores(NamedTuple):
    """With the shape (rows, classes). They are "votes" where a model gives nothing but decisions."""

    values: Floats
    kind: Literal["probabilities", "margins", "votes"]


@contextmanager
def outside_call() -> Iterator[None]:
    """Add a note to what another library's code raises, so that a method's failure is not taken for ours."""
    try:
        yield
    except Exception as error:
        error.add_note(_RAISED_OUTSIDE)
        raise


def was_raised_outside(error: Exception) -> bool:
    return _RAISED_OUTSIDE in getattr(error, "__notes__", ())


@dataclass
class Fitted:
    """A fitted estimator that takes rows which have passed the `InputSpec`."""

    estimator: Any
    encoding: Encoding | TargetEncoding = field(default_factory=Encoding)

    @staticmethod
    def of(estimator: Any, task: Task) -> Fitted:
        """Fit an estimator, which must be a copy."""
        if takes_converted_rows(estimator):
            return Fitted(estimator._fit_task(task))
        if is_frozen(estimator):
            schema = {name: task.spec.schema.get(name, pl.Null()) for name in task.spec.features}
            return Fitted.already(estimator, schema)
        encoding, x = fit_encoding(estimator, task)

        def validation_rows(parameter: str, x: Any, y: Any) -> tuple[Any, Any]:
            return encoding.transform(x) if reaches_first_step(estimator, parameter) else x, encoding.numbered(y)

        params = with_validation_rows(task.params, validation_rows)
        if encoding.categories is not None:
            refuse_pools(params)
        if encoding.categories == "codes":  # The user's categories are declared on the estimator now, with the others.
            params = {name: params[name] for name in params if name.rpartition("__")[2] not in _CATEGORY_OPTIONS}
        if task.weights is not None and "sample_weight" not in params:  # They may have been routed already.
            params |= weights_for(estimator, task.weights)
        with outside_call():
            estimator.fit(x, encoding.numbered(task.y), **params)
        return Fitted(estimator, encoding)

    @staticmethod
    def already(estimator: Any, schema: Schema, *, pandas: bool = False) -> Fitted:
        """Another library's fitted estimator, for frames of this schema. It takes its columns by name if it can."""
        names = fitted_names(estimator, schema)
        if names is None or not set(names) <= schema.keys():
            return Fitted(estimator)
        categories = pandas_categories(estimator, {name: schema[name] for name in names}, asked=pandas)
        return Fitted(estimator, Encoding(taken=names, pandas_categories=categories))

    @property
    def classes(self) -> NDArray[Any]:
        found = np.asarray(self.estimator.classes_)
        return found if self.encoding.labels is None else np.asarray(self.encoding.labels[found])

    def encode(self, rows: Any) -> Any:
        return self.estimator._encode(rows) if takes_converted_rows(self.estimator) else self.encoding.transform(rows)

    def call(self, method: str, rows: Any, **params: Any) -> Any:
        if takes_converted_rows(self.estimator):
            return self.estimator._call(method, rows, **params)
        if method == "predict" and margin_arguments(self.estimator):
            return self.classes[self._margins(rows).argmax(axis=1)]
        x = self.encoding.transform(rows)
        with outside_call():
            found = getattr(self.estimator, method)(x, **params)
        if method != "predict":
            return found
        # CatBoost gives many classes as a column.
        found = found.ravel() if getattr(found, "shape", ())[1:] == (1,) else found
        return found if self.encoding.labels is None else self.encoding.labels[found]

    def predictions(self, rows: Any) -> tuple[NDArray[Any], Floats | None]:
        """The labels, and the probabilities if it has them."""
        if takes_converted_rows(self.estimator):
            return cast(tuple[NDArray[Any], Floats | None], self.estimator._predictions(rows))
        if not has_method(self.estimator, "predict_proba"):
            return self.call("predict", rows), None
        probabilities = np.asarray(self.call("predict_proba", rows))
        if predicts_likeliest(self.estimator):
            return self.classes[probabilities.argmax(axis=1)], probabilities
        return self.call("predict", rows), probabilities

    def scores(self, rows: Any, classes: NDArray[Any], *, margins: bool = True, absent: Any = 0.0) -> Scores:
        """Probabilities, or else margins, or else votes. A class that it never saw gets its `absent` probability."""
        kind: Literal["probabilities", "margins"]
        if has_method(self.estimator, "predict_proba"):
            found, kind = self.call("predict_proba", rows), "probabilities"
        elif margins and (hasattr(self.estimator, "decision_function") or margin_arguments(self.estimator)):
            found, kind = self._margins(rows), "margins"
        else:
            return Scores(np.asarray(np.asarray(self.call("predict", rows))[:, None] == classes, np.float64), "votes")
        return self.among(classes, Scores(found, kind), absent)

    def among(self, classes: NDArray[Any], scores: Scores, absent: Any) -> Scores:
        """From its scores for its own classes to those for all."""
        found, kind = scores
        if found.shape[1] == len(classes):
            return Scores(np.asarray(found, np.float64), kind)
        values = np.full((len(found), len(classes)), found.min() if kind == "margins" else absent, np.float64)
        values[:, classes.searchsorted(self.classes)] = found
        return Scores(values, kind)

    def codes(self, rows: Any, classes: NDArray[Any], scores: Scores) -> Ints:
        """The places of its own predictions among the classes. Its `scores` for these rows may show them."""
        if scores.kind == "probabilities" and predicts_likeliest(self.estimator):
            own = classes.searchsorted(self.classes)
            return np.asarray(own[scores.values[:, own].argmax(axis=1)])
        return np.asarray(classes.searchsorted(self.call("predict", rows)))

    def as_plain_arrays(self, rows: Any) -> Fitted:
        """The default estimator as `Trees`, if they give its own margins for these rows. Any other stays as it is."""
        if not isinstance(self.encoding, TargetEncoding):
            return self
        return Fitted(plain_or_same(self.estimator, self.encode(rows)), self.encoding)

    def _margins(self, rows: Any) -> Floats:
        if arguments := margin_arguments(self.estimator):
            x = self.encoding.transform(rows)
            with outside_call():
                found = self.estimator.predict(x, **arguments)
        else:
            found = self.call("decision_function", rows)
        return np.asarray(found if found.ndim == 2 else np.column_stack([-found, found]))

    def importances(self) -> Floats:
        """One for each feature that it was given."""
        if takes_converted_rows(self.estimator):
            return np.asarray(self.estimator._importances())
        is_unread = isinstance(self.encoding, TargetEncoding) and not isinstance(self.estimator, Trees)
        model = Trees.of(self.estimator) if is_unread else self.estimator
        return self.encoding.by_feature(np.asarray(model.feature_importances_))

    def innermost(self) -> Fitted:
        """The estimator within any of our wrappers that only changed how it was fitted."""
        inner = vars(self.estimator).get("fitted_") if takes_converted_rows(self.estimator) else None
        return self if inner is None else inner.innermost()
