"""From a sampler's arguments to a running job."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias, get_args

import numpy as np
import polars as pl

from polars_imb._engine.class_counts import check_height
from polars_imb._engine.driver import Resample
from polars_imb._engine.lineage import Lineage
from polars_imb._engine.plan import Plan
from polars_imb._engine.strategy import Droppable, Resize, Strategy
from polars_imb._engine.targets.kinds import TargetKind
from polars_imb._features.column_roles import CategoryRule, ColumnRoles, DistanceName, FeatureOptions, Scale
from polars_imb._namespace.base import Base, FrameT, TableT
from polars_imb._utils.columns import Columns
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.validation import check_choice, check_int, check_ratio, resolve_seed

Counts: TypeAlias = Mapping[Any, int]
Classes: TypeAlias = Iterable[Any] | str | float


class Resampling(Base[FrameT, TableT]):
    def _resample(
        self,
        algorithm: partial[Plan],
        target: str,
        strategy: Strategy,
        measure: FeatureOptions | None,
        by: Columns | None,
        seed: int | None = 0,
        provenance: bool = False,
        added_column: pl.Series | None = None,
        kind: TargetKind | None = None,
    ) -> FrameT:
        roles = ColumnRoles(
            self._schema,
            target,
            by,
            measure,
            provenance=provenance,
            added_column=added_column,
            reweighs=added_column is None,
            derived=kind is not None,
        )
        name, lineage = algorithm.func.__name__, Lineage(self._lineage)
        return self._run(Resample(name, roles, algorithm, strategy, resolve_seed(seed), lineage, kind), lineage)


def feature_options(
    features: Columns | None,
    categorical: Columns | None,
    scale: Scale = None,
    metric: DistanceName = "euclidean",
    categories: CategoryRule | None = None,
    *,
    clip: bool = True,
) -> FeatureOptions:
    check_choice("scale", scale, ("standard", "minmax", None))
    check_choice("metric", metric, get_args(DistanceName))
    check_choice("categories", categories, (*get_args(CategoryRule), None))
    return FeatureOptions(features, categorical, scale, metric, categories, clip)


def grow(ratio: float, counts: Counts | None, min_count: int | None) -> Resize:
    goal = _resize(True, ratio, counts, "min_count", min_count)
    check_height(min_count or sum((goal.counts or {}).values()))
    return goal


def shrink(ratio: float, counts: Counts | None, max_count: int | None) -> Resize:
    return _resize(False, ratio, counts, "max_count", max_count)


def droppable(classes: Classes | None) -> Droppable:
    if classes is None:
        return Droppable()
    return Droppable(
        [classes] if isinstance(classes, str | np.generic) or not isinstance(classes, Iterable) else list(classes)
    )


def estimator_with(method: str, estimator: Any) -> Any:
    """An optional scikit-learn estimator, which must have this method."""
    if estimator is not None and not hasattr(estimator, method):
        raise ImbalanceError(f"`estimator` must have a `{method}` method, and {estimator!r} has none")
    return estimator


def _resize(grows: bool, ratio: float, counts: Counts | None, name: str, limit: int | None) -> Resize:
    given = {"ratio": check_ratio(ratio) != 1, "counts": counts is not None, name: limit is not None}
    if len(both := [option for option in given if given[option]]) > 1:
        raise ImbalanceError(f"give `{both[0]}` or `{both[1]}`, not both")
    if counts is not None:
        if not isinstance(counts, Mapping):
            raise TypeError(f"`counts` must be a dict of label to row count, got {counts!r}")
        counts = {label: check_int(f"counts[{label!r}]", count) for label, count in counts.items()}
    return Resize(grows, float(ratio), counts, None if limit is None else check_int(name, limit))
