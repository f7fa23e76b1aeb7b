"""Each way of handling the imbalance, as an estimator with a name."""

from __future__ import annotations

from collections.abc import Callable, Sized
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from polars_imb._namespace.samplers import SAMPLERS
from polars_imb._queries.costs import Costs
from polars_imb._utils import constants
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.estimators import unfitted
from polars_imb._utils.validation import check_choice
from polars_imb.model._balancing import other_spellings
from polars_imb.model._balancing.chains import Methods, checked_links, named
from polars_imb.model._balancing.resampled import ResampledClassifier
from polars_imb.model._balancing.sampler import Sampler
from polars_imb.model._balancing.weighted import WeightedClassifier
from polars_imb.model._classifier import check_classifier, is_model
from polars_imb.model._default.boosting import BoostedTrees
from polars_imb.model._ensembles.bagging import BalancedBaggingClassifier
from polars_imb.model._ensembles.easy_ensemble import EasyEnsembleClassifier
from polars_imb.model._ensembles.forest import BalancedRandomForestClassifier
from polars_imb.model._ensembles.rusboost import RUSBoostClassifier
from polars_imb.model._ensembles.self_paced import SelfPacedEnsembleClassifier
from polars_imb.model._inputs.libraries import is_frozen
from polars_imb.model._selection.options import Options
from polars_imb.model._selection.outcomes import Outcomes

BASELINE = "threshold"

_ALWAYS = ("none", "class_weights", BASELINE)
_USUAL_ON_SMALL_DATA = ("smote", "rose", Sampler("random_under", ratio=5))
_USUAL_ON_LARGE_DATA = tuple(Sampler("random_under", ratio=ratio) for ratio in (3, 10, 30))
_BESIDE_THE_DEFAULT, _FEW_ROWS = ("smote", "rose"), 5000  # With more rows, the default estimator is fitted alone.

# Each ensemble is made from the user's estimator, but the first two bring their own trees.
_ENSEMBLES: dict[str, Callable[[Any], Any]] = {
    "balanced_random_forest": lambda estimator: _in_place_of(estimator, BalancedRandomForestClassifier()),
    "rusboost": lambda estimator: _in_place_of(estimator, RUSBoostClassifier()),
    "balanced_bagging": BalancedBaggingClassifier,
    "easy_ensemble": EasyEnsembleClassifier,
    "self_paced_ensemble": partial(SelfPacedEnsembleClassifier, n_estimators=10),
}


class Candidates(NamedTuple):
    models: dict[str, Any]  # Each method is an unfitted estimator.
    drops_losers: bool  # Methods that the user has asked for always run to the end.


def usual_candidates(options: Options, outcomes: Outcomes) -> Candidates:
    """Those of `compare`. They go by the size of the table. Under-sampling that would keep every row is left out."""
    counts = np.bincount(outcomes.codes)
    is_large = bool(counts.sum() >= constants.LARGE_ROWS or len(counts) * counts.max() >= 2 * constants.LARGE_ROWS)
    usual = () if is_frozen(options.estimator) else _USUAL_ON_LARGE_DATA if is_large else _USUAL_ON_SMALL_DATA
    ratio = counts.max() / counts[counts > 0].min()
    useful = [method for method in usual if isinstance(method, str) or method.ratio < ratio]
    methods = useful if options.methods is None else options.methods
    models = candidate_models(options.estimator, methods, options.costs)
    return Candidates(models, drops_losers=is_large and options.methods is None)


def blend_candidates(options: Options, outcomes: Outcomes) -> Candidates:
    """
    Those of `TunedClassifier`, which leaves out the ones that add time and nothing else.

    The default estimator under-samples by itself. With another, on large data of two classes, under-sampling does
    as much as class weights. But rows with weights may be under-sampled already, and boosting prefers that undone.
    """
    if options.methods is not None:
        weighs = not isinstance(options.methods, Sized) or len(options.methods) > 0
    elif options.estimator is not None:
        weighs = len(outcomes) < constants.LARGE_ROWS or len(outcomes.classes) > 2 or outcomes.weights is not None
    else:
        options, weighs = replace(options, methods=_BESIDE_THE_DEFAULT if len(outcomes) < _FEW_ROWS else ()), False
    candidates = usual_candidates(options, outcomes)
    if not weighs:
        candidates.models.pop("class_weights", None)
    return candidates


def candidate_models(estimator: Any, methods: Methods | None, costs: Costs | None) -> dict[str, Any]:
    """The estimator with class weights, the estimator alone, and then each method. They are seeded fold by fold."""
    estimator = BoostedTrees() if estimator is None else estimator
    check_classifier(estimator)
    found = {} if is_frozen(estimator) else {"class_weights": WeightedClassifier(estimator, costs=costs)}
    found[BASELINE] = estimator
    for name, method in named([] if methods is None else methods, skipped=_ALWAYS).items():
        if is_frozen(estimator) and not is_model(method):
            raise ImbalanceError(f"the estimator is frozen, so it cannot be fitted with {name!r}; leave out `methods`")
        if isinstance(method, str) and method not in other_spellings.METHODS:
            check_choice("method", method, [*SAMPLERS, *_ENSEMBLES])
            method = _ENSEMBLES[method](estimator) if method in _ENSEMBLES else method
        found[name] = method if is_model(method) else ResampledClassifier(estimator, checked_links(method))
        check_classifier(found[name])
    return found


def _in_place_of(estimator: Any, model: Any) -> Any:
    """A model behind the same preparation as the estimator, if that is a pipeline."""
    if not isinstance(estimator, Pipeline):
        return model
    name, last = estimator.steps[-1]
    return unfitted(estimator).set_params(**{name: _in_place_of(last, model)})
