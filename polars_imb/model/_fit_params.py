"""Fit parameters: which of them hold a value for each row, and what an estimator calls its weights."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from polars_imb._utils.arrays import Ints
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._tables import take

_ALWAYS_PER_ROW = re.compile(r"sample_weight|groups|init_score|base_margin|baseline")
_NEVER_PER_ROW = re.compile(r".*(eval|feature|classes|callbacks).*|.*_(val|init)")


def per_row_names(params: dict[str, Any], height: int) -> list[str]:
    """Those that follow their rows: the ones known to, and any other array with a value for each row."""
    names = []
    for name, value in params.items():
        own = name.rpartition("__")[2]
        shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", None)
        shape = np.asarray(value).shape if shape is None else shape
        if _NEVER_PER_ROW.fullmatch(own) or not shape:
            continue
        if shape[0] == height:
            names.append(name)
        elif _ALWAYS_PER_ROW.fullmatch(own):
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


def weight_parameter(estimator: Any) -> str:
    return "sample_weight" if get_config()["enable_metadata_routing"] else f"{final_step(estimator)[0]}sample_weight"


def weights_for(estimator: Any, weights: Any) -> dict[str, Any]:
    """The parameter that gives weights to an estimator, which is a copy of our own and is made to ask for them."""
    last = final_step(estimator)[1]
    if not has_fit_parameter(last, "sample_weight"):
        raise ImbalanceError(f"{type(last).__name__} takes no `sample_weight`, so it cannot be fitted to weighted rows")
    if get_config()["enable_metadata_routing"] and isinstance(estimator, Pipeline):
        last.set_fit_request(sample_weight=True)
        for _, step in estimator.steps[:-1]:
            if hasattr(step, "set_fit_request") and has_fit_parameter(step, "sample_weight"):
                step.set_fit_request(sample_weight=False)
    return {weight_parameter(estimator): weights}
