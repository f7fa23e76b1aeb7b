"""What the ensembles share: their members, the form that X takes for them, and their vote."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_array, get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from polars_imb._features.selection import is_quantity, scalar_dtype
from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.validation import check_int
from polars_imb.model._adapter import adapted, number_columns
from polars_imb.model._class_rows import ClassRows
from polars_imb.model._sparse import is_sparse
from polars_imb.model._tables import as_frame, is_frame, is_sparse_matrix
from polars_imb.model._wrapper import Wrapper


class Training(NamedTuple):
    """The rows as the members take them."""

    x: Any
    y: NDArray[Any]
    codes: Ints
    weights: Floats | None
    params: dict[str, Any]
    rows: ClassRows


class Ensemble(Wrapper):
    estimator: Any = None
    n_estimators: int
    ratio: float
    estimators_: list[Any]
    _on_floats = False  # whether the members are trees, for which X is converted once and not by each of them

    def predict(self, X: Any) -> Any:
        winner = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winner]

    def predict_proba(self, X: Any) -> Floats:
        """The mean of the members' probabilities. One that has none casts a vote."""
        x = self._member_rows(X)
        jobs = (delayed(self._opinion)(place, x) for place in range(len(self.estimators_)))
        opinions = Parallel(getattr(self, "n_jobs", None), prefer="threads", return_as="generator")(jobs)
        return np.asarray(sum(opinions) / len(self.estimators_))

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        total = np.sum([self._importances(place) for place in range(len(self.estimators_))], axis=0)
        return np.asarray(total / (total.sum() or 1))

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self._member()).input_tags
        tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        return tags

    def _member(self) -> Any:
        """The estimator that each member is a copy of."""
        return DecisionTreeClassifier() if self.estimator is None else self.estimator

    def _training(self, X: Any, y: Any, sample_weight: Any, fit_params: dict[str, Any]) -> Training:
        check_int("n_estimators", self.n_estimators)
        X, y = self._training_rows(X, y)
        params, weights = self._fit_params(len(y), sample_weight, fit_params), None
        if sample_weight is not None:
            weights = np.asarray(sample_weight, np.float64)
            if weights.ndim != 1 or not (np.isfinite(weights) & (weights >= 0)).all():
                raise ImbalanceError("`sample_weight` must have one finite number for each row, none of them negative")
        codes = self.classes_.searchsorted(y)
        self._on_floats = isinstance(self._member(), DecisionTreeClassifier)
        x = _as_floats(X, type(self).__name__) if self._on_floats else X
        return Training(x, y, codes, weights, params, ClassRows(codes, len(self.classes_), self.ratio, weights))

    def _member_rows(self, X: Any) -> Any:
        X = self._new_rows(X)
        return _as_floats(X, type(self).__name__) if self._on_floats else X

    def _opinion(self, place: int, x: Any) -> Floats:
        """One member's probability of each class."""
        member = self.estimators_[place]
        if not hasattr(member, "predict_proba"):
            return np.asarray(member.predict(x)[:, None] == self.classes_, np.float64)
        found = member.predict_proba(x, check_input=False) if self._on_floats else member.predict_proba(x)
        if found.shape[1] == len(self.classes_):
            return np.asarray(found)
        probabilities = np.zeros((len(found), len(self.classes_)))
        probabilities[:, self.classes_.searchsorted(member.classes_)] = found
        return probabilities

    def _importances(self, place: int) -> Floats:
        return np.asarray(self.estimators_[place].feature_importances_)


def fitted_member(member: Any, x: Any, y: Any, params: dict[str, Any]) -> Any:
    return (member if isinstance(member, Wrapper) else adapted(member, x, y)).fit(x, y, **params)


def _as_floats(x: Any, name: str) -> Any:
    if is_frame(x) and not is_sparse(x):
        frame = as_frame(x)
        if text := [column for column in frame if not is_quantity(scalar_dtype(column.dtype))]:
            raise ImbalanceError(
                f"column {text[0].name!r} is not of numbers, which the trees of {name} need; "
                "encode it in a pipeline, or leave it out"
            )
        parts = [part.cast(pl.Float32) for column in frame for part in number_columns(column)]
        x = pl.DataFrame({str(place): part for place, part in enumerate(parts)}).to_numpy(order="c")
    x = check_array(x, accept_sparse="csr", dtype=np.float32, order="C", ensure_all_finite=is_sparse(x) or "allow-nan")
    if is_sparse_matrix(x) and x.indices.dtype != np.int32 and x.nnz < 2**31:  # which the trees cannot take
        x = csr_array((x.data, x.indices.astype(np.int32), x.indptr.astype(np.int32)), x.shape)
    return x
