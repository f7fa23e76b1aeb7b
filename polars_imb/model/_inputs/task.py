"""From what `fit` is given to rows that an estimator can learn from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from polars_imb._queries.costs import CostTable
from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.columns import Schema, label_dtype
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.labels import check_label_rows
from polars_imb.model._inputs.fit_params import params_for_rows, per_row_names, with_validation_rows
from polars_imb.model._inputs.leaks import refuse_target_among
from polars_imb.model._inputs.libraries import parts_of, reaches_first_step, takes_frame_as_it_is
from polars_imb.model._inputs.named_columns import declared_categories, named_columns
from polars_imb.model._inputs.roles import ColumnChoice, assign_inputs, has_row_numbers
from polars_imb.model._inputs.spec import InputSpec
from polars_imb.model._inputs.tables import (
    as_frame,
    as_labels,
    class_codes,
    in_memory,
    is_pandas_frame,
    is_records,
    is_sparse,
    is_sparse_matrix,
    is_table,
    of_columns,
    take,
)
from polars_imb.model._inputs.text import iso_dates

_COLUMN_OPTIONS = ("features", "categorical", "groups", "time", "weight")


@dataclass(frozen=True)
class Task:
    """Rows that have passed the `spec`. `table` has all the columns of X, for the costs and options that name them."""

    spec: InputSpec
    x: Any
    y: NDArray[Any]
    classes: NDArray[Any]
    weights: Floats | None
    params: dict[str, Any]
    table: pl.DataFrame | None
    validation: Task | None = None  # The default estimator stops by these rows.

    @property
    def schema(self) -> Schema:
        return {} if self.table is None else self.table.schema

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Ints) -> Task:
        return replace(self.following(rows), x=take(self.x, rows))

    def following(self, rows: Ints) -> Task:
        """All but `x` for some rows."""
        each = {"y": self.y, "weights": self.weights, "table": self.table}
        taken = {name: take(values, rows) for name, values in each.items() if values is not None}
        return replace(self, **taken, params=params_for_rows(self.params, len(self), rows))


def read_task(
    X: Any,
    y: Any,
    estimators: Sequence[Any],
    options: Mapping[str, Any],
    sample_weight: Any,
    params: dict[str, Any],
    choice: ColumnChoice | None = None,
    spec: InputSpec | None = None,
) -> Task:
    """Convert the rows by a `spec`. By default one is fitted, by the `options` or a `choice` that was made of them."""
    as_it_is = any(takes_frame_as_it_is(estimator) for estimator in estimators)
    X = checked_rows(X)
    tabular = is_table(X) and not (is_sparse(X) or (as_it_is and is_records(X) and not isinstance(y, str)))
    names_columns = any(options.get(name) is not None for name in _COLUMN_OPTIONS) or has_row_costs(estimators, options)
    looked_into = tabular or names_columns or _has_more_than_quantities(X)
    frame = as_frame(X) if looked_into else None
    target, labels = _target(frame if tabular else None, y)
    check_consistent_length(X if frame is None else np.empty((frame.height, 0)), labels)
    classes, codes = class_codes(target or "y", labels if labels.ndim == 1 else as_labels(labels).to_numpy())

    named: set[str] = set()
    if spec is not None:
        named = set(spec.features)
    elif frame is None:
        spec = _spec_without_frame(X)
    else:
        choice = choice or ColumnChoice.of(frame.schema, target, options)
        if isinstance(time := options.get("time"), str):
            frame = _with_dates(frame, [time])
        spec, named = _spec_of_frame(X, frame, codes, estimators, choice, params, as_it_is=as_it_is)
        spec.target_by_name = isinstance(y, str)
    # An array has no way to say that such a column is a feature.
    if tabular and frame is not None and not isinstance(y, str):
        suspects = [name for name in spec.features if name not in named]
        refuse_target_among(frame, suspects, codes, getattr(y, "name", None))

    def validation_rows(parameter: str, x: Any, y: Any) -> tuple[Any, Any]:
        if not reaches_first_step(estimators[0], parameter):  # The user has prepared them for a later step.
            return x, y
        x = checked_rows(x)
        return spec.transform(x), spec.frame_of(x, [y])[y].to_numpy() if isinstance(y, str) else np.asarray(y)

    per_row_names(params | {"sample_weight": sample_weight}, len(labels))
    x = spec.transform(frame if tabular and spec.form == "polars" else X)
    classes = classes if labels.ndim == 1 else np.arange(labels.shape[1])
    weights = None if sample_weight is None else np.asarray(sample_weight, np.float64)
    return Task(spec, x, labels, classes, weights, with_validation_rows(params, validation_rows), frame)


def checked_rows(X: Any) -> Any:
    """A table, raw samples that only the estimator's first step can check, or else an array."""
    X = in_memory(X)
    if is_table(X) or _is_raw(X):
        return X
    array = check_array(X, dtype=None, accept_sparse="csr", allow_nd=True, ensure_all_finite=False, input_name="X")
    return np.array(X, object) if isinstance(X, list) and array.dtype.kind == "U" else array


def has_row_costs(estimators: Sequence[Any], options: Mapping[str, Any]) -> bool:
    costs = [vars(part).get("costs") for estimator in estimators for part in parts_of(estimator)]
    return any(isinstance(given, Mapping) and CostTable(given).varying for given in [*costs, options.get("costs")])


def _has_more_than_quantities(X: Any) -> bool:
    """Whether an array could have text or a row number. Most arrays of floats have neither, and need no frame."""
    if not isinstance(X, np.ndarray) or X.ndim != 2 or X.dtype.kind == "b":
        return False
    return X.dtype.kind != "f" or has_row_numbers(X)


def _is_raw(X: Any) -> bool:
    if isinstance(X, pl.Series) or (hasattr(X, "iloc") and X.ndim == 1):
        return isinstance(next(iter(X), None), str | bytes | dict)
    flat = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1)
    return flat and len(X) > 0 and isinstance(X[0], str | bytes | dict)


def _target(frame: pl.DataFrame | None, y: Any) -> tuple[str | None, NDArray[Any]]:
    """The column of X that is the target, if one is, and the labels. They may be one-hot."""
    name = getattr(y, "name", None)
    if isinstance(y, str):
        if frame is None:
            raise ImbalanceError(f"y is the name {y!r}, and X has no named columns; give the labels themselves")
        label_dtype(frame.schema, y)
        name, y = y, frame[y]
    if isinstance(y, pl.Series) and y.has_nulls():
        check_label_rows(name or "y", y)
    labels = y.toarray() if is_sparse_matrix(y) else np.asarray(y)
    if labels.ndim != 2 or labels.shape[1] == 1:
        labels = column_or_1d(labels, warn=True)
    if labels.dtype.kind == "f" and labels.ndim == 1 and not np.isnan(labels).any():
        with np.errstate(invalid="ignore"):
            check_classification_targets(labels)
    if frame is None or not isinstance(name, str) or name not in frame:
        return None, labels
    return name if frame[name] is y or np.array_equal(frame[name].to_numpy(), labels) else None, labels


def _spec_without_frame(X: Any) -> InputSpec:
    if len(getattr(X, "shape", ())) < 2:
        return InputSpec("raw")
    named = is_pandas_frame(X) and all(isinstance(name, str) for name in X.columns)
    return InputSpec.of_array(X.shape[1], list(X.columns) if named else None)


def _spec_of_frame(
    X: Any,
    frame: pl.DataFrame,
    codes: Ints,
    estimators: Sequence[Any],
    choice: ColumnChoice,
    params: dict[str, Any],
    *,
    as_it_is: bool,
) -> tuple[InputSpec, set[str]]:
    """The spec, and the columns that the user has named as features."""
    names = [name for name in frame.columns if choice.reserved.get(name) != "target"]
    named = set[str]().union(*(named_columns(estimator, names) for estimator in estimators))
    declared = set[str]().union(*(declared_categories(estimator, params, names) for estimator in estimators))
    if is_pandas_frame(X):
        of_pandas = {str(name): False for name, dtype in X.dtypes.items() if dtype == "category"}
        choice = replace(choice, categorical=of_pandas | choice.categorical)
    choice = replace(choice, categorical=choice.categorical | dict.fromkeys(declared, True))
    if not as_it_is:
        frame = _with_dates(frame, [name for name in names if name not in choice.categorical | choice.reserved])
    spec = InputSpec.fit(X, frame, assign_inputs(frame, codes, choice, named, as_it_is=as_it_is), as_it_is=as_it_is)
    if not is_table(X) and (as_it_is or not (spec.levels or X.dtype == object)):
        spec.form = "array"
    return spec, {name for name, outright in (choice.features or {}).items() if outright}


def _with_dates(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """The frame with ISO dates in those of the columns that have them as text."""
    texts = [column for column in frame if column.dtype == pl.String and column.name in names]
    dates = {column.name: found for column in texts if (found := iso_dates(column)) is not None}
    return of_columns([dates.get(column.name, column) for column in frame]) if dates else frame
