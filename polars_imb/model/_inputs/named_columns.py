"""The columns that an estimator's own options refer to, which it must therefore be given."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer

from polars_imb.model._inputs.libraries import (
    Library,
    first_steps,
    is_frozen,
    library_of,
    parts_of,
    reaches_first_step,
    takes_converted_rows,
)
from polars_imb.model._inputs.prefitted import fitted_names


def named_columns(estimator: Any, names: list[str]) -> set[str]:
    """For a step that selects columns, a position holds only while those before it stay, so they count as named too."""
    found: set[str] = set()
    for part in parts_of(estimator):
        if is_frozen(part):  # It was fitted already, to all that it names or else to all of X.
            found.update(fitted_names(part, names) or names)
        elif isinstance(part, ColumnTransformer):
            for *_, columns in part.transformers:
                found.update(_up_to_positions(columns, names))
        elif takes_converted_rows(part):
            for columns in part._column_options():
                found.update(_up_to_positions(columns, names))
    for library, options in _options_of_first_steps(estimator, {}):
        found.update(
            _names_within([options.get(name) for name in (*library.column_options, *library.position_options)])
        )
    return found.intersection(names)


def declared_categories(estimator: Any, fit_params: dict[str, Any], names: list[str]) -> set[str]:
    """The columns that the user has declared to a model with categories of its own."""
    found: set[str] = set()
    for library, options in _options_of_first_steps(estimator, fit_params):
        given = options.get("feature_name")
        renamed = dict(zip(given, names, strict=False)) if isinstance(given, list) else {}
        for value in (_as_items(options.get(option)) for option in library.category_options):
            if isinstance(value, Sequence):
                kinds = len(value) == len(names) and set(value) <= {"c", "q", "float", "int", "i"} - set(names)
                chosen = _selected([kind == "c" for kind in value] if kinds else value, names)
                found.update(renamed.get(name, name) for name in chosen)
    return found.intersection(names)


def positional_option(estimator: Any, fit_params: dict[str, Any], names: list[str], width: int) -> str | None:
    """Any option that goes by the positions of X's columns, unless it has a value for each of `width` encoded ones."""
    for library, options in _options_of_first_steps(estimator, fit_params):
        for option in (*library.column_options, *library.position_options):
            value = _as_items(options.get(option))
            if option in library.column_options and isinstance(value, Sequence):
                if len(value) not in (0, width) and value != ["auto"]:
                    return option
            elif _has_numbers(value) and not set(_names_within(value)).intersection(names):
                return option
    return None


def _as_items(value: Any) -> Any:
    """Boosters also take a list as text, such as "0,2", "(1,0,-1)" or "name:shop,town"."""
    if not isinstance(value, str):
        return value.tolist() if isinstance(value, np.ndarray) else value
    items = [item.strip("()[] ") for item in value.removeprefix("name:").split(",")]
    return [int(item) if item.removeprefix("-").isdigit() else item for item in items]


def _has_numbers(value: Any) -> bool:
    return any(character.isdigit() for character in repr(value))


def _options_of_first_steps(estimator: Any, fit_params: dict[str, Any]) -> Iterator[tuple[Library, dict[str, Any]]]:
    if takes_converted_rows(estimator):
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
