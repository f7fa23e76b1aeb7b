"""Fit parameters: those with a value for each row, validation rows, and what an estimator calls its weights."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from polars_imb._utils.arrays import Ints
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._inputs.libraries import is_search
from polars_imb.model._inputs.tables import take

_STARTING_SCORES = ("init_score", "base_margin", "baseline")
_ALWAYS_PER_ROW = ("sample_weight", "groups", *_STARTING_SCORES)
_VALIDATION_PAIRS = {"eval_X": "eval_y", "X_val": "y_val"}
_NEVER_PER_ROW = re.compile(r".*(eval|feature|classes|callbacks).*|.*_(val|init)")


def per_row_names(params: dict[str, Any], height: int) -> list[str]:
    """Those that follow their rows: the ones known to, and any other array with a value for each row."""
    names = []
    for name, value in params.items():
        key = name.rpartition("__")[2]
        shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", None)
        shape = np.asarray(value).shape if shape is None else shape
        if _NEVER_PER_ROW.fullmatch(key) or not shape:
            continue
        if shape[0] == height:
            names.append(name)
        elif key in _ALWAYS_PER_ROW:
            raise ImbalanceError(f"`{name}` has {shape[0]:,} values, and X has {height:,} rows")
    return names


def params_for_rows(params: dict[str, Any], height: int, rows: Ints) -> dict[str, Any]:
    """The parameters for some rows of an X of this height."""
    return params | {name: take(params[name], rows) for name in per_row_names(params, height)}


def final_step(estimator: Any) -> tuple[str, Any]:
    """The last estimator of any nested pipelines, with the prefix that sends it a parameter."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def takes_weights(estimator: Any) -> bool:
    """A vote, a stack, a search or a pipeline hands on whatever parameters it gets."""
    takes_any = any(entry.kind is entry.VAR_KEYWORD for entry in inspect.signature(estimator.fit).parameters.values())
    return takes_any or has_fit_parameter(estimator, "sample_weight")


def weights_for(estimator: Any, weights: Any) -> dict[str, Any]:
    """The parameter that gives weights to an estimator, which is a copy of our own and is made to ask for them."""
    prefix, last = final_step(estimator)
    if is_search(last):
        prefix += final_step(last.estimator)[0]
    if not takes_weights(last):
        raise ImbalanceError(f"{type(last).__name__} takes no `sample_weight`, so it cannot be fitted to weighted rows")
    if not get_config()["enable_metadata_routing"]:
        return {f"{prefix}sample_weight": weights}
    if isinstance(estimator, Pipeline):
        last.set_fit_request(sample_weight=True)
        for _, step in estimator.steps[:-1]:
            if hasattr(step, "set_fit_request") and has_fit_parameter(step, "sample_weight"):
                step.set_fit_request(sample_weight=False)
    return {"sample_weight": weights}


def refuse_starting_scores(caller: str, params: dict[str, Any]) -> None:
    if given := [name for name in params if name.rpartition("__")[2] in _STARTING_SCORES]:
        raise ImbalanceError(
            f"`{given[0]}` would affect fitting but not prediction, so `{caller}` cannot take it; "
            "give those scores as a feature"
        )


def refuse_pools(params: dict[str, Any]) -> None:
    """Refuse validation rows in a library's own container, which cannot be encoded as the training rows are."""
    for name, value in params.items():
        sets = value if isinstance(value, list) else [value]
        if name.endswith("eval_set") and not all(isinstance(pair, tuple | list | None) for pair in sets):
            raise ImbalanceError(f"`{name}` must be encoded as the training rows are, so give it as a pair (X, y)")


def with_validation_rows(params: dict[str, Any], convert: Callable[[str, Any, Any], tuple[Any, Any]]) -> dict[str, Any]:
    """Apply `convert(parameter, x, y)` to the validation rows, however a library spells them."""
    found = dict(params)
    for name, value in params.items():
        prefix, joint, key = name.rpartition("__")
        labels = prefix + joint + _VALIDATION_PAIRS.get(key, "")
        if key == "eval_set" and isinstance(value, list):
            found[name] = [convert(name, *pair) if isinstance(pair, tuple | list) else pair for pair in value]
        elif key == "eval_set" and isinstance(value, tuple):
            found[name] = convert(name, *value)
        elif key in _VALIDATION_PAIRS and isinstance(value, tuple) and labels in params:
            pairs = [convert(name, x, y) for x, y in zip(value, params[labels], strict=True)]
            found[name], found[labels] = zip(*pairs, strict=True)
        elif key in _VALIDATION_PAIRS and value is not None and labels in params:
            found[name], found[labels] = convert(name, value, params[labels])
    return found
