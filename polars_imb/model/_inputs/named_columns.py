"""The columns that an estimator's own options refer to, which it must therefore be given."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer

from polars_imb.model._inputs.libraries import (
    first_steps,
    is_frozen,
    is_ours,
    library_of,
    parts_of,
    reaches_first_step,
)


def named_columns(estimator: Any, names: list[str]) -> set[str]:
    """A position holds only while the columns before it stay, so those count as named too."""
    found: set[str] = set()
    for part in parts_of(estimator):
        if is_frozen(part):  # it was fitted already, to all that it names or else to all of X
            found.update(getattr(part, "feature_names_in_", names))
        elif isinstance(part, ColumnTransformer):
            for *_, columns in part.transformers:
                found.update(_up_to_positions(columns, names))
        elif is_ours(part):
            for columns in part._column_options():
                found.update(_up_to_positions(columns, names))
    for library, options in _options_of_first_steps(estimator, {}):
        for value in (options.get(option) for option in library.column_options):
            per_column = value.split(",") if isinstance(value, str) else value
            has_one_each = isinstance(per_column, Sequence | np.ndarray) and len(per_column) == len(names)
            found.update(names if has_one_each else _names_within(value))
    return found.intersection(names)


def declared_categories(estimator: Any, fit_params: dict[str, Any], names: list[str]) -> set[str]:
    """The columns that the user has declared to a model with categories of its own."""
    found: set[str] = set()
    for library, options in _options_of_first_steps(estimator, fit_params):
        for value in (options.get(option) for option in library.category_options):
            if isinstance(value, Sequence | np.ndarray) and not isinstance(value, str):
                kinds = len(value) == len(names) and set(value) <= {"c", "q", "float", "int", "i"} - set(names)
                found.update(_selected([kind == "c" for kind in value] if kinds else value, names))
    return found.intersection(names)


def _options_of_first_steps(estimator: Any, fit_params: dict[str, Any]) -> Iterator[tuple[Any, dict[str, Any]]]:
    if is_ours(estimator):
        for inner in estimator._inner_estimators():
            yield from _options_of_first_steps(inner, fit_params)
        return
    given = {name.rpartition("__")[2]: fit_params[name] for name in fit_params if reaches_first_step(estimator, name)}
    for step in first_steps(estimator):
        if (library := library_of(step)) is not None and not is_frozen(step):
            yield library, step.get_params(deep=False) | given


def _selected(columns: Any, names: list[str]) -> list[str]:
    """Names, positions, a mask or a slice, as names. Anything else selects nothing."""
    if isinstance(columns, slice):
        ends = [names.index(end) if end in names else end for end in (columns.start, columns.stop)]
        by_position = all(end is None or isinstance(end, Integral) for end in ends)
        return names[slice(*ends)] + [columns.stop] * (columns.stop in names) if by_position else []
    items = [columns] if isinstance(columns, str | Integral) else columns
    if not isinstance(items, Sequence | np.ndarray):
        return []
    if all(isinstance(item, bool | np.bool_) for item in items):
        return [name for name, chosen in zip(names, items, strict=False) if chosen]
    places = [item for item in items if isinstance(item, int | np.integer) and -len(names) <= item < len(names)]
    return [item for item in items if isinstance(item, str)] + [names[place] for place in places]


def _up_to_positions(columns: Any, names: list[str]) -> list[str]:
    columns = columns.tolist() if hasattr(columns, "tolist") else columns
    chosen = [name for name in _selected(columns, names) if name in names]
    if not chosen or any(_names_within([columns.start, columns.stop] if isinstance(columns, slice) else columns)):
        return chosen
    is_mask = isinstance(columns, list) and isinstance(columns[0], bool)
    return names if is_mask else names[: max(map(names.index, chosen)) + 1]


def _names_within(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple | set):
        for item in value:
            yield from _names_within(item)
