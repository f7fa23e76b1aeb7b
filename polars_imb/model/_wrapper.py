"""What the classifiers share: scikit-learn's conventions, without turning frames into arrays."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
import polars as pl
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from polars_imb._utils.columns import missing_labels
from polars_imb._utils.validation import resolve_seed
from polars_imb.model._adapter import ShowsWeights, inner_has
from polars_imb.model._fit_params import per_row_names, weight_parameter
from polars_imb.model._tables import as_labels, is_frame, is_sparse_matrix


class Wrapper(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    estimator: Any
    random_state: Any
    _routed: ClassVar[tuple[str, ...]] = ("fit",)  # the methods that pass their parameters on

    # Under metadata routing, weights arrive if the estimator asks for them, or if `set_fit_request` does here.
    __metadata_request__fit: ClassVar = {"sample_weight": False}

    def get_metadata_routing(self) -> Any:
        own = super().get_metadata_routing()
        if self.estimator is None:
            return own
        mapping = MethodMapping()
        for method in self._routed:
            mapping.add(caller=method, callee=method)
        return MetadataRouter(owner=self).add_self_request(own).add(estimator=self.estimator, method_mapping=mapping)

    def _fit_params(self, height: int, sample_weight: Any, params: dict[str, Any]) -> dict[str, Any]:
        """What the estimator is to be given for all the rows."""
        weights = {} if sample_weight is None else {"sample_weight": np.asarray(sample_weight)}
        per_row_names(params | weights, height)
        if get_config()["enable_metadata_routing"] and self.estimator is not None:
            if not super().get_metadata_routing().fit.requests["sample_weight"]:
                params, weights = params | weights, {}
            params = dict(process_routing(self, "fit", **params).estimator.fit) if params else {}
        return params | {weight_parameter(self.estimator): values for values in weights.values()}

    def _training_rows(self, X: Any, y: Any, *, one_hot: bool = False) -> tuple[Any, Any]:
        """The checked X and y. If y may be `one_hot`, it stays so."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        X, y = self._checked(X, reset=True), y.toarray() if is_sparse_matrix(y) else np.asarray(y)
        one_hot = one_hot and y.ndim == 2 and y.shape[1] > 1
        labels = as_labels(y).to_numpy() if one_hot else column_or_1d(y, warn=True)
        if nulls := as_labels(labels).null_count():
            raise missing_labels("y", nulls)
        check_consistent_length(X, labels)
        with np.errstate(invalid="ignore"):
            check_classification_targets(labels)
        self.classes_ = np.arange(y.shape[1]) if one_hot else np.unique(labels)
        return X, y if one_hot else labels

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._checked(X, reset=False)

    def _checked(self, X: Any, *, reset: bool) -> Any:
        X = X.collect() if isinstance(X, pl.LazyFrame) else X
        if is_frame(X) or _is_raw(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        # An estimator that refuses NaN should do so even if the row is sampled away. A pipeline's tags cannot tell.
        lenient = get_tags(self).input_tags.allow_nan or any(name.endswith("steps") for name in self.get_params())
        options = {"dtype": None, "accept_sparse": "csr", "allow_nd": True, "ensure_all_finite": not lenient}
        return validate_data(self, X, reset=reset, **options)

    def _rng(self) -> np.random.Generator:
        if self.random_state is None:
            return np.random.default_rng(resolve_seed(None))
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.estimator is not None:
            inner = get_tags(self.estimator)
            tags.input_tags.allow_nan = inner.input_tags.allow_nan
            tags.input_tags.sparse = inner.input_tags.sparse
            tags.input_tags.positive_only = inner.input_tags.positive_only
            tags.classifier_tags = inner.classifier_tags or tags.classifier_tags
            tags.classifier_tags.multi_label = False
        return tags


def _is_raw(X: Any) -> bool:
    """Whether X is a sequence of texts or records, which only the estimator's first step can check."""
    if isinstance(X, pl.Series) or (hasattr(X, "iloc") and X.ndim == 1):
        return isinstance(next(iter(X), None), str | bytes | dict)
    flat = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1)
    return flat and len(X) > 0 and isinstance(X[0], str | bytes | dict)


class Delegate(ShowsWeights, Wrapper):
    """A wrapper that answers as its one fitted `estimator_` does."""

    _routed = ("fit", "predict", "predict_proba", "predict_log_proba", "decision_function")

    def predict(self, X: Any, **params: Any) -> Any:
        return self._ask("predict", X, params)

    @available_if(inner_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any, **params: Any) -> Any:
        return self._ask("predict_proba", X, params)

    @available_if(inner_has("predict_log_proba"))  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any, **params: Any) -> Any:
        return self._ask("predict_log_proba", X, params)

    @available_if(inner_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any, **params: Any) -> Any:
        return self._ask("decision_function", X, params)

    def _ask(self, method: str, X: Any, params: dict[str, Any]) -> Any:
        X = self._new_rows(X)
        if params and get_config()["enable_metadata_routing"]:
            params = process_routing(self, method, **params).estimator[method]
        return getattr(self.estimator_, method)(X, **params)
