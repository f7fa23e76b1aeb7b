"""Precision against recall."""

from __future__ import annotations

from typing import Any

import altair as alt
import numpy as np
import polars as pl

from polars_imb._namespace.docs import documented
from polars_imb._queries.ranking import score_metrics
from polars_imb._queries.scored import Scored
from polars_imb._utils.columns import Frame
from polars_imb.plot._curve import curve_points, summed_rows
from polars_imb.plot._style import BLUE, GREY


@documented
def precision_recall(
    frame: Frame, target: str, score: str, *, positive: Any = None, weight: str | None = None
) -> alt.LayerChart:
    """
    Draw precision against recall, above a line at the share of positive rows, which guessing would reach.

    Examples
    --------
    >>> chart = scored.imb.plot.precision_recall("fraud", "score")
    """
    scored = Scored.named(frame.collect_schema(), target, score, weight, positive)
    table = summed_rows(frame, scored)
    rows = scored.read(table)
    area = score_metrics([(rows.scores, rows.positive)], rows.weights).average_precision
    prevalence = float(np.average(rows.positive, weights=rows.weights))
    points = curve_points(table, scored).select("threshold", "recall", "precision")
    points = pl.concat([points.head(1).with_columns(recall=0.0), points]).with_row_index("order")

    unit = alt.Scale(domain=[0, 1])
    y = alt.Y("precision:Q", title="precision", scale=unit)
    curve = alt.Chart(points).mark_line(color=BLUE, interpolate="step-before")
    layers = [
        alt.Chart(pl.DataFrame({"precision": [prevalence]})).mark_rule(color=GREY, strokeDash=[4, 4]).encode(y),
        curve.encode(alt.X("recall:Q", scale=unit), y, alt.Order("order:Q"), tooltip=["threshold:Q"]),
    ]
    subtitle = f"average precision {area:.3g}; guessing gives {prevalence:.3g} (dashed)"
    title = alt.Title(f"Precision and recall of {score}", subtitle=subtitle)
    return alt.LayerChart(layer=layers, title=title, width=380, height=300)
