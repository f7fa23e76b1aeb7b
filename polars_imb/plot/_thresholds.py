"""Precision, recall and F1 against the threshold."""

from __future__ import annotations

import math
from typing import Any

import altair as alt
import polars as pl

from polars_imb._namespace.docs import documented
from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.groups import Groups
from polars_imb._queries.rates import MetricName
from polars_imb._queries.thresholds import Objective, Scored, summed_by_score, threshold_curve
from polars_imb._utils import constants
from polars_imb._utils.columns import Frame
from polars_imb.plot._style import GREY, colours

_LINES = ["precision", "recall", "f1"]
_STEPS = 150


@documented
def thresholds(
    frame: Frame,
    target: str,
    score: str,
    *,
    metric: MetricName = "f1",
    beta: float = 1.0,
    min_precision: float | None = None,
    min_recall: float | None = None,
    costs: Costs | None = None,
    positive: Any = None,
    weight: str | None = None,
) -> alt.LayerChart:
    """
    Draw precision, recall and F1 against the threshold, and mark the one that `best_threshold` picks.

    With `costs`, the total cost is drawn too, against an axis of its own.

    Parameters
    ----------
    metric
        As for `best_threshold`.
    beta
        As for `best_threshold`.

    Examples
    --------
    >>> chart = scored.imb.plot.thresholds("fraud", "score")
    """
    scored = Scored.named(frame.collect_schema(), target, score, weight, positive)
    objective = Objective(metric, beta, min_precision, min_recall, costs)
    levels = None if objective.needs_every_score(scored.positive) else _levels(frame.lazy(), scored)
    rows, scored = summed_by_score(frame.lazy(), scored, Groups({}, None), levels)
    rows = rows.collect().lazy()
    best = objective.find(rows, scored)
    threshold = pl.col("threshold")
    across = (threshold - threshold.min()) / (threshold.max() - threshold.min())
    # A point is kept for each small step across, and for each small step in recall or precision.
    moved = [(value * _STEPS).floor().is_first_distinct() for value in (across, pl.col("recall"), pl.col("precision"))]
    curve = threshold_curve(rows, scored).filter(threshold.is_finite())
    by_cost = costs is not None or metric == "cost"
    cost = [_cost(CostTable(costs or {}), scored.positive)] if by_cost else []
    points = curve.filter(pl.any_horizontal(moved) | (threshold == best)).select(threshold, *_LINES, *cost).collect()

    x = alt.X("threshold:Q", title=f"threshold on {score}", scale=alt.Scale(zero=False))
    lines = (
        alt.Chart(points.unpivot(_LINES, index="threshold", variable_name="metric"))
        .mark_line(interpolate="step-before")
        .encode(
            x,
            alt.Y("value:Q", title=None, scale=alt.Scale(domain=[0, 1])),
            alt.Color("metric:N", title=None, scale=colours(_LINES)),
            alt.StrokeDash("metric:N", title=None, scale=alt.Scale(domain=_LINES, range=[[6, 3], [2, 2], [1, 0]])),
        )
    )
    layers, title = [lines], "Least cost" if by_cost else f"Best {metric}"
    if by_cost:
        axis = alt.Y("cost:Q", title="total cost (grey area)").axis(orient="right", grid=False)
        area = alt.Chart(points.select(threshold, "cost")).mark_area(color=GREY, opacity=0.2, interpolate="step-before")
        layers.append(area.encode(x, axis))
    if math.isfinite(best):
        layers.append(alt.Chart(pl.DataFrame({"threshold": [best]})).mark_rule(color=GREY, strokeWidth=1.5).encode(x))
    title += f" at {best:.4g}" if math.isfinite(best) else ": flag nothing"
    resolve = alt.Resolve(scale=alt.ScaleResolveMap(y="independent"))
    return alt.LayerChart(layer=layers, title=title, width=480, height=280, resolve=resolve)


def _levels(frame: pl.LazyFrame, scored: Scored) -> pl.Series:
    """The scores that could be the best threshold, and enough others to draw the lines."""
    scores, size = scored.score.floats.fill_nan(None), constants.CHART_THRESHOLDS
    step = frame.select(pl.len()).collect().item() // size + 1
    samples = [scores.filter(scored.is_positive), scores.gather_every(step), scores.top_k(size), scores.bottom_k(size)]
    levels = pl.concat(frame.select(level=sample).collect() for sample in samples)["level"]
    return levels.drop_nulls().unique().sort() if levels.count() else pl.Series([0.0])


def _cost(costs: CostTable, positive: Any) -> pl.Expr:
    return pl.sum_horizontal(pl.col(cell) * cost for cell, cost in costs.cells(positive).items()).alias("cost")
