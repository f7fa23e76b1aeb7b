"""What a model makes of each column. Unlike a sampler it has the values, and uses them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from polars_imb._features.column_roles import WEIGHT
from polars_imb._features.selection import candidate_features, is_quantity, no_features, scalar_dtype
from polars_imb._utils.arrays import Floats, Ints, equal_bins, sums
from polars_imb._utils.columns import Schema, dtype_of, group_keys, is_categorical, is_identifier, selected, unnamed
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._inputs.conversion import is_empty
from polars_imb.model._inputs.text import check_text

FEATURE_ROLES = ("number", "category", "other")
REPEATED_ID = "it is called like an id, but its values repeat, so `categorical=` makes it a feature"

_MOST_CODES, _ROWS_PER_CODE = 100, 20  # Within these limits, a column that is called like an id is a category.
_LEAST_ROWS = 100  # Fewer values cannot show an identifier or a clock.
_DISTINCT_NUMBERS, _DISTINCT_TEXTS = 0.99, 0.9  # An identifier has at least this share of distinct values.
_MOST_STEPS = 10  # Row numbers have a median gap of this many steps at most. An amount so dense would repeat by chance.
_HEAD_ROWS = 1000  # This many rows show that most columns of a matrix are not whole.
_STRAY_SHARE = 0.01  # This share of the rows may break a pattern.
_MOST_DISPLACEMENT = 0.05  # A date in order is within this share of the rows from its place.
# A date parts the classes if their shares of its stretches are this far apart, in total variation.
_STRETCHES, _CLASSES_APART = 10, 1 / 3
_CHANCE_APART = 2.4  # Over the root of a class's rows, this is four standard deviations above that distance for noise.


class Role(NamedTuple):
    name: str
    reason: str | None = None


@dataclass(frozen=True)
class ColumnChoice:
    """What the user has said of the columns. `features` marks those that were named outright."""

    features: dict[str, bool] | None = None
    categorical: dict[str, bool] = field(default_factory=dict)
    reserved: dict[str, str] = field(default_factory=dict)  # Each reserved column has the option that took it.
    seeks_clock: bool = False  # True for a model that takes `time`, unless the user has chosen the features.
    thinning: float = 1  # A row of the largest class stands for this many, where `max_rows` has sampled them.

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
        seeks_clock = "time" in options and features is None
        return ColumnChoice(
            features, selected(schema, options.get("categorical")), reserved, seeks_clock, options.get("thinning", 1)
        )


def assign_inputs(
    frame: pl.DataFrame, codes: Ints, choice: ColumnChoice, named: set[str], *, as_it_is: bool
) -> dict[str, Role]:
    """The `named` columns are given whatever they hold. An estimator may take the frame `as_it_is`."""
    named = named | {name for names in (choice.features or {}, choice.categorical) for name in names if names[name]}
    columns = {column.name: unnamed(column) for column in frame}
    roles = {name: _role(name, column, choice, name in named, as_it_is) for name, column in columns.items()}
    features = {name for name in roles if roles[name].name in FEATURE_ROLES}
    if choice.seeks_clock and not as_it_is:
        times = next((columns[name] for name, option in choice.reserved.items() if option == "time"), None)
        clocks = {name for name in features - named if _is_clock(columns[name], times, codes)}
        if features - clocks:
            roles |= dict.fromkeys(clocks, Role("time", "the rows run in its order, so new rows will lie beyond it"))
    if not any(role.name in FEATURE_ROLES for role in roles.values()):
        numbered = [name for name in roles if roles[name].name == "identifier" and not is_identifier(name)]
        if not numbered:
            raise no_features(list(choice.reserved), [name for name in roles if roles[name].name == "identifier"])
        roles |= dict.fromkeys(numbered, Role("number", "there is no other feature"))
    return roles


def _is_clock(column: pl.Series, times: pl.Series | None, codes: Ints) -> bool:
    """
    Whether the rows, or their `times`, run in the order of this date.

    New rows will lie beyond all its values, where trees would give each the luck of the last days. It is still worth
    having as a feature if it parts the classes well by itself, as under a strong trend.
    """
    if column.dtype not in (pl.Date, pl.Datetime) or column.count() < _LEAST_ROWS:
        return False
    known = column.is_not_null().to_numpy()
    dates = column.drop_nulls().to_physical().to_numpy()
    order = np.arange(len(dates)) if times is None else times.rank("dense").fill_null(0).to_numpy()[known]
    if not (_follows(dates, order) or _follows(-dates, order)):
        return False
    stretch = np.full(len(column), _STRETCHES)  # The nulls are a stretch of their own.
    stretch[known] = equal_bins(dates.astype(np.float64), _STRETCHES)
    return not _parts_classes(stretch, codes)


def _follows(values: Ints, order: Ints) -> bool:
    """Whether sorting by the values leaves nearly every row about where sorting by the `order` puts it."""
    by_order, by_value = np.lexsort([values, order]), np.lexsort([order, values])
    moved = np.abs(by_order.argsort() - by_value.argsort())
    return bool(np.mean(moved > _MOST_DISPLACEMENT * len(values)) <= _STRAY_SHARE)


def _parts_classes(stretch: Ints, codes: Ints) -> bool:
    classes, stretches = int(codes.max()) + 1, int(stretch.max()) + 1
    of_class = sums(codes * stretches + stretch, None, classes * stretches).reshape(classes, stretches)
    of_others = of_class.sum(axis=0) - of_class
    sizes, other_sizes = of_class.sum(axis=1), of_others.sum(axis=1)
    apart = np.abs(of_class / sizes[:, None] - of_others / other_sizes[:, None]).sum(axis=1) / 2
    return bool((apart > np.maximum(_CLASSES_APART, _CHANCE_APART / np.sqrt(np.minimum(sizes, other_sizes)))).any())


def _role(name: str, column: pl.Series, choice: ColumnChoice, named: bool, as_it_is: bool) -> Role:
    dtype = column.dtype
    if (option := choice.reserved.get(name)) and (option == "target" or not named):
        return Role(option)
    if not named and (left_out := _left_out(name, column, choice)):
        return left_out
    if name in choice.categorical and not dtype.is_nested():
        return Role("category", "it is declared as categorical")
    if is_identifier(name, dtype) and not dtype.is_nested() and _has_few_codes(column):
        return Role("category", "it is called like an id, and has few values")
    if is_quantity(scalar_dtype(dtype)) or dtype == pl.Null:
        return Role("number")
    if dtype == pl.String and not as_it_is:
        check_text(name, column)
    if is_categorical(dtype) and (not _is_free_text(column) or (named and not as_it_is)):
        return Role("category")
    if as_it_is:
        return Role("other", "the estimator takes it as it is")
    if is_categorical(dtype):
        return Role("identifier", "nearly every row has a text of its own")
    raise ImbalanceError(
        f"column {name!r} is of type {dtype}, which the estimator cannot take; cast it, or leave it out"
    )


def _left_out(name: str, column: pl.Series, choice: ColumnChoice) -> Role | None:
    dtype = column.dtype
    if choice.features is not None and name not in choice.features:
        return Role("carried", "it is not in `features`")
    if name.startswith("imb_"):
        return Role("carried", "this package added it")
    if is_empty(column):
        return Role("carried", "it has no values")
    if _is_row_number(column, choice.thinning):
        return Role("identifier", "its values differ, and are evenly spaced or lie close together")
    if is_identifier(name, dtype) and not _is_fractional(column) and (dtype.is_nested() or not _has_few_codes(column)):
        repeats = not dtype.is_nested() and dtype != pl.Object and not _are_distinct(column, _DISTINCT_TEXTS)
        return Role("identifier", REPEATED_ID if repeats else "it is called like an id")
    return None


def has_row_numbers(floats: Floats) -> bool:
    whole = ~(np.modf(floats[:_HEAD_ROWS])[0] > 0).any(axis=0)
    return any(_is_row_number(pl.Series(floats[:, place])) for place in np.flatnonzero(whole))


def _is_row_number(column: pl.Series, thinning: float = 1) -> bool:
    """
    Whether nearly all values are whole and differ, and the usual gap between them is a few steps at most.

    Thinning widens the gaps, and makes repeats rarer, by the same factor.
    """
    if not column.dtype.is_numeric() or _is_fractional(column):
        return False
    values = column.cast(pl.Int128, strict=False).drop_nulls()
    if len(values) < _LEAST_ROWS or not _are_distinct(values, 1 - (1 - _DISTINCT_NUMBERS) / thinning):
        return False
    gaps = values.unique().sort().diff().drop_nulls().cast(pl.Int64, strict=False).fill_null(2**63 - 1).to_numpy()
    strays = math.ceil(_STRAY_SHARE * len(gaps))  # A code for "unknown", such as -1, lies at one end.
    return bool(np.median(gaps) / np.gcd.reduce(gaps[strays:-strays]) <= _MOST_STEPS * thinning)


def _are_distinct(column: pl.Series, share: float) -> bool:
    values = column.drop_nulls()
    return values.n_unique() >= share * len(values)


def _is_fractional(column: pl.Series) -> bool:
    may_be = column.dtype.is_float() or column.dtype.is_decimal()
    return may_be and bool((column.cast(pl.Float64).drop_nans() % 1 != 0).any())


def _has_few_codes(column: pl.Series) -> bool:
    if column.dtype == pl.Object or _is_fractional(column):
        return False
    values = column.drop_nulls().drop_nans().n_unique()
    return values <= _MOST_CODES and len(column) >= _ROWS_PER_CODE * values


def _is_free_text(column: pl.Series) -> bool:
    values = column.drop_nulls()
    return len(values) >= _LEAST_ROWS and values.n_unique() > _DISTINCT_TEXTS * len(values)
