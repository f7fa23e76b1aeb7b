"""Each way of handling the imbalance, as an estimator with a name."""

from __future__ import annotations

from collections.abc import Callable, Sized
from functools import partial
from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import Pipeline

from polars_imb._namespace.samplers import SAMPLERS
from polars_imb._queries.costs import Costs
from polars_imb._utils import constants
from polars_imb._utils.arrays import Ints
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.estimators import unfitted
from polars_imb._utils.validation import check_choice
from polars_imb.model._balancing import other_spellings
from polars_imb.model._balancing.chains import Methods, checked_links, named
from polars_imb.model._balancing.resampled import ResampledClassifier
from polars_imb.model._balancing.sampler import Sampler
from polars_imb.model._balancing.weighted import WeightedClassifier
from polars_imb.model._classifier import check_classifier, is_model
from polars_imb.model._ensembles.bagging import BalancedBaggingClassifier
from polars_imb.model._ensembles.easy_ensemble import EasyEnsembleClassifier
from polars_imb.model._ensembles.forest import BalancedRandomForestClassifier
from polars_imb.model._ensembles.rusboost import RUSBoostClassifier
from polars_imb.model._ensembles.self_paced import SelfPacedEnsembleClassifier
from polars_imb.model._inputs.libraries import is_frozen
from polars_imb.model._inputs.task import Task

BASELINE = "threshold"

_ALWAYS = ("none", "class_weights", BASELINE)
_USUAL_ON_SMALL_DATA = ("smote", "rose", Sampler("random_under", ratio=5))
_USUAL_ON_LARGE_DATA = tuple(Sampler("random_under", ratio=ratio) for ratio in (3, 10, 30))

# Each ensemble, from the user's estimator. The first two bring their own trees.
_ENSEMBLES: dict[str, Callable[[Any], Any]] = {
    "balanced_random_forest": lambda estimator: _in_place_of(estimator, BalancedRandomForestClassifier()),
    "rusboost": lambda estimator: _in_place_of(estimator, RUSBoostClassifier()),
    "balanced_bagging": BalancedBaggingClassifier,
    "easy_ensemble": EasyEnsembleClassifier,
    "self_paced_ensemble": partial(SelfPacedEnsembleClassifier, n_estimators=10),
}


def default_estimator() -> Any:
    """Its few bins also cap the levels of a category, whose rare ones it would overfit."""
    return HistGradientBoostingClassifier(l2_regularization=5, max_features=0.5, max_bins=63, early_stopping=False)


def is_large(counts: Ints) -> bool:
    """Whether classes of these sizes have too many rows to be over-sampled by default, or would have afterwards."""
    return bool(counts.sum() >= constants.LARGE_ROWS or len(counts) * counts.max() >= 2 * constants.LARGE_ROWS)


def usual_methods(estimator: Any, counts: Ints) -> list[Any]:
    """The default methods for classes of these sizes, without any under-sampling that would keep every row."""
    usual = _USUAL_ON_LARGE_DATA if is_large(counts) else _USUAL_ON_SMALL_DATA
    ratio = counts.max() / counts[counts > 0].min()
    useful = [method for method in usual if isinstance(method, str) or method.get_params()["ratio"] < ratio]
    return [] if is_frozen(estimator) else useful


def tries_class_weights(methods: Methods | None, task: Task, *, weighted: bool) -> bool:
    """
    Whether `TunedClassifier` does. On large data of two classes, under-sampling does as much in far less time.

    Rows that come with weights may be under-sampled already. Class weights undo those, which boosting prefers.
    """
    if methods is None:
        return len(task) < constants.LARGE_ROWS or len(task.classes) > 2 or weighted or task.weights is not None
    return not isinstance(methods, Sized) or len(methods) > 0


def candidates(estimator: Any, methods: Methods, costs: Costs | None) -> dict[str, Any]:
    """The estimator with class weights, the estimator alone, and then each method. They are seeded fold by fold."""
    check_classifier(estimator)
    found = {} if is_frozen(estimator) else {"class_weights": WeightedClassifier(estimator, costs=costs)}
    found[BASELINE] = estimator
    for name, method in named(methods, skipped=_ALWAYS).items():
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
