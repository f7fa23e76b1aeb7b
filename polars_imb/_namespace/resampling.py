"""From a sampler's arguments to a running job."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, TypeAlias, get_args

import numpy as np
import polars as pl

from polars_imb._columns import Columns
from polars_imb._errors import ImbalanceError
from polars_imb._frame.census import check_height
from polars_imb._frame.layout import CategoryRule, Geometry, Layout
from polars_imb._frame.lineage import Lineage
from polars_imb._frame.one_pass import one_pass
from polars_imb._frame.planning import Planner
from polars_imb._frame.source import deliver
from polars_imb._namespace.base import Base, FrameT
from polars_imb._neighbors.space import Distance, Scale
from polars_imb._options import one_of, ratio_of, seed_of, whole
from polars_imb._samplers.goals import Droppable, Goal, Resize
from polars_imb._samplers.plan import Plan

Counts: TypeAlias = Mapping[Any, int]
Classes: TypeAlias = Iterable[Any] | str | float


class Resampling(Base[FrameT]):
    def _resample(
        self,
        algorithm: partial[Plan],
        target: str,
        goal: Goal,
        measure: Geometry | None,
        by: Columns | None,
        seed: int | None = 0,
        provenance: bool = False,
        grade: tuple[str, pl.Enum] | None = None,
    ) -> FrameT:
        name = algorithm.func.__name__
        layout = Layout(self._schema, target, by, measure, provenance=provenance, grade=grade, reweighs=grade is None)
        planner, lineage = Planner(name, layout, algorithm, goal, seed_of(seed)), Lineage(self._lineage)
        result = deliver(self._frame, name, layout, partial(one_pass, layout, planner, lineage))
        return self._as_next_step(result, lineage)


def geometry(
    features: Columns | None,
    categorical: Columns | None,
    scale: Scale = None,
    metric: Distance = "euclidean",
    categories: CategoryRule | None = None,
    *,
    clip: bool = True,
) -> Geometry:
    one_of("scale", scale, ("standard", "minmax", None))
    one_of("metric", metric, get_args(Distance))
    one_of("categories", categories, (*get_args(CategoryRule), None))
    return Geometry(features, categorical, scale, metric, categories, clip)


def grow(ratio: float, counts: Counts | None) -> Resize:
    goal = Resize(True, ratio_of(ratio), _counts(ratio, counts))
    check_height(sum((goal.counts or {}).values()))
    return goal


def shrink(ratio: float, counts: Counts | None) -> Resize:
    return Resize(False, ratio_of(ratio), _counts(ratio, counts))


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


def _counts(ratio: float, counts: Counts | None) -> Counts | None:
    if counts is None:
        return None
    if not isinstance(counts, Mapping):
        raise TypeError(f"`counts` must be a dict of label to row count, got {counts!r}")
    if ratio != 1:
        raise ImbalanceError("give `ratio` or `counts`, not both")
    return {label: whole(f"counts[{label!r}]", count) for label, count in counts.items()}
