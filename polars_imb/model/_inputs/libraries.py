"""
What each library of estimators accepts. No other code asks where an estimator came from.

An estimator from any other library is trusted with the frame as it is, and so is a pipeline that encodes for itself.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags


@dataclass(frozen=True)
class Library:
    module: str  # the start of the module that defines `fit`
    # For a model with categories of its own: the options that declare them, from their positions and the width of X.
    declare: Callable[[list[int], int], dict[str, Any]] | None = None
    category_options: tuple[str, ...] = ()  # by which a user declares some, in the constructor or in `fit`
    column_options: tuple[str, ...] = ()  # others that name columns, or have a value for each
    text_options: tuple[str, ...] = ()  # with any of these, it needs the frame as it is
    most_levels_option: str | None = None
    predicts_likeliest: bool = False  # whether `predict` is always the class of greatest probability
    strict_names: bool = False  # whether it refuses names with brackets, commas and the like
    numbered_labels: Callable[[Collection[str]], bool] = lambda _: False  # with these fit parameters: 0, 1, 2 and so on


def _declare_for_xgboost(places: list[int], width: int) -> dict[str, Any]:
    return {"enable_categorical": True, "feature_types": ["c" if place in places else "q" for place in range(width)]}


# Categories are declared on the estimator and given as codes, so they pass through any wrapper. The first match counts.
LIBRARIES = [
    Library(
        "lightgbm.",
        lambda places, _: {"categorical_column": places},  # the one spelling that its Dataset takes without a warning
        category_options=("categorical_feature", "categorical_column", "cat_feature"),
        column_options=("monotone_constraints", "feature_contri", "max_bin_by_feature"),
        predicts_likeliest=True,
        strict_names=True,
        numbered_labels=lambda given: "eval_y" in given,  # which it does not encode as it does y
    ),
    Library(
        "xgboost.",
        _declare_for_xgboost,
        category_options=("feature_types",),
        column_options=("monotone_constraints", "interaction_constraints", "feature_weights"),
        predicts_likeliest=True,
        strict_names=True,
        numbered_labels=lambda _: True,
    ),
    Library(
        "catboost.",
        lambda places, _: {"cat_features": tuple(places)},  # it copies a list, which `clone` refuses
        category_options=("cat_features",),
        column_options=("monotone_constraints", "feature_weights", "ignored_features"),
        text_options=("text_features", "embedding_features"),
    ),
    Library(
        "sklearn.ensemble._hist_gradient_boosting.",
        lambda places, _: {"categorical_features": places},
        category_options=("categorical_features",),
        column_options=("monotonic_cst",),
        most_levels_option="max_bins",
        predicts_likeliest=True,
    ),
    Library("sklearn.ensemble._forest.", column_options=("monotonic_cst",), predicts_likeliest=True),
    Library("sklearn.", column_options=("monotonic_cst",)),
]

# These hand X on unchanged. Others, such as bagging, may reorder the columns or refuse nulls.
_TRANSPARENT = (CalibratedClassifierCV, FixedThresholdClassifier, TunedThresholdClassifierCV, OneVsRestClassifier)


def library_of(estimator: Any) -> Library | None:
    modules = [f"{kind.__module__}." for kind in type(estimator).__mro__ if "fit" in vars(kind)]
    return next((entry for entry in LIBRARIES if any(name.startswith(entry.module) for name in modules)), None)


def is_ours(estimator: Any) -> bool:
    """Whether it is one of this package's classifiers, which take rows that have passed an `InputSpec`."""
    return getattr(type(estimator), "_shares_door", False)


def is_frozen(estimator: Any) -> bool:
    return isinstance(estimator, FrozenEstimator)


def chooses_by_validation(estimator: Any) -> bool:
    """Whether it picks its settings by cross-validation within the rows that it is given."""
    choosers = TunedThresholdClassifierCV | LogisticRegressionCV | RFECV
    tuned = hasattr(type(estimator), "_shares_door") and hasattr(estimator, "cv")
    return _is_search(estimator) or isinstance(estimator, choosers) or tuned


def parts_of(estimator: Any) -> list[Any]:
    """An estimator and all those within it, but for what is frozen."""
    inner = [] if is_frozen(estimator) else estimator.get_params().values()
    return [estimator, *(part for part in inner if hasattr(part, "get_params") and not isinstance(part, type))]


def first_steps(estimator: Any) -> Iterator[Any]:
    """The estimators that are first to look at the columns."""
    if isinstance(estimator, Pipeline):
        first, *later = _steps(estimator)
        # An imputer before an encoder is there for the text.
        yield from first_steps(later[0] if _is_imputer(first) and later and _encodes(later[0]) else first)
    elif inner := _wrapped(estimator):
        for part in inner:
            yield from first_steps(part)
    else:
        yield estimator


def takes_frame_as_it_is(estimator: Any) -> bool:
    if is_ours(estimator):
        return any(takes_frame_as_it_is(inner) for inner in estimator._inner_estimators())
    return any(_encodes(step) for step in first_steps(estimator))


def takes_nulls(estimator: Any) -> bool:
    if isinstance(estimator, Pipeline):
        before_imputer = itertools.takewhile(lambda step: not _is_imputer(step), _steps(estimator))
        return all(takes_nulls(step) for step in before_imputer)
    if inner := _wrapped(estimator):
        return all(takes_nulls(part) for part in inner)
    library = library_of(estimator)
    return library is None or library.declare is not None or bool(get_tags(estimator).input_tags.allow_nan)


def predicts_likeliest(estimator: Any) -> bool:
    """Whether its probabilities give its predictions too, so that it need be asked only once."""
    if isinstance(estimator, Pipeline):
        return predicts_likeliest(_steps(estimator)[-1])
    library, defines = library_of(estimator), getattr(type(estimator).predict, "__module__", "")
    return library is not None and library.predicts_likeliest and f"{defines}.".startswith(library.module)


def takes_only_numbers(estimator: Any) -> bool:
    libraries = [None if _encodes(step) else library_of(step) for step in first_steps(estimator)]
    return all(library is not None and library.declare is None for library in libraries)


def fitted_names(estimator: Any, columns: Collection[str]) -> list[str] | None:
    """The columns that another library's estimator was fitted to, in their order; None if they had no names."""
    names = getattr(
        estimator, "feature_names_in_", getattr(estimator, "feature_names_", None)
    )  # the latter, CatBoost's
    if names is None or all(re.fullmatch(r"(Column_)?\d+", name) and name not in columns for name in names):
        return None  # LightGBM and CatBoost number the columns of an array
    spellings = {name.replace(" ", "_"): name for name in columns}  # as LightGBM has them
    return [name if name in columns else spellings.get(name, str(name)) for name in names]


def needs_pandas(estimator: Any) -> bool:
    """LightGBM knows the categories of a pandas frame only in another such frame."""
    return bool(getattr(getattr(estimator, "booster_", None), "pandas_categorical", None))


def reaches_first_step(estimator: Any, parameter: str) -> bool:
    """Whether a fit parameter, such as `model__eval_set`, goes to a step that gets X itself."""
    if not isinstance(estimator, Pipeline):
        inner = getattr(estimator, "estimator", None)
        return inner is None or reaches_first_step(inner, parameter)
    step, prefixed, rest = parameter.partition("__")
    first = _steps(estimator)[0]
    return not prefixed or (estimator.named_steps.get(step) is first and reaches_first_step(first, rest))


def _steps(pipeline: Pipeline) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def _wrapped(estimator: Any) -> list[Any]:
    if isinstance(estimator, VotingClassifier | StackingClassifier):
        return [part for _, part in estimator.estimators if part != "drop"]
    transparent = isinstance(estimator, _TRANSPARENT) or _is_search(estimator)
    return [estimator.estimator] if transparent and estimator.estimator is not None else []


def _is_search(estimator: Any) -> bool:
    return any(kind.__name__ == "BaseSearchCV" for kind in type(estimator).__mro__)


def _is_imputer(step: Any) -> bool:
    return type(step).__name__.endswith("Imputer")


def _encodes(step: Any) -> bool:
    """Whether a step has its own way with text and with the columns' names."""
    library = library_of(step)
    if library is None or isinstance(step, FrozenEstimator | ColumnTransformer | FeatureUnion | FunctionTransformer):
        return True
    if library.declare is not None:
        return any(step.get_params().get(option) for option in library.text_options)
    tags = get_tags(step).input_tags
    return bool(tags.string or tags.dict or (tags.categorical and hasattr(step, "transform")))
