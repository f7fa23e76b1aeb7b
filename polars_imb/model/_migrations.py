"""
Opens models that were stored in earlier formats, by restating their state in today's terms. No old logic runs.

Formats 1 and 2 named private modules. Those paths become modules that hold today's estimators, or inert stand-ins for
classes that are gone.
"""

from __future__ import annotations

import itertools
import sys
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polars_imb._queries.costs import CostTable
from polars_imb.model._fitted import Fitted
from polars_imb.model._inputs.encoding import Encoding
from polars_imb.model._inputs.libraries import first_steps, library_of
from polars_imb.model._inputs.spec import InputSpec
from polars_imb.model._inputs.tables import to_bytes
from polars_imb.model._scoring.histograms import Histogram
from polars_imb.model._selection.calibration import Calibration
from polars_imb.model._selection.members import Members
from polars_imb.model._selection.outcomes import fixed_costs, varying_costs
from polars_imb.model._selection.policy import Policy

_OLD_MODULES = {
    "_adapter": ["Adapter"],
    "_bagging": ["BalancedBaggingClassifier"],
    "_calibrator": ["Calibrator", "_Margins"],
    "_decision_rule": ["DecisionRule"],
    "_easy_ensemble": ["EasyEnsembleClassifier"],
    "_forest": ["BalancedRandomForestClassifier"],
    "_resampled": ["ResampledClassifier"],
    "_rusboost": ["RUSBoostClassifier"],
    "_sampler": ["Sampler"],
    "_self_paced": ["SelfPacedEnsembleClassifier"],
    "_tuned": ["TunedClassifier"],
    "_weighted": ["WeightedClassifier"],
}


class _Gone:
    """Holds the attributes of an object whose class no longer exists."""


def add_old_modules(estimators: dict[str, type]) -> None:
    vars(sys.modules[f"{__package__}.stored"])["Histograms"] = _Gone
    for module, names in _OLD_MODULES.items():
        alias = sys.modules[f"{__package__}.{module}"] = ModuleType(f"{__package__}.{module}")
        vars(alias).update({name: estimators.get(name, _Gone) for name in names})


def upgraded(state: dict[str, Any], stored: int) -> dict[str, Any]:
    """The state of a classifier in today's format. Any classifier within it has been upgraded already."""
    state = _from_format_3(state) if stored == 3 else _from_format_2(state)
    if "calibration" in state:  # It is a `TunedClassifier`.
        state["max_rows"] = None
    if "policy_" in state:
        state["typical_row_"] = state["row_counts_"] = state["weighted_histograms_"] = None
    return state


def _from_format_3(state: dict[str, Any]) -> dict[str, Any]:
    if "input_spec_" not in state:
        return state
    spec = state["input_spec_"]
    spec.stand_ins = {}
    models = [state.get("fitted_"), state.get("scorer_"), *itertools.chain(*state.get("folds_", ()))]
    for encoding in [state.get("tree_encoding_"), *(model.encoding for model in models if isinstance(model, Fitted))]:
        _restate_levels(encoding, spec, spec.features)
    has_subsets = "estimators_features_" in state and state["tree_encoding_"] is None
    for place, member in enumerate(state.get("fitted_members_", ())):
        given = np.unique(state["estimators_features_"][place]) if has_subsets else range(len(spec.features))
        _restate_levels(member.encoding, spec, [spec.features[feature] for feature in given])
    if "folds_" in state:
        weights = dict(zip(state.pop("methods_"), state.pop("weights_").tolist(), strict=True))
        parts = state.pop("calibrations_"), state.pop("folds_"), state["classes_"], state.pop("shares_")
        state["scorer_"] = Members(weights, *parts)
    if "histograms_" in state:
        state["histograms_"] = {name: _histograms(old) for name, old in state["histograms_"].items()}
    if "policy_" in state:
        scorer, weights = state["scorer_"], state.pop("method_weights_")
        state["scorer_"] = _single(scorer, weights, state["classes_"]) if isinstance(scorer, Fitted) else scorer.scorer_
        # The expressions of its costs were only among the options.
        policy, costs = vars(state["policy_"]), varying_costs(state["costs"], state["classes_"].tolist())
        policy["row_costs"] = [[*cell, costs.get(tuple(cell))] for cell in policy.pop("row_cost_cells")]
    return state


def _histograms(old: Any) -> list[Histogram]:
    """Format 3 had a column's counts end to end, scaled to its rows. It had no range, and no bin for unseen levels."""
    if old.cuts is None:
        counts = np.insert(old.counts, -1, 0)
        return [Histogram.of_levels(counts, counts, counts)]
    found = []
    for cuts, counts in zip(old.cuts, np.split(old.counts, np.cumsum([len(c) + 2 for c in old.cuts])), strict=False):
        padded = np.insert(counts, [0, len(counts) - 1], 0)
        found.append(Histogram("numbers", padded, np.ones(len(padded)), np.array([-np.inf, *cuts, np.inf])))
    return found


def _single(model: Fitted, weights: dict[str, float], classes: NDArray[Any]) -> Members:
    return Members(weights, [], [[model]], classes, np.zeros(len(classes)))


def _restate_levels(encoding: Any, spec: InputSpec, features: list[str]) -> None:
    """Format 3 took an unseen level for null. Its encodings had a limit on the codes, or a `OneHotEncoder`."""
    if encoding is None or "codes" in vars(encoding):  # Members of a blend may share one encoding.
        return
    one_hot, most, missing = (vars(encoding).pop(name) for name in ("one_hot", "most_levels", "missing_code"))
    names = [name for name in features if name in spec.levels and encoding.categories is not None]
    vars(encoding).update(codes={}, places=None, refuses_infinity=False, pandas_categories=None)
    for place, name in enumerate(names):
        if one_hot is None:
            encoding.codes[name] = _codes_with_missing(len(spec.levels[name]), most, missing)
            continue
        seen, rare = one_hot.categories_[place], one_hot.infrequent_categories_[place]
        own = seen if rare is None else np.setdiff1d(seen, rare)
        codes = np.full(len(spec.levels[name]) + 2, -1 if rare is None else len(own), np.int32)
        codes[own] = np.arange(len(own))  # Null was -1, which is the last place here too.
        codes[-2] = codes[-1]
        encoding.codes[name] = codes


def _codes_with_missing(levels: int, most: int | None = None, missing: int | None = None) -> NDArray[Any]:
    codes = np.arange(levels).clip(max=(most or levels) - 1)
    return np.append(codes, [np.nan if missing is None else missing] * 2)


def _from_format_2(state: dict[str, Any]) -> dict[str, Any]:
    if "calibration" in state:  # It is a `TunedClassifier`, which was a single estimator once fitted.
        state["blend"] = "estimator_" not in state
    if not {"estimator_", "estimators_"} & state.keys():
        return {name: value for name, value in state.items() if not name.endswith("_")}
    state["input_spec_"] = _spec(state)
    if "estimators_" in state:
        state["fitted_members_"] = [_fitted(member) for member in state.pop("estimators_")]
        state["tree_encoding_"] = Encoding("codes") if state.pop("_on_floats", False) else None
    elif "rule_" in state:
        del state["positive_"]
        model = _fitted(state.pop("estimator_")).innermost()
        state["scorer_"] = _single(model, {state.pop("method_"): 1.0}, state["classes_"])
        state["policy_"], state["expected_"] = _policy(state.pop("rule_"), state["costs"]), {}
        state["comparison_table_"] = to_bytes(state.pop("comparison_"))
    else:
        state["fitted_"] = _fitted(state.pop("estimator_"))
    return state


def _spec(state: dict[str, Any]) -> InputSpec:
    """The dtypes were not stored, so columns go on as they come."""
    names, width = state.pop("feature_names_in_", None), state.pop("n_features_in_", None)
    features = state.pop("features_", None)
    if width is None:
        return InputSpec("raw")
    spec = InputSpec.of_array(width, None if names is None else names.tolist())
    spec.form, spec.as_it_is = "array" if names is None else "polars", True
    spec.roles = ["other" if features is None or name in features else "carried" for name in spec.columns]
    return spec


def _fitted(estimator: Any) -> Fitted:
    if not isinstance(estimator, _Gone):
        return Fitted(estimator)
    adapter: Any = estimator
    encoding = Encoding(labels=adapter.classes_ if adapter.labels else None)
    if adapter.columns:
        library = library_of(next(first_steps(adapter.estimator_)))
        encoding.categories = "codes" if library is not None and library.module == "lightgbm." else "enum"
        names = getattr(adapter.estimator_, "feature_names_in_", None)
        encoding.levels, encoding.names = adapter.levels_, None if names is None else [str(name) for name in names]
        encoding.codes = {name: _codes_with_missing(len(levels)) for name, levels in encoding.levels.items()}
    return Fitted(adapter.estimator_, encoding)


def _policy(rule: Any, costs: Any) -> Policy:
    policy = Policy(_calibration(rule.probabilities), "threshold", rule._positive)
    if rule._positive is not None:
        return replace(policy, threshold=rule.threshold)
    if rule._own:
        return replace(policy, rule="estimator")
    if rule._divisors is not None:
        return replace(policy, rule="priors", divisors=rule._divisors)
    labels = rule._classes.tolist()
    row_costs = [[*cell, cost] for cell, cost in varying_costs(costs, labels).items()]
    return replace(policy, rule="least_cost", costs=fixed_costs(CostTable(costs or {}), labels), row_costs=row_costs)


def _calibration(calibrator: Any) -> Calibration:
    """From scikit-learn's calibrators, one for each class against the rest."""
    curves = calibrator._model.calibrated_classifiers_[0].calibrators
    found = Calibration(calibrator._seen.tolist(), float(calibrator._floor), np.zeros(1), np.zeros(1))
    if calibrator._model.method == "isotonic":
        found.knots = [np.array([curve.X_thresholds_, curve.y_thresholds_]) for curve in curves]
        found.sigmoid_share = 0
    else:
        found.slopes, found.shifts = -np.array([[curve.a_, curve.b_] for curve in curves], np.float64).T
    return found
