"""What the ensembles share: their members, the form that X takes for them, and their vote."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_array
from sklearn.utils.parallel import Parallel, delayed

from polars_imb._queries.amounts import checked_weights
from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.labels import label_codes
from polars_imb._utils.validation import check_int
from polars_imb.model._classifier import Classifier
from polars_imb.model._ensembles.class_rows import ClassRows
from polars_imb.model._fitted import Fitted, outside_call
from polars_imb.model._inputs.encoding import Encoding, fit_encoding
from polars_imb.model._inputs.libraries import has_method
from polars_imb.model._inputs.tables import as_labels, is_sparse, is_sparse_matrix
from polars_imb.model._inputs.task import Task


class Ensemble(Classifier):
    estimator: Any = None
    n_estimators: int
    ratio: float
    fitted_members_: list[Fitted]
    tree_encoding_: Encoding | None  # If the members are trees, X is encoded once and not by each of them.

    def predict_proba(self, X: Any) -> Floats:
        """The mean of the members' probabilities. One that has none casts a vote."""
        return np.asarray(self._ask("predict_proba", X, {}))

    def predict_log_proba(self, X: Any) -> Floats:
        return np.asarray(self._ask("predict_log_proba", X, {}))

    @property
    def estimators_(self) -> list[Any]:
        return [member.estimator for member in self.fitted_members_]

    def _predict_proba(self, rows: Any) -> Floats:
        x = self._member_rows(rows)
        jobs = (delayed(self._member_proba)(place, x) for place in range(len(self.fitted_members_)))
        each = Parallel(getattr(self, "n_jobs", None), prefer="threads", return_as="generator")(jobs)
        return np.asarray(sum(each) / len(self.fitted_members_))

    def _predict_log_proba(self, rows: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self._predict_proba(rows))

    def _encode(self, rows: Any) -> Any:
        """Members that are not trees each have an encoding of their own, and this is the first one's."""
        if self.tree_encoding_ is not None:
            return self._member_rows(rows)
        return self.fitted_members_[0].encode(self._member_columns(0, rows))

    def _importances(self) -> Floats:
        total = np.sum([self._member_importances(place) for place in range(len(self.fitted_members_))], axis=0)
        total = total if self.tree_encoding_ is None else self.tree_encoding_.by_feature(total)
        return np.asarray(total / (total.sum() or 1))

    def _inner_estimators(self) -> list[Any]:
        return [self._member()]

    def _member(self) -> Any:
        """The estimator that each member is a copy of."""
        return DecisionTreeClassifier() if self.estimator is None else self.estimator

    def _prepared(self, task: Task, *, keeps_encoding: bool = False) -> tuple[Task, Ints, ClassRows]:
        """The rows as the members take them, with their codes and their classes' positions."""
        check_int("n_estimators", self.n_estimators)
        if task.weights is not None:
            checked_weights("sample_weight", task.weights)
        codes = label_codes(as_labels(task.y), self.classes_.tolist()).astype(np.int64)
        if keeps_encoding:
            task = replace(task, x=self._member_rows(task.x))
        elif isinstance(self._member(), DecisionTreeClassifier):
            self.tree_encoding_, x = fit_encoding(clone(self._member()), task)
            task = replace(task, x=_as_floats(x))
        else:
            self.tree_encoding_ = None
        return task, codes, ClassRows(codes, len(self.classes_), self.ratio, task.weights)

    def _member_rows(self, rows: Any) -> Any:
        return rows if self.tree_encoding_ is None else _as_floats(self.tree_encoding_.transform(rows))

    def _member_columns(self, place: int, x: Any) -> Any:
        return x

    def _member_proba(self, place: int, x: Any) -> Floats:
        member, x = self.fitted_members_[place], self._member_columns(place, x)
        if has_method(member.estimator, "predict_proba") and len(member.classes) == len(self.classes_):
            unchecked = {} if self.tree_encoding_ is None else {"check_input": False}
            return np.asarray(member.call("predict_proba", x, **unchecked))
        return member.scores(x, self.classes_, margins=False).values

    def _member_importances(self, place: int) -> Floats:
        return self.fitted_members_[place].importances()


def fitted_member(member: Any, task: Task) -> Fitted:
    if not isinstance(member, DecisionTreeClassifier):
        return Fitted.of(member, task)
    with outside_call():  # Its rows are encoded already.
        return Fitted(member.fit(task.x, task.y, **{**task.params, "sample_weight": task.weights}))


def _as_floats(x: Any) -> Any:
    x = x.cast(pl.Float32).to_numpy(order="c") if isinstance(x, pl.DataFrame) else x
    x = check_array(x, accept_sparse="csr", dtype=np.float32, order="C", ensure_all_finite=is_sparse(x) or "allow-nan")
    if is_sparse_matrix(x) and x.indices.dtype != np.int32 and x.nnz < 2**31:  # The trees cannot take wider indices.
        x = csr_array((x.data, x.indices.astype(np.int32), x.indptr.astype(np.int32)), x.shape)
    return x
