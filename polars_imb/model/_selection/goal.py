"""What methods are judged by, and what their decisions are tuned for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, get_args

from polars_imb._queries.rates import MetricName
from polars_imb._queries.thresholds.limits import LIMITED_RATES
from polars_imb._queries.thresholds.search import Objective
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.validation import check_choice
from polars_imb.model._selection.truth import Truth

ScoreMetricName: TypeAlias = Literal["average_precision", "roc_auc", "log_loss"]

ONE_SIDED = ("recall", "precision", "specificity")  # which are best when all rows are flagged, or none
_OF_POSITIVE_CLASS = (*ONE_SIDED, "f1", "fbeta", "average_precision")
_MOST_POSITIVE_SHARE = 0.75  # of the rows, for 1 or True to be the positive class by default


class Goal:
    """A metric of the scores says nothing of decisions. Those then use up any limit, or else balance the classes."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        metric = check_choice("metric", options["metric"], get_args(MetricName) + get_args(ScoreMetricName))
        if options["costs"] is not None:
            if metric not in ("balanced_accuracy", "cost"):
                raise ImbalanceError(f"`costs` ask for the least cost, so they cannot go with metric={metric!r}")
            metric = "cost"
        self.metric: str = metric
        self._has_default_positive = options["positive"] is None
        if metric in get_args(ScoreMetricName):
            metric = "recall" if any(options[name] is not None for name in LIMITED_RATES) else "balanced_accuracy"
        self.objective = Objective.of({**options, "metric": metric, "confidence": None})
        self.guaranteed = Objective.of({**options, "metric": metric})

    def check(self, truth: Truth, target: str) -> None:
        limits = self.guaranteed.limits
        if truth.positive is None and limits.given:
            raise ImbalanceError(f"{limits} needs two classes, and {target!r} has {len(truth.classes)}")
        if truth.positive is not None and self.metric in ONE_SIDED and not limits.given:
            flagged, limit = ("every row", "max_flag_rate") if self.metric == "recall" else ("hardly any", "min_recall")
            raise ImbalanceError(
                f"metric={self.metric!r} alone is best where {flagged} is flagged; add a limit such as `{limit}`, "
                "or use a metric such as 'f1'"
            )
        depends = self._has_default_positive and (limits.given or self.metric in _OF_POSITIVE_CLASS)
        if depends and truth.positive is not None and truth.shares[truth.positive] > _MOST_POSITIVE_SHARE:
            raise ImbalanceError(
                f"class {truth.classes.tolist()[truth.positive]!r} of {target!r} would be the positive one, but it is "
                f"{truth.shares[truth.positive]:.0%} of the rows; name the class to flag with `positive=`"
            )
        limits.check_unweighted(truth.weights is not None)
