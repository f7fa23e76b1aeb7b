"""What a model makes of each column. Unlike a sampler it has the values, and uses them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_imb._features.column_roles import WEIGHT
from polars_imb._features.selection import candidate_features, is_quantity, no_features, scalar_dtype
from polars_imb._utils.arrays import Ints, sums
from polars_imb._utils.columns import Schema, dtype_of, group_keys, is_categorical, is_identifier, selected
from polars_imb._utils.errors import ImbalanceError

FEATURE_ROLES = ("number", "category", "other")

_MOST_CODES, _ROWS_PER_CODE = 100, 20  # for a column that is called like an id to be a category
_LEAST_ROWS = 100  # before the values alone can show an identifier
_ID_SPAN_PER_ROW = 5
_FREE_TEXT_SHARE = 0.9  # of the rows that have a value of their own
_HEAD_ROWS = 1000
_STRETCHES, _CLASSES_APART = 10, 1 / 3  # the total variation distance between a class and the rest, over time


class Role(NamedTuple):
    name: str
    reason: str | None = None


@dataclass(frozen=True)
class ColumnChoice:
    """What the user has said of the columns. `features` marks those that were named outright."""

    features: dict[str, bool] | None = None
    categorical: dict[str, bool] = field(default_factory=dict)
    reserved: dict[str, str] = field(default_factory=dict)  # with the option that took each
    seeks_clock: bool = False  # where `time` could have been given, and nothing was said of it or of the features

    @staticmethod
    def of(schema: Schema, target: str | None, options: Mapping[str, Any]) -> ColumnChoice:
        """From the options of `compare` or of a classifier. It needs no values."""
        reserved = {name: option for option in ("time", "weight") if (name := options.get(option)) is not None}
        for name in reserved:
            dtype_of(schema, name)
        if "weight" in options and options["weight"] is None and WEIGHT in schema:
            reserved[WEIGHT] = "weight"
        barred = [] if target is None else [target]
        reserved |= dict.fromkeys(group_keys(schema, options.get("groups"), *barred), "groups")
        reserved |= dict.fromkeys(barred, "target")
        features = None if options.get("features") is None else selected(schema, options["features"])
        named = [name for name, outright in (features or {}).items() if outright]
        candidate_features(schema, named, [name for name in reserved if reserved[name] in ("target", "groups")])
        seeks_clock = "time" in options and options["time"] is None and features is None
        return ColumnChoice(features, selected(schema, options.get("categorical")), reserved, seeks_clock)


def assign_inputs(
    frame: pl.DataFrame, codes: Ints, choice: ColumnChoice, named: set[str], *, as_it_is: bool
) -> dict[str, Role]:
    """The `named` columns are given whatever they hold. An estimator may take the frame `as_it_is`."""
    named = named | {name for names in (choice.features or {}, choice.categorical) for name in names if names[name]}
    roles = {column.name: _role(column, choice, column.name in named, as_it_is) for column in frame}
    features = {name for name in roles if roles[name].name in FEATURE_ROLES}
    if choice.seeks_clock and not as_it_is and features - (clocks := _clocks(frame, codes, features - named)).keys():
        roles |= clocks
    if not any(role.name in FEATURE_ROLES for role in roles.values()):
        numbered = [name for name in roles if roles[name].name == "identifier" and not is_identifier(name)]
        if not numbered:
            raise no_features(list(choice.reserved), [name for name in roles if roles[name].name == "identifier"])
        roles |= dict.fromkeys(numbered, Role("number", "there is no other feature"))
    return roles


def _clocks(frame: pl.DataFrame, codes: Ints, names: set[str]) -> dict[str, Role]:
    """
    Dates that the rows run in order of. New rows lie beyond them all, where trees would give each the last day's luck.

    One is left as a feature if it parts the classes well by itself, as under a strong trend.
    """
    dated = [column for column in frame if column.name in names and column.dtype in (pl.Date, pl.Datetime)]
    in_order = [column.name for column in dated if _is_in_order(column)]
    if not in_order or len(codes) < _LEAST_ROWS:
        return {}
    classes, stretch = int(codes.max()) + 1, np.arange(len(codes)) * _STRETCHES // len(codes)
    of_class = sums(codes * _STRETCHES + stretch, None, classes * _STRETCHES).reshape(classes, _STRETCHES)
    of_class, others = (
        counts / counts.sum(axis=1, keepdims=True).clip(1) for counts in (of_class, of_class.sum(axis=0) - of_class)
    )
    if np.abs(of_class - others).sum(axis=1).max() / 2 > _CLASSES_APART:
        return {}
    return dict.fromkeys(in_order, Role("time", "the rows run in its order, so new rows will lie beyond it"))


def _role(column: pl.Series, choice: ColumnChoice, named: bool, as_it_is: bool) -> Role:
    name, dtype = column.name, column.dtype
    if (option := choice.reserved.get(name)) and (option == "target" or not named):
        return Role(option)
    if not named and (left_out := _left_out(column, choice)):
        return left_out
    if name in choice.categorical and not dtype.is_nested():
        return Role("category", "it is declared as categorical")
    if is_identifier(name, dtype) and not dtype.is_nested() and _has_few_codes(column):
        return Role("category", "it is called like an id, and has few values")
    if is_quantity(scalar_dtype(dtype)) or dtype == pl.Null:
        return Role("number")
    if is_categorical(dtype) and (not _is_free_text(column) or (named and not as_it_is)):
        return Role("category")
    if as_it_is:
        return Role("other", "the estimator takes it as it is")
    if is_categorical(dtype):
        return Role("identifier", "nearly every row has a text of its own")
    raise ImbalanceError(
        f"column {name!r} is of type {dtype}, which the estimator cannot take; cast it, or leave it out"
    )


def _left_out(column: pl.Series, choice: ColumnChoice) -> Role | None:
    name, dtype = column.name, column.dtype
    if choice.features is not None and name not in choice.features:
        return Role("carried", "it is not in `features`")
    if name.startswith("imb_"):
        return Role("carried", "this package added it")
    if column.null_count() == len(column):
        return Role("carried", "it has no values")
    if _numbers_rows(column):
        return Role("identifier", "its values all differ, and run in order or lie close together")
    if is_identifier(name, dtype) and not _is_fractional(column) and (dtype.is_nested() or not _has_few_codes(column)):
        return Role("identifier", "it is called like an id")
    return None


def _numbers_rows(column: pl.Series) -> bool:
    if not column.dtype.is_integer() or len(column) < _LEAST_ROWS or column.has_nulls():
        return False
    if not column.head(_HEAD_ROWS).is_unique().all() or column.n_unique() < len(column):
        return False
    span = int(column.max()) - int(column.min())  # type: ignore[arg-type]
    return span < _ID_SPAN_PER_ROW * len(column) or _is_in_order(column)


def _is_in_order(column: pl.Series) -> bool:
    return column.is_sorted() or column.is_sorted(descending=True)


def _is_fractional(column: pl.Series) -> bool:
    may_be = column.dtype.is_float() or column.dtype.is_decimal()
    return may_be and bool((column.cast(pl.Float64).drop_nans() % 1 != 0).any())


def _has_few_codes(column: pl.Series) -> bool:
    if column.dtype == pl.Object or _is_fractional(column):
        return False
    values = column.drop_nulls().drop_nans().n_unique()
    return values <= _MOST_CODES and len(column) >= _ROWS_PER_CODE * values


def _is_free_text(column: pl.Series) -> bool:
    if len(column) < _LEAST_ROWS or column.head(_HEAD_ROWS).n_unique() <= _FREE_TEXT_SHARE * min(
        len(column), _HEAD_ROWS
    ):
        return False
    return column.n_unique() > _FREE_TEXT_SHARE * len(column)
