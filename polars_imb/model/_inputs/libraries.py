"""
What each library of estimators accepts. No other code asks where an estimator came from.

An estimator from any other library is trusted with the frame as it is, and so is a pipeline that encodes for itself.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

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

from polars_imb._utils.errors import ImbalanceError

Options: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class Library:
    module: str  # The module that defines `fit` starts with this.
    # If it has categories of its own, this gives the options that declare them, from their places and the width of X.
    declare: Callable[[list[int], int], dict[str, Any]] | None = None
    lacks_categories: Callable[[Options], bool] = lambda _: False  # If so, it needs one-hot columns.
    # A user may give these options to the constructor or to `fit`.
    category_options: tuple[str, ...] = ()  # Each declares categories.
    column_options: tuple[str, ...] = ()  # Each names columns, or has a value for each column.
    position_options: tuple[str, ...] = ()  # Each names columns, or lists their positions.
    text_options: tuple[str, ...] = ()  # With any of these, it needs the frame as it is.
    most_levels_option: str | None = None
    # Where its options give it no probabilities, these arguments make `predict` give margins.
    margin_arguments: Callable[[Options], dict[str, Any]] = lambda _: {}
    predicts_likeliest: bool = False  # True if `predict` is always the class of greatest probability.
    takes_infinity: bool = False
    strict_names: bool = False  # True if it refuses names with brackets, commas and the like.
    # With some fit parameters, it needs the labels as 0, 1, 2 and so on.
    numbered_labels: Callable[[Collection[str]], bool] = lambda _: False
    # For a model that was fitted to a frame, this gives the categories in each place, from the places of the text.
    fitted_categories: Callable[[Any, list[int]], dict[int, Any]] = lambda _, __: {}


def _declare_for_xgboost(places: list[int], width: int) -> dict[str, Any]:
    return {"enable_categorical": True, "feature_types": ["c" if place in places else "q" for place in range(width)]}


def _categories_of_lightgbm(model: Any, texts: list[int]) -> dict[int, Any]:
    """It lists the categories of each pandas column that had some, but not which columns those were."""
    categories = model.booster_.pandas_categorical or []
    declared = model.booster_.params.get("categorical_column", [])
    places = texts if len(texts) == len(categories) else sorted({*texts, *declared})
    if categories and len(places) != len(categories):
        raise _unknown_categories(model, "which columns those were")
    return dict(zip(places, categories, strict=False))


def _categories_of_xgboost(model: Any, _: list[int]) -> dict[int, Any]:
    booster = model.get_booster()
    if "c" not in (booster.feature_types or ()) or model.feature_types is not None:  # The latter takes plain codes.
        return {}
    if not hasattr(booster, "get_categories") or booster.get_categories().empty():
        raise _unknown_categories(model, "their order, which XGBoost stores from version 3.1 on")
    stored = booster.get_categories(export_to_arrow=True).to_arrow()
    return {place: levels.to_pandas() for place, (_, levels) in enumerate(stored) if levels is not None}


def _unknown_categories(model: Any, what: str) -> ImbalanceError:
    return ImbalanceError(
        f"this {type(model).__name__} was fitted to pandas categories, and does not say {what}; call its own "
        "`predict_proba` on a pandas frame with the dtypes that it was fitted to"
    )


# Categories are declared on the estimator and given as codes, so they pass through any wrapper. The first match counts.
LIBRARIES = [
    Library(
        "lightgbm.",
        lambda places, _: {"categorical_column": places},  # Its Dataset warns of any other spelling.
        category_options=(
            "categorical_feature",
            "categorical_features",
            "categorical_column",
            "cat_feature",
            "cat_column",
        ),
        column_options=(
            *("monotone_constraints", "monotone_constraint", "monotonic_cst", "mc", "max_bin_by_feature"),
            *("feature_contri", "feature_contrib", "feature_penalty", "fc", "fp", "feature_name"),
            *("cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"),
        ),
        position_options=("interaction_constraints",),
        margin_arguments=lambda options: {"raw_score": True} if callable(options["objective"]) else {},
        predicts_likeliest=True,
        takes_infinity=True,
        strict_names=True,
        numbered_labels=lambda given: "eval_y" in given,  # It does not encode `eval_y` as it does y.
        fitted_categories=_categories_of_lightgbm,
    ),
    Library(
        "xgboost.",
        _declare_for_xgboost,
        lacks_categories=lambda options: options["booster"] == "gblinear" or options["tree_method"] == "exact",
        category_options=("feature_types",),
        column_options=("monotone_constraints", "feature_weights"),
        position_options=("interaction_constraints",),
        margin_arguments=lambda options: {"output_margin": True} if options["objective"] == "binary:logitraw" else {},
        predicts_likeliest=True,
        strict_names=True,
        numbered_labels=lambda _: True,
        fitted_categories=_categories_of_xgboost,
    ),
    Library(
        "catboost.",
        lambda places, _: {"cat_features": tuple(places)},  # It would copy a list, which `clone` refuses.
        category_options=("cat_features",),
        column_options=("monotone_constraints", "feature_weights", "first_feature_use_penalties"),
        position_options=("ignored_features", "per_float_feature_quantization"),
        text_options=("text_features", "embedding_features"),
        takes_infinity=True,
    ),
    Library(
        "sklearn.ensemble._hist_gradient_boosting.",
        lambda places, _: {"categorical_features": places},
        category_options=("categorical_features",),
        column_options=("monotonic_cst",),
        position_options=("interaction_cst",),
        most_levels_option="max_bins",
        predicts_likeliest=True,
        takes_infinity=True,
    ),
    Library("sklearn.ensemble._forest.", column_options=("monotonic_cst",), predicts_likeliest=True),
    Library("sklearn.", column_options=("monotonic_cst",)),
]

# These hand X on unchanged. Others, such as bagging, may reorder the columns or refuse nulls.
_TRANSPARENT = (CalibratedClassifierCV, FixedThresholdClassifier, TunedThresholdClassifierCV, OneVsRestClassifier)


def library_of(estimator: Any) -> Library | None:
    modules = [f"{kind.__module__}." for kind in type(estimator).__mro__ if "fit" in vars(kind)]
    return next((entry for entry in LIBRARIES if any(name.startswith(entry.module) for name in modules)), None)


def takes_converted_rows(estimator: Any) -> bool:
    """Whether it takes rows that have passed an `InputSpec`, as all our classifiers do but `TunedClassifier`."""
    return getattr(type(estimator), "_takes_converted_rows", False)


def is_frozen(estimator: Any) -> bool:
    return isinstance(estimator, FrozenEstimator)


def chooses_by_validation(estimator: Any) -> bool:
    """Whether it picks its settings by cross-validation within the rows that it is given."""
    choosers = TunedThresholdClassifierCV | LogisticRegressionCV | RFECV
    tuned = hasattr(type(estimator), "_takes_converted_rows") and hasattr(estimator, "cv")
    return is_search(estimator) or isinstance(estimator, choosers) or tuned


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
    if takes_converted_rows(estimator):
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
    library = library_of(estimator)
    if library is None or not library.predicts_likeliest:
        return False
    return f"{getattr(type(estimator).predict, '__module__', '')}.".startswith(library.module)


def takes_only_numbers(estimator: Any) -> bool:
    libraries = [None if _encodes(step) else library_of(step) for step in first_steps(estimator)]
    return all(library is not None and library.declare is None for library in libraries)


def margin_arguments(estimator: Any) -> dict[str, Any]:
    """For a booster whose objective gives no probabilities, the arguments that make `predict` give its margins."""
    last = _steps(estimator)[-1] if isinstance(estimator, Pipeline) else estimator
    library = library_of(last)
    return {} if library is None or library.declare is None else library.margin_arguments(vars(last))


def has_method(estimator: Any, method: str) -> bool:
    """Whether it has this method of prediction, and the method gives what its name says."""
    return hasattr(estimator, method) and not (method.endswith("proba") and margin_arguments(estimator))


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
    transparent = isinstance(estimator, _TRANSPARENT) or is_search(estimator)
    return [estimator.estimator] if transparent and estimator.estimator is not None else []


def is_search(estimator: Any) -> bool:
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
