"""scikit-learn's tags for a sampler, with the two more that imbalanced-learn's tools look for."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from sklearn.utils import InputTags, Tags, TargetTags


@dataclass
class _InputTags(InputTags):  # type: ignore[misc]
    dataframe: bool = True


@dataclass
class _SamplerTags:
    sample_indices: bool = True


@dataclass
class _Tags(Tags):  # type: ignore[misc]
    sampler_tags: _SamplerTags = field(default_factory=_SamplerTags)


def sampler_tags(*, sparse: bool) -> Any:
    inputs: dict[str, Any] = {"sparse": sparse, "string": True, "allow_nan": True}
    declared: dict[str, Any] = {"target_tags": TargetTags(required=True), "input_tags": _InputTags(**inputs)}
    declared["estimator_type"] = "sampler"
    return _Tags(**declared)
