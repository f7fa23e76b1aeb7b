"""The options of `compare` and `TunedClassifier`, checked once and then frozen."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, TypeAlias, cast, get_args

import polars as pl
from sklearn.model_selection import TimeSeriesSplit, check_cv

from polars_imb._queries.costs import Costs
from polars_imb._queries.rates import MetricName
from polars_imb._queries.thresholds.limits import LIMITED_RATES
from polars_imb._queries.thresholds.search import Objective, metric_under_costs
from polars_imb._splitting.time_axis import TimeAxis
from polars_imb._utils.columns import Schema, group_keys
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.validation import check_choice, check_int
from polars_imb.model._balancing.chains import Methods

ScoreMetricName: TypeAlias = Literal["average_precision", "roc_auc", "log_loss"]

_USUAL_FOLDS = 5


@dataclass(frozen=True)
class Options:
    estimator: Any
    methods: Methods | None
    metric: str  # Methods are judged by this.
    objective: Objective  # Decisions are tuned for this, without any guarantee.
    guaranteed: Objective  # This is the same objective, with any `confidence`.
    costs: Costs | None
    positive: Any
    splitter: Any  # This is scikit-learn's, or None where `cv` is a number.
    fold_count: int
    axis: TimeAxis | None  # Under a `TimeSeriesSplit`, a row's position is its time.
    groups: list[str]
    weight: str | None
    blend: bool
    calibration: str
    n_jobs: int | None
    seed: int

    @staticmethod
    def of(given: Mapping[str, Any], schema: Schema, seed: int) -> Options:
        metric = check_choice("metric", given["metric"], get_args(MetricName) + get_args(ScoreMetricName))
        metric = tuned_for = metric_under_costs(metric, given["costs"], default="balanced_accuracy")
        # With a ranking metric, the threshold uses up the limit, or else maximises balanced accuracy.
        if metric in get_args(ScoreMetricName):
            tuned_for = "recall" if any(given[name] is not None for name in LIMITED_RATES) else "balanced_accuracy"

        cv, axis = given["cv"], TimeAxis.optional(schema, given["time"], given["gap"])
        splitter = None if isinstance(cv, Real) else check_cv(cv)
        if splitter is not None and axis is not None:
            raise ImbalanceError("`time` makes the folds, so `cv` must be their number and not a splitter")
        if isinstance(splitter, TimeSeriesSplit):
            axis = TimeAxis({"row": pl.Int64()}, "row", splitter.gap)

        return Options(
            estimator=given["estimator"],
            methods=given["methods"],
            metric=metric,
            objective=Objective.of({**given, "metric": tuned_for, "confidence": None}),
            guaranteed=Objective.of({**given, "metric": tuned_for}),
            costs=given["costs"],
            positive=given["positive"],
            splitter=splitter,
            fold_count=check_int("cv", cast(int, cv), least=2) if splitter is None else _USUAL_FOLDS,
            axis=axis,
            groups=group_keys(schema, given["groups"]),
            weight=given["weight"],
            blend=given.get("blend", False),
            calibration=check_choice("calibration", given.get("calibration", "sigmoid"), ("sigmoid", "isotonic")),
            n_jobs=given["n_jobs"],
            seed=seed,
        )
