"""Each way of handling the imbalance, as an estimator with a name."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from polars_imb._namespace.samplers import SAMPLERS
from polars_imb._utils.estimators import seeded
from polars_imb._utils.validation import check_choice
from polars_imb.model._bagging import BalancedBaggingClassifier
from polars_imb.model._chains import Methods, checked_links, named, with_defaults
from polars_imb.model._easy_ensemble import EasyEnsembleClassifier
from polars_imb.model._forest import BalancedRandomForestClassifier
from polars_imb.model._resampled import ResampledClassifier
from polars_imb.model._rusboost import RUSBoostClassifier
from polars_imb.model._self_paced import SelfPacedEnsembleClassifier
from polars_imb.model._weighted import WeightedClassifier

_ALWAYS = ("none", "class_weights", "threshold")
_USUAL = ("random_under", "random_over", "smote", "borderline_smote", "adasyn", "tomek_links", "edited_nn")

# Each ensemble, from the user's estimator. The first two bring their own trees.
_ENSEMBLES: dict[str, Callable[[Any], Any]] = {
    "balanced_random_forest": lambda estimator: _in_place_of(estimator, BalancedRandomForestClassifier()),
    "rusboost": lambda estimator: _in_place_of(estimator, RUSBoostClassifier()),
    "balanced_bagging": BalancedBaggingClassifier,
    "easy_ensemble": EasyEnsembleClassifier,
    "self_paced_ensemble": partial(SelfPacedEnsembleClassifier, n_estimators=10),
}


def candidates(estimator: Any, methods: Methods | None, seed: int, **sampler_options: Any) -> dict[str, Any]:
    if not _is_model(estimator):
        raise TypeError(f"`estimator` must be a scikit-learn classifier, got {estimator!r}")
    given = named(_USUAL if methods is None else methods, skipped=_ALWAYS)
    found = dict(zip(_ALWAYS, [estimator, WeightedClassifier(estimator), estimator], strict=True))
    for name, method in given.items():
        if isinstance(method, str):
            check_choice("method", method, [*SAMPLERS, *_ENSEMBLES])
            method = _ENSEMBLES[method](estimator) if method in _ENSEMBLES else method
        if _is_model(method):
            found[name] = seeded(method, np.random.default_rng(seed))
        else:
            chain = with_defaults(checked_links(method), **sampler_options)
            found[name] = ResampledClassifier(estimator, chain, random_state=seed)
    return found


def _is_model(given: Any) -> bool:
    return hasattr(given, "fit") and hasattr(given, "predict")


def _in_place_of(estimator: Any, model: Any) -> Any:
    """A model behind the same preparation as the estimator, if that is a pipeline."""
    if not isinstance(estimator, Pipeline):
        return model
    name, last = estimator.steps[-1]
    return clone(estimator).set_params(**{name: _in_place_of(last, model)})
