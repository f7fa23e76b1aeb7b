"""How to give rows to another library's estimator that was fitted already."""

from __future__ import annotations

import importlib.util
import re
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from polars_imb._utils.columns import Schema, is_categorical
from polars_imb.model._inputs.libraries import is_frozen, library_of


def fitted_names(estimator: Any, columns: Collection[str]) -> list[str] | None:
    """The columns that it was fitted to, in their order; None if they had no names."""
    names = getattr(estimator, "feature_names_in_", None)
    names = getattr(estimator, "feature_names_", None) if names is None else names  # The latter is CatBoost's.
    if names is None or all(re.fullmatch(r"(Column_)?\d+", name) and name not in columns for name in names):
        return None  # LightGBM and CatBoost number the columns of an array.
    spellings = {name.replace(" ", "_"): name for name in columns}  # LightGBM stores a space as an underscore.
    return [name if name in columns else spellings.get(name, str(name)) for name in names]


def pandas_categories(estimator: Any, schema: Schema, *, asked: bool = False) -> dict[str, Any] | None:
    """
    None if it can take a Polars frame. Otherwise, the columns to give as pandas categories, with their known levels.

    Boosters know the categories of a pandas frame only in another. And pandas has NaN for missing text, where Polars
    gives None, which scikit-learn's encoders and imputers would take for a new level.
    """
    parts, found = list(_fitted_parts(estimator)), dict[str, Any]()
    for part in parts:
        library = library_of(part)
        if library is None or library.declare is None or is_frozen(part):
            continue
        names = fitted_names(part, schema)
        if names is not None and set(names) <= schema.keys():
            texts = [place for place, name in enumerate(names) if is_categorical(schema[name])]
            found |= {names[place]: levels for place, levels in library.fitted_categories(part, texts).items()}
    if not (asked or found or _expects_nan_in_text(parts)):
        return None
    return {name: [] for name, dtype in schema.items() if is_categorical(dtype)} | found


def _fitted_parts(part: Any) -> Iterator[Any]:
    """Every fitted estimator within an estimator, however its wrappers hold them."""
    if isinstance(part, list | tuple):
        for item in part:
            yield from _fitted_parts(item)
    elif (
        hasattr(part, "__dict__")
        and not isinstance(part, type)
        and (hasattr(part, "fit") or hasattr(part, "estimator"))
    ):
        if hasattr(part, "classes_") or hasattr(part, "n_features_in_"):
            yield part
        yield from _fitted_parts(list(vars(part).values()))


def _expects_nan_in_text(parts: list[Any]) -> bool:
    """Whether an encoder has NaN as a level, or an imputer fills it in text, and nothing has seen a None."""
    lists = [levels for part in parts for levels in vars(part).get("categories_", ()) if _is_text(levels)]
    if any(None in levels for levels in lists) or importlib.util.find_spec("pandas") is None:
        return False
    imputers = [part for part in parts if _is_text(vars(part).get("statistics_"))]
    markers = [levels[-1] for levels in lists] + [imputer.missing_values for imputer in imputers]
    return any(isinstance(marker, float) and np.isnan(marker) for marker in markers)


def _is_text(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype == object
