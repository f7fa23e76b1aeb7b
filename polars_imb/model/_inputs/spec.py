"""What a model was given at fitting, and the one way from any later table to that."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from polars_imb._utils import constants
from polars_imb._utils.columns import Schema, is_categorical, unnamed
from polars_imb._utils.errors import ImbalanceError, listing
from polars_imb._utils.threads import in_parallel
from polars_imb.model._inputs.conversion import as_levels, converted, convertible_value, mismatch
from polars_imb.model._inputs.levels import enum_of, fitted_levels, is_unseen, level_texts, nan_as_null
from polars_imb.model._inputs.roles import FEATURE_ROLES, Role
from polars_imb.model._inputs.tables import (
    as_frame,
    from_bytes,
    is_pandas_frame,
    is_records,
    is_sparse,
    is_table,
    of_columns,
    to_bytes,
)


@dataclass
class InputSpec:
    """
    The names, roles, dtypes and levels of the columns, as plain data. Training, validation and new rows all pass here.

    The rows come out as a Polars frame of the features, with each category as an Enum. Three things differ:
    an estimator that encodes for itself gets the fitted dtypes (`as_it_is`), and pandas if that was fitted;
    an array stays an array; and texts or other `raw` samples are not looked at.
    """

    form: Literal["polars", "pandas", "array", "raw"]
    columns: list[str] = field(default_factory=list)
    roles: list[str] = field(default_factory=list)
    reasons: list[str | None] = field(default_factory=list)
    has_names: bool = False
    target_by_name: bool = False  # If True, the target does not count as a column of X.
    as_it_is: bool = False
    dtypes: bytes | None = None  # This is an Arrow file of no rows. Null stands for a dtype that is not known.
    levels: dict[str, list[str]] = field(default_factory=dict)  # The commonest level comes first.
    flags: list[str] = field(default_factory=list)  # These numbers were only ever 0 or 1.
    # Each feature has its pandas label, dtype and categories, and whether those are ordered.
    pandas_columns: list[list[Any]] = field(default_factory=list)
    # An Enum or a pandas category cannot hold an unseen level, so an estimator that takes it as it is gets this one.
    stand_ins: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def fit(X: Any, frame: pl.DataFrame, roles: dict[str, Role], *, as_it_is: bool) -> InputSpec:
        """For a table, or for an array that needs to be one, with `frame` its Polars form."""
        features = [column for column in frame if roles[column.name].name in FEATURE_ROLES]
        schema = {name: pl.Null if dtype == pl.Object else dtype for name, dtype in frame.schema.items()}
        spec = InputSpec(
            "polars",
            frame.columns,
            [role.name for role in roles.values()],
            [role.reason for role in roles.values()],
            has_names=_has_names(X),
            as_it_is=as_it_is,
            dtypes=to_bytes(pl.DataFrame(schema=schema)),
            levels={column.name: fitted_levels(column) for column in features if roles[column.name].name == "category"},
            flags=[column.name for column in features if _is_flag(column)],
        )
        if as_it_is and is_pandas_frame(X):
            labels = dict(zip(frame.columns, X.columns.tolist(), strict=True))
            spec.form = "pandas"
            spec.pandas_columns = [_describe(labels[name], X[labels[name]].dtype) for name in spec.features]
        if as_it_is:
            closed = [name for name in spec.features if isinstance(schema[name], pl.Enum)]
            closed += [str(label) for label, dtype, *_ in spec.pandas_columns if dtype == "category"]
            spec.stand_ins = {name: spec.levels[name][0] for name in closed if spec.levels.get(name)}
        return spec

    @staticmethod
    def of_array(width: int, names: list[str] | None = None) -> InputSpec:
        """All columns are numbers, and go on as they are."""
        columns = names or [f"column_{place}" for place in range(width)]
        return InputSpec("array", columns, ["number"] * width, [None] * width, has_names=names is not None)

    def __getstate__(self) -> dict[str, Any]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}

    @cached_property
    def features(self) -> list[str]:
        return [name for name, role in zip(self.columns, self.roles, strict=True) if role in FEATURE_ROLES]

    @property
    def target(self) -> str | None:
        return self.columns[self.roles.index("target")] if "target" in self.roles else None

    @property
    def weight(self) -> str | None:
        return self.columns[self.roles.index("weight")] if "weight" in self.roles else None

    @cached_property
    def columns_of_x(self) -> list[str]:
        return self.columns_but_target if self.target_by_name else self.columns

    @cached_property
    def columns_but_target(self) -> list[str]:
        return [name for name, role in zip(self.columns, self.roles, strict=True) if role != "target"]

    @cached_property
    def schema(self) -> dict[str, pl.DataType]:
        return {} if self.dtypes is None else dict(from_bytes(self.dtypes).schema)

    @cached_property
    def enums(self) -> dict[str, pl.Enum]:
        return {name: enum_of(levels) for name, levels in self.levels.items()}

    def table(self) -> pl.DataFrame:
        dtypes = [str(self.schema[name]) if name in self.schema else None for name in self.columns]
        columns = {"column": self.columns, "dtype": dtypes, "role": self.roles, "reason": self.reasons}
        return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))

    def narrowed(self, places: list[int]) -> InputSpec:
        """For a member of an ensemble that is given only some of the features."""
        kept = [self.columns.index(self.features[place]) for place in places]
        lists = {name: [getattr(self, name)[place] for place in kept] for name in ("columns", "roles", "reasons")}
        pandas_columns = [self.pandas_columns[place] for place in places if self.pandas_columns]
        return replace(self, **lists, pandas_columns=pandas_columns)  # type: ignore[arg-type]

    def names_for(self, width: int) -> list[str] | None:
        """What the columns of an array stand for: all of X, all but its target, or the features alone."""
        fitting = [self.columns, self.columns_but_target, self.features] if self.has_names else [self.columns]
        return next((names for names in fitting if len(names) == width), None)

    def needs_width(self, X: Any) -> bool:
        """Whether the columns of X go by position."""
        return self.form != "raw" and not (self.has_names and _has_names(X))

    def frame_of(self, X: Any, wanted: list[str] | None = None) -> pl.DataFrame:
        """Any table or array with the fitted names, and nothing converted. It has the `wanted` columns at least."""
        X = [X] if self._is_one_record(X) else X
        if self.needs_width(X):
            frame = as_frame(X).clone()
            frame.columns = self.names_for(frame.width) or frame.columns
        else:
            frame = as_frame(X, None if wanted is None else set(wanted))
        # Records with the same keys need only one look.
        by_name = is_records(X) and self.has_names
        for keys in {tuple(record) for record in X} if by_name else [frame.columns]:
            given = set(map(str, keys))
            if lacking := [name for name in wanted or () if name not in given]:
                raise ImbalanceError(f"X lacks {listing(lacking)}, which the model was fitted to")
        return frame

    def _is_one_record(self, X: Any) -> bool:
        """Whether a dict has one value for each feature, which for an Array is a list, and not a column of them."""
        if not isinstance(X, Mapping):
            return False
        shapes = {name: getattr(self.schema.get(name), "shape", ()) for name in self.features if name in X}
        return bool(shapes) and all(_depth(X[name]) <= len(shape) for name, shape in shapes.items())

    def transform(self, X: Any) -> Any:
        """The features of some rows, as they were at fitting."""
        if self.form == "raw":
            return X
        if self.form == "array":
            return self._array(X)
        frame, from_array = self.frame_of(X, self.features), not is_table(X)
        given = [frame.get_column(name) for name in self.features]
        conformed = partial(self._conformed, from_array=from_array)
        large = frame.height >= constants.LARGE_ROWS
        columns = in_parallel(conformed, given, "converting") if large else [conformed(column) for column in given]
        # A model that was stored without its dtypes hands on the kind of frame that it gets.
        if self.form == "pandas" or (self.dtypes is None and is_pandas_frame(X)):
            unchanged = [before is after for before, after in zip(given, columns, strict=True)]
            return self._pandas(X, columns, unchanged)
        return of_columns(columns)

    def conformed(self, X: Any) -> list[pl.Series]:
        """The features as Polars columns, in their fitted dtypes. `assembled` makes the estimator's rows of such."""
        frame = self.frame_of(X, self.features)
        return [self._conformed(frame.get_column(name), from_array=not is_table(X)) for name in self.features]

    def assembled(self, features: pl.DataFrame) -> Any:
        if self.form == "pandas":
            return self._pandas(features, features.get_columns(), [False] * features.width)
        return features.to_numpy() if self.form == "array" else features

    def check_dtypes(self, schema: Schema, has_values: Callable[[str], bool]) -> None:
        """Refuse a feature whose dtype cannot be converted, unless it has only nulls. Only then are any rows read."""
        for name in self.features:
            given, fitted = schema[name], self.schema.get(name, pl.Null())
            try:
                if given.is_nested() and not fitted.is_nested() and fitted != pl.Null:
                    raise mismatch(pl.Series(name, dtype=given), fitted)
                self._conformed(convertible_value(name, given), from_array=False)
            except ImbalanceError:
                if has_values(name):
                    raise

    def comparable(self, column: pl.Series) -> pl.Series:
        """A feature in its fitted dtype, or a category in the `enum_of` its levels."""
        if column.name in self.levels:
            return as_levels(column, self.schema[column.name], self.enums[column.name])
        return converted(column, self.schema.get(column.name, pl.Null()), is_flag=column.name in self.flags)

    def _conformed(self, column: pl.Series, from_array: bool) -> pl.Series:
        name = column.name
        fitted = self.schema.get(name, pl.Null())
        if from_array and fitted.is_temporal() and column.dtype.is_numeric():  # `to_numpy` gives a date as a number.
            column = column.cast(pl.Int64, strict=False).cast(fitted)
        is_text = is_categorical(fitted) or is_categorical(column.dtype)
        if name not in self.levels or (self.as_it_is and not is_text and name not in self.stand_ins):
            return converted(column, fitted, is_flag=name in self.flags)
        levels = as_levels(column, fitted, self.enums[name])
        if not self.as_it_is:
            return levels
        texts = level_texts(column)
        # The estimator has its own way with unseen levels, wherever the dtype can hold them.
        unseen = pl.Series([self.stand_ins[name]]) if name in self.stand_ins else texts
        respelled = levels.cast(pl.String).zip_with(~is_unseen(levels, self.enums[name]), unseen)
        return column if column.dtype == fitted and respelled.equals(texts) else respelled.cast(fitted, strict=False)

    def _array(self, X: Any) -> Any:
        if is_pandas_frame(X) and is_sparse(X):
            X = csr_array((X if self.needs_width(X) else X[self.columns]).sparse.to_coo())
        elif is_table(X):
            return self.frame_of(X, self.features)[self.features].to_numpy()
        if X.shape[1] == len(self.features):
            return X
        return X[:, [self.columns.index(name) for name in self.features]]

    def _pandas(self, X: Any, columns: list[pl.Series], unchanged: list[bool]) -> Any:
        """The columns in their fitted pandas dtypes. Those that have them already are taken from X, untouched."""
        import pandas as pd

        if not self.pandas_columns:
            return self._from_pandas(X)
        source, found = self._from_pandas(X) if is_pandas_frame(X) else None, {}
        for place, (label, dtype, categories, ordered) in enumerate(self.pandas_columns):
            if source is not None and unchanged[place] and str(source.dtypes.iloc[place]) == dtype:
                values = source.iloc[:, place]
            else:
                values = columns[place].to_pandas().set_axis(range(len(columns[place])) if source is None else X.index)
                values = values if categories is not None else values.astype(dtype, errors="ignore")
            if categories is not None and not (
                values.dtype == "category" and list(values.cat.categories) == categories
            ):
                values = values.astype(object)
                values = values.where(values.isin(categories)).astype(pd.CategoricalDtype(categories, ordered))
            found[label] = values
        return pd.DataFrame(found)

    def _from_pandas(self, X: Any) -> Any:
        names = self.names_for(X.shape[1]) if self.needs_width(X) else [str(name) for name in X.columns]
        places = {name: place for place, name in enumerate(names or ())}
        return X.iloc[:, [places[name] for name in self.features]]


def _depth(value: Any) -> int:
    """How many lists deep a value is."""
    if isinstance(value, str | bytes) or not isinstance(value, Collection):
        return 0
    return 1 + _depth(next(iter(value), None))


def _has_names(X: Any) -> bool:
    """pandas numbers the columns of a frame that was made from an array."""
    return any(isinstance(name, str) for name in X.columns) if is_pandas_frame(X) else is_table(X)


def _is_flag(column: pl.Series) -> bool:
    if not column.dtype.is_numeric() or column.max() not in (0, 1):
        return False
    return bool(np.isin(unnamed(nan_as_null(column)).drop_nulls().to_numpy(), [0, 1]).all())


def _describe(label: Any, dtype: Any) -> list[Any]:
    categories = dtype.categories.tolist() if dtype == "category" else None
    return [label, str(dtype), categories, bool(getattr(dtype, "ordered", False))]
