"""Where the scores of each class lie."""

from __future__ import annotations

from typing import Any

import altair as alt
import numpy as np
import polars as pl

from polars_imb._namespace.docs import documented
from polars_imb._queries.ranking import are_probabilities
from polars_imb._queries.scored import Scored
from polars_imb._utils.columns import Frame
from polars_imb._utils.validation import check_int
from polars_imb.plot._style import colours

_CROWDED = 0.05  # where half the probabilities are below this share of the highest, the axis is logarithmic
_LOWEST_SHARE = 0.01  # of the rows, which are then heaped into the first bin


@documented
def scores(
    frame: Frame, target: str, score: str, bins: int = 40, *, positive: Any = None, weight: str | None = None
) -> alt.Chart:
    """
    Draw a histogram of the scores of the positive rows, and one of the rest, each as shares of its own class.

    Probabilities that crowd near 0 get a logarithmic axis.

    Parameters
    ----------
    bins
        The number of bars.

    Examples
    --------
    >>> chart = scored.imb.plot.scores("fraud", "score")
    """
    scored = Scored.named(frame.collect_schema(), target, score, weight, positive)
    rows, bins = scored.rows_of(frame), check_int("bins", bins)
    finite = rows.scores[np.isfinite(rows.scores)]
    crowded = len(finite) > 0 and are_probabilities(finite) and 0 < np.median(finite) < _CROWDED * finite.max()
    if crowded:
        edges = np.geomspace(np.quantile(finite[finite > 0], _LOWEST_SHARE), finite.max(), bins + 1)
    else:
        edges = np.histogram_bin_edges(finite, bins)
    sides = {"the rest": ~rows.positive, f"{target} is {scored.positive}": rows.positive}
    bars = []
    for name, side in sides.items():
        weights = None if rows.weights is None else rows.weights[side]
        counts = np.histogram(rows.scores[side].clip(edges[0], edges[-1]), edges, weights=weights)[0]
        bars.append(
            pl.DataFrame({"rows": name, "low": edges[:-1], "high": edges[1:], "share": counts / (counts.sum() or 1)})
        )
    scale = alt.Scale(type="log" if crowded else "linear", domain=[edges[0], edges[-1]], nice=False)
    chart: alt.Chart = (
        alt.Chart(pl.concat(bars), title=f"Scores of {score}, by class", width=380, height=300)
        .mark_rect(opacity=0.55)
        .encode(
            alt.X("low:Q", title=score, scale=scale).axis(format="~g", tickCount=5, grid=False),
            alt.X2("high:Q"),
            alt.Y("share:Q", title="share of the class").axis(format="%"),
            alt.Y2(datum=0),
            alt.Color("rows:N", title=None, scale=colours(list(sides))).legend(orient="bottom"),
        )
    )
    return chart
