"""Which columns of a frame a fitted classifier is given, and in what form. It is settled from the schema."""

from __future__ import annotations

import copy
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sklearn import get_config

from polars_imb._features.selection import is_quantity, scalar_dtype
from polars_imb._queries.columns import Column
from polars_imb._queries.tables import AnyFrame, collected, group_sums
from polars_imb._utils.columns import Columns, Schema, selected
from polars_imb._utils.errors import ImbalanceError, listing, plural
from polars_imb.model._classifier import Classifier, check_classifier
from polars_imb.model._inputs.libraries import takes_only_numbers
from polars_imb.model._inputs.prefitted import fitted_names


class ModelInput:
    """It holds the model as it is now, and scikit-learn's settings, since a lazy query runs later and elsewhere."""

    def __init__(self, model: Any, frame: AnyFrame, features: Columns | None) -> None:
        check_classifier(model)
        if not hasattr(model, "classes_"):
            raise ImbalanceError(f"this {type(model).__name__} is not fitted; call `fit` first")
        schema, spec = frame.collect_schema(), model.input_spec_ if isinstance(model, Classifier) else None
        names = fitted_names(model, schema) if spec is None else spec.features if spec.has_names else None
        self.by_name, self._takes_texts = names is not None, names is None and _width(model) is None
        if names is not None and features is not None:
            raise ImbalanceError("this model knows its columns by name, so `features` does not apply")
        self.names = _by_position(model, schema, features) if names is None else names
        if lacking := [name for name in self.names if name not in schema]:
            raise ImbalanceError(f"the frame lacks {listing(lacking)}, which the model was fitted to")
        if spec is not None and self.by_name and spec.form != "array":
            spec.check_dtypes(schema, partial(_has_values, frame))
        elif takes_only_numbers(model) if spec is None else spec.form == "array" and not spec.as_it_is:
            _check_numbers(schema, self.names)
        self.model = model if isinstance(frame, pl.DataFrame) else copy.deepcopy(model)
        self.config = get_config()

    def __call__(self, rows: pl.DataFrame) -> Any:
        if self.by_name:
            return rows  # They go on whole, as a cost may name any column.
        given = rows[self.names]
        if self._takes_texts and given.dtypes == [pl.String]:
            return given.to_series().to_list()
        return _as_array(given)


def _has_values(frame: AnyFrame, name: str) -> bool:
    missing = Column.named(frame.collect_schema(), name).missing
    return not collected(group_sums(frame, {"missing": missing}, {}))["missing"].all()


def _width(model: Any) -> int | None:
    return getattr(model, "n_features_in_", None) or None


def _by_position(model: Any, schema: Schema, features: Columns | None) -> list[str]:
    names, width = list(schema if features is None else selected(schema, features)), _width(model)
    found = sum(getattr(schema[name], "size", 1) for name in names)
    if found != (width or found) or (features is None and (width is None) and len(names) > 1):
        wanted = "rows without named columns" if width is None else f"{plural(width, 'column')} without names"
        raise ImbalanceError(
            f"the model was fitted to {wanted}, and would be given {plural(found, 'column')}; "
            "list its columns, in order, as `features`"
        )
    return names


def _check_numbers(schema: Schema, names: list[str]) -> None:
    for name in names:
        if not (is_quantity(scalar_dtype(schema[name])) or schema[name] == pl.Null):
            raise ImbalanceError(f"column {name!r} is of type {schema[name]}, and the model takes only numbers")


def _as_array(rows: pl.DataFrame) -> Any:
    if not any(isinstance(dtype, pl.Array) for dtype in rows.dtypes):
        return rows.to_numpy()
    return np.column_stack([column.to_numpy() for column in rows])
