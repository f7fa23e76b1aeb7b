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
from polars_imb._utils.arrays import Floats
from polars_imb._utils.columns import Frame
from polars_imb.plot._curve import curve_points, summed_rows
from polars_imb.plot._lines import UNIT
from polars_imb.plot._style import GREY, PALETTE, colours

_CROWDED = 0.01  # where the best threshold is below this share of the highest, the axis is logarithmic
_DASHES = {"precision": [6, 3], "recall": [2, 2], "f1": [1, 0], "flag_rate": [8, 3, 2, 3]}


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

    With `costs`, the total cost is drawn too, against an axis of its own. With `max_flag_rate`, so is the flag rate,
    and the thresholds that are over the budget are shaded.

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
    names = [name for name in _DASHES if name != "flag_rate" or max_flag_rate is not None]
    points = curve_points(table, scored, best).select("threshold", *_DASHES)

    x = alt.X("threshold:Q", title=f"threshold on {score}", scale=alt.Scale(zero=False))
    if 0 < best < _CROWDED * points["threshold"].to_numpy().max(initial=0):
        points = points.filter(pl.col("threshold") > best * _CROWDED)
        x = x.scale(type="log", nice=False).axis(format="~g", tickCount=5)
    lines = (
        alt.Chart(points.unpivot(names, index="threshold", variable_name="metric"))
        .mark_line(interpolate="step-before")
        .encode(
            x,
            alt.Y("value:Q", title=None, scale=UNIT),
            alt.Color("metric:N", title=None, scale=colours(names)).legend(orient="bottom"),
            alt.StrokeDash(
                "metric:N", title=None, scale=alt.Scale(domain=names, range=[_DASHES[name] for name in names])
            ),
        )
    )
    layers, title, notes = [lines], "Least cost" if by_cost else f"Best {metric}", []
    if by_cost:
        layers.append(
            _cost_area(points["threshold"], costs_at(scored, scored.read(table), points["threshold"].to_numpy()), x)
        )
    if math.isfinite(best):
        layers.append(alt.Chart(pl.DataFrame({"threshold": [best]})).mark_rule(color=GREY, strokeWidth=1.5).encode(x))
        for chosen in points.filter(pl.col("threshold") >= best).tail(1).to_dicts():
            notes += [f"{name.replace('_', ' ')} {chosen[name]:.3g}" for name in names if name != "f1"]
    if max_flag_rate is not None:
        layers += _budget(points, max_flag_rate, x)
        notes.append(f"budget {max_flag_rate:g} (shaded where it is broken)")
    title += f" at {best:.4g}" if math.isfinite(best) else ": flag nothing"
    resolve = alt.Resolve(scale=alt.ScaleResolveMap(y="independent"))
    heading = alt.Title(title, subtitle=", ".join(notes))
    return alt.LayerChart(layer=layers, title=heading, width=480, height=280, resolve=resolve)


def _cost_area(thresholds: pl.Series, costs: Floats, x: alt.X) -> alt.Chart:
    """Flagging every row may cost so much that it would flatten the rest, and is then cut off."""
    least, top = min(costs.min(), 0), min(costs.max(), max(1.5 * costs[0], 2 * costs.min()))
    scale = alt.Scale(domain=[float(least), float(top)]) if top > 0 else alt.Scale()
    y = alt.Y("cost:Q", title="total cost (grey area)", scale=scale)
    area: alt.Chart = (
        alt.Chart(pl.DataFrame({"threshold": thresholds, "cost": costs}))
        .mark_area(color=GREY, opacity=0.2, interpolate="step-before", clip=True)
        .encode(x, y.axis(orient="right", grid=False, tickCount=5, format=",~r", labelOverlap=True))
    )
    return area


def _budget(points: pl.DataFrame, budget: float, x: alt.X) -> list[alt.Chart]:
    threshold = pl.col("threshold")
    within = threshold.filter(pl.col("flag_rate") <= budget).min().fill_null(threshold.max())
    broken = alt.Chart(points.select(threshold.min(), end=within)).mark_rect(color=PALETTE[3], opacity=0.12)
    level = alt.Chart(pl.DataFrame({"value": [float(budget)]})).mark_rule(color=PALETTE[3])
    return [broken.encode(x, alt.X2("end:Q")), level.encode(alt.Y("value:Q", scale=UNIT, axis=None))]
