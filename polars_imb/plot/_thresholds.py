"""Precision, recall and F1 against the threshold."""

from __future__ import annotations

import math
from typing import Any

import altair as alt
import polars as pl

from polars_imb._namespace.docs import documented
from polars_imb._queries.costs import Costs
from polars_imb._queries.rates import MetricName
from polars_imb._queries.thresholds.search import Objective, costs_at
from polars_imb._utils.columns import Frame
from polars_imb.plot._curve import curve_points, summed_rows
from polars_imb.plot._style import GREY, colours

_LINES = ["precision", "recall", "f1"]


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
    max_fpr: float | None = None,
    max_flag_rate: float | None = None,
    confidence: float | None = None,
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
    objective = Objective.of(locals())
    scored = objective.named(frame.collect_schema(), target, score, weight, positive)
    table = summed_rows(frame, scored, every_score=objective.needs_every_score(scored.positive))
    best, by_cost = objective.find(table, scored), objective.costs is not None
    points = curve_points(table, scored, best).select("threshold", *_LINES)
    if by_cost:
        points = points.with_columns(cost=costs_at(scored, scored.read(table), points["threshold"].to_numpy()))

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
        area = alt.Chart(points["threshold", "cost"]).mark_area(color=GREY, opacity=0.2, interpolate="step-before")
        layers.append(area.encode(x, axis))
    if math.isfinite(best):
        layers.append(alt.Chart(pl.DataFrame({"threshold": [best]})).mark_rule(color=GREY, strokeWidth=1.5).encode(x))
    title += f" at {best:.4g}" if math.isfinite(best) else ": flag nothing"
    resolve = alt.Resolve(scale=alt.ScaleResolveMap(y="independent"))
    return alt.LayerChart(layer=layers, title=title, width=480, height=280, resolve=resolve)
