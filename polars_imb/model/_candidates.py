"""Each way of handling the imbalance, as an estimator with a name."""

from __future__ import annotations

from typing import Any

from polars_imb.model._resampled import ResampledClassifier
from polars_imb.model._sampler import Methods, named_chains, with_defaults
from polars_imb.model._weighted import WeightedClassifier

_ALWAYS = ("none", "class_weights", "threshold")
_USUAL = ("random_under", "random_over", "smote", "borderline_smote", "adasyn", "tomek_links", "edited_nn")


def candidates(estimator: Any, methods: Methods | None, seed: int, **sampler_options: Any) -> dict[str, Any]:
    if not hasattr(estimator, "fit") or not hasattr(estimator, "predict"):
        raise TypeError(f"`estimator` must be a scikit-learn classifier, got {estimator!r}")
    methods = _USUAL if methods is None else [methods] if isinstance(methods, str) else methods
    if isinstance(methods, list | tuple):  # naming one that is always there is harmless
        methods = [method for method in methods if not (isinstance(method, str) and method in _ALWAYS)]
    found = dict(zip(_ALWAYS, [estimator, WeightedClassifier(estimator), estimator], strict=True))
    for name, chain in named_chains(methods, taken=_ALWAYS).items():
        found[name] = ResampledClassifier(estimator, with_defaults(chain, **sampler_options), random_state=seed)
    return found
