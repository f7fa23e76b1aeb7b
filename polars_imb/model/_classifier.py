"""What the classifiers share: one check and conversion of their rows, and scikit-learn's conventions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, is_regressor
from sklearn.ensemble import StackingClassifier
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from polars_imb._utils.arrays import Floats
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.validation import resolve_seed
from polars_imb.model._display import Displayed
from polars_imb.model._fitted import Fitted
from polars_imb.model._inputs.libraries import has_method
from polars_imb.model._inputs.roles import FEATURE_ROLES, REPEATED_ID
from polars_imb.model._inputs.spec import InputSpec
from polars_imb.model._inputs.tables import as_frame, is_table
from polars_imb.model._inputs.task import Task, checked_rows, has_row_costs, read_task
from polars_imb.model._migrations import upgraded

FORMAT = 4  # Stored models carry this number.


def is_model(given: Any) -> bool:
    """A stack has no `predict` until it has a final estimator, which fitting gives it."""
    return hasattr(given, "fit") and (hasattr(given, "predict") or isinstance(given, StackingClassifier))


def check_classifier(estimator: Any) -> None:
    if not is_model(estimator):
        raise TypeError(f"`estimator` must be a scikit-learn classifier, got {estimator!r}")
    if hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator):
        raise ImbalanceError(f"{estimator!r} is a regressor, and the estimator must be a classifier")


class Classifier(Displayed, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """
    The public methods convert X by the `InputSpec`, and the private ones take rows that are converted already.

    So one of these inside another shares the outer one's `input_spec_`, and converts nothing again.
    """

    estimator: Any
    random_state: Any
    input_spec_: InputSpec
    _routed: ClassVar[tuple[str, ...]] = ("fit",)  # These methods pass their parameters on.
    _takes_converted_rows: ClassVar[bool] = True  # True if, inside another of ours, it takes that one's rows and spec.
    # True if `fit` consumes `sample_weight`, so that it must not be routed to the estimator.
    _uses_weights: ClassVar[bool] = False
    _takes_one_hot_labels: ClassVar[bool] = False

    # Under metadata routing, weights arrive if the estimator asks for them, or if `set_fit_request` does here.
    __metadata_request__fit: ClassVar = {"sample_weight": False}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """y may be the name of a column of X. Any parameter with a value for each row follows its rows."""
        task = self._read(X, y, sample_weight, fit_params)
        return self._fit_task(task if has_row_costs([self], {}) else replace(task, table=None))

    def predict(self, X: Any, **params: Any) -> Any:
        return self._ask("predict", X, params)

    def encode(self, X: Any) -> Any:
        """Give the rows exactly as the inner estimator gets them, for SHAP and the like."""
        rows = self._new_rows(X)
        return self._encode(rows)

    @property
    def inputs_(self) -> pl.DataFrame:
        """Every column of X at fitting: `column, dtype, role, reason`."""
        return self.input_spec_.table()

    @property
    def schema_(self) -> pl.Schema:
        """The dtypes of X at fitting, as for `pl.read_csv(path, schema_overrides=model.schema_)`."""
        dtypes = {name: self.input_spec_.schema.get(name, pl.Null()) for name in self.input_spec_.columns_of_x}
        return pl.Schema({name: dtype for name, dtype in dtypes.items() if dtype != pl.Null})

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        return self._by_column(self._importances())

    def _fit(self, task: Task) -> None:
        raise NotImplementedError

    def _call(self, method: str, rows: Any, **params: Any) -> Any:
        """`predict`, `predict_proba` and their like."""
        return getattr(self, f"_{method}")(rows, **params)

    def _predict(self, rows: Any) -> Any:
        return self.classes_[self._call("predict_proba", rows).argmax(axis=1)]

    def _predictions(self, rows: Any) -> tuple[Any, Floats | None]:
        """The labels and any probabilities, from one pass if that gives both."""
        probabilities = self._call("predict_proba", rows)
        return self.classes_[probabilities.argmax(axis=1)], probabilities

    def _predictions_for(self, X: Any) -> tuple[Any, Floats | None]:
        return self._predictions(self._new_rows(X))

    def _encode(self, rows: Any) -> Any:
        raise NotImplementedError

    def _importances(self) -> Floats:
        """One for each feature."""
        raise NotImplementedError

    def _inner_estimators(self) -> list[Any]:
        """The estimators that will be given the rows, unfitted."""
        return [self.estimator]

    def _column_options(self) -> list[Any]:
        """Any names or positions of columns in its other options, which must then be given."""
        return []

    def _kept_spec(self) -> InputSpec | None:
        """The spec of an earlier fit, if this one adds to it."""
        return None

    def _read(self, X: Any, y: Any, sample_weight: Any, params: dict[str, Any], thinning: float = 1) -> Task:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        for estimator in self._inner_estimators():
            check_classifier(estimator)
        if get_config()["enable_metadata_routing"] and self.estimator is not None:
            asked_here = self._uses_weights or super().get_metadata_routing().fit.requests["sample_weight"]
            if sample_weight is not None and not asked_here:
                params = params | {"sample_weight": np.asarray(sample_weight)}
            params = dict(process_routing(self, "fit", **params).estimator.fit) if params else {}
        options = self.get_params(deep=False) | {"thinning": thinning}
        if sample_weight is not None and options.get("weight") is None:
            options.pop("weight", None)  # These weights take the place of any `imb_weight`.
        estimators = [self] if self._takes_converted_rows else self._inner_estimators()
        task = read_task(X, y, estimators, options, sample_weight, params, spec=self._kept_spec())
        if task.y.ndim > 1 and not self._takes_one_hot_labels:
            raise ValueError(f"y should be a 1d array, got an array of shape {task.y.shape} instead.")
        return task

    def _fit_task(self, task: Task) -> Self:
        self.input_spec_, self.classes_ = task.spec, task.classes
        self._fit(task)
        return self

    @property
    def n_features_in_(self) -> int:
        if self.input_spec_.form == "raw":
            raise AttributeError("the model was fitted to samples that have no columns")
        return len(self.input_spec_.columns_of_x)

    @property
    def feature_names_in_(self) -> Any:
        if not self.input_spec_.has_names:
            raise AttributeError("the model was fitted to columns that have no names")
        return np.array(self.input_spec_.columns_of_x, object)

    def _by_column(self, values: Floats) -> Floats:
        """From a value for each feature to one for each column of X, with 0 for those that were left out."""
        spec = self.input_spec_
        if values.shape[-1] != len(spec.features):
            return values
        found = np.zeros((*values.shape[:-1], len(spec.columns_of_x)), values.dtype)
        found[..., np.isin(spec.columns_of_x, spec.features)] = values
        return found

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        X, spec = checked_rows(X), self.input_spec_
        if spec.needs_width(X):
            X = as_frame(X) if is_table(X) and not hasattr(X, "shape") else X
            width = X.shape[1] if len(getattr(X, "shape", ())) > 1 else 1
            if spec.names_for(width) is None:
                raise ImbalanceError(
                    f"X has {width} features, but {type(self).__name__} is expecting {self.n_features_in_} features "
                    "as input."
                )
        return spec.transform(X)

    def _ask(self, method: str, X: Any, params: dict[str, Any]) -> Any:
        rows = self._new_rows(X)
        if params and get_config()["enable_metadata_routing"]:
            params = process_routing(self, method, **params).estimator[method]
        return self._call(method, rows, **params)

    def _rng(self) -> np.random.Generator:
        if self.random_state is None:
            return np.random.default_rng(resolve_seed(None))
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31))

    def _summary(self) -> list[str]:
        if "input_spec_" not in vars(self):
            return []
        spec = self.input_spec_
        roles = zip(spec.columns, spec.roles, strict=True)
        left_out = [f"{name} ({role})" for name, role in roles if role not in (*FEATURE_ROLES, "target")]
        lines = [f"left out: {', '.join(left_out)}"] if left_out else []
        if repeated := [name for name, why in zip(spec.columns, spec.reasons, strict=True) if why == REPEATED_ID]:
            lines.append(f"the values of {', '.join(repeated)} repeat: `categorical=` makes such an id a feature")
        return lines

    def get_metadata_routing(self) -> Any:
        requests = super().get_metadata_routing()
        if self.estimator is None:
            return requests
        mapping = MethodMapping()
        for method in self._routed:
            mapping.add(caller=method, callee=method)
        router = MetadataRouter(owner=self).add_self_request(requests)
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = get_tags(self._inner_estimators()[0])
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.input_tags.positive_only = inner.input_tags.positive_only
        if self.estimator is not None and inner.classifier_tags is not None:
            tags.classifier_tags = replace(inner.classifier_tags, multi_label=False)
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = {**super().__getstate__(), "format": FORMAT}
        if isinstance(state.get("costs"), Mapping):  # skops cannot store a dict whose keys are pairs.
            state["cost_items"] = list(state.pop("costs").items())
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        stored = state.pop("format", 2)  # Formats 1 and 2 have no number, and open in the same way.
        if stored > FORMAT:
            raise ImbalanceError("this model was stored by a later release of polars_imb; upgrade the package")
        if "cost_items" in state:
            state["costs"] = dict(state.pop("cost_items"))
        if stored < FORMAT:
            state = upgraded(state, stored)
        super().__setstate__(state)


def predictions_of(model: Classifier, X: Any) -> tuple[Any, Floats | None]:
    """What `predict` and any `predict_proba` give, from one pass where that gives both."""
    return model._predictions_for(X)


def _inner_has(method: str) -> Callable[[Any], bool]:
    return lambda self: has_method(getattr(self, "estimator_", self.estimator), method)


class Delegate(Classifier):
    """A classifier that answers as its one fitted `estimator_` does."""

    fitted_: Fitted
    _routed = ("fit", "predict", "predict_proba", "predict_log_proba", "decision_function")

    @available_if(_inner_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any, **params: Any) -> Any:
        return self._ask("predict_proba", X, params)

    @available_if(_inner_has("predict_log_proba"))  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any, **params: Any) -> Any:
        return self._ask("predict_log_proba", X, params)

    @available_if(_inner_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any, **params: Any) -> Any:
        return self._ask("decision_function", X, params)

    @property
    def estimator_(self) -> Any:
        return self.fitted_.estimator

    @property
    def coef_(self) -> Floats:
        return self._by_column(self.fitted_.innermost().estimator.coef_)

    @property
    def intercept_(self) -> Any:
        return self.estimator_.intercept_

    def _call(self, method: str, rows: Any, **params: Any) -> Any:
        return self.fitted_.call(method, rows, **params)

    def _predictions(self, rows: Any) -> tuple[Any, Floats | None]:
        return self.fitted_.predictions(rows)

    def _encode(self, rows: Any) -> Any:
        return self.fitted_.encode(rows)

    def _importances(self) -> Floats:
        return self.fitted_.importances()
