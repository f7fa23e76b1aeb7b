"""The reliability diagram."""

from __future__ import annotations

from typing import Any

import altair as alt
import numpy as np
import polars as pl

from polars_imb._namespace.docs import documented
from polars_imb._queries.groups import NO_GROUPS
from polars_imb._queries.metrics.calibration import Binning
from polars_imb._queries.metrics.calibration import calibration as calibration_table
from polars_imb._queries.scored import Scored
from polars_imb._queries.tables import collected
from polars_imb._utils.columns import Frame
from polars_imb._utils.validation import check_int
from polars_imb.plot._style import BLUE, GREY

_CROWDED = 0.2  # where half the bins lie within this share of the axis, it shows square roots


@documented
def calibration(
    frame: Frame, target: str, score: str, bins: int = 10, *, positive: Any = None, weight: str | None = None
) -> alt.LayerChart:
    """
    Draw each bin's share of positive rows against its mean probability, with a 95% interval.

    Points on the diagonal are calibrated. Where the bins crowd near 0, the axes are on a square-root scale.

    Parameters
    ----------
    bins
        As for `calibration`.

    Examples
    --------
    >>> chart = scored.imb.plot.calibration("fraud", "score", bins=3)
    """
    scored = Scored.named(frame.collect_schema(), target, score, weight, positive)
    table = collected(calibration_table(frame, scored, NO_GROUPS, Binning(check_int("bins", bins), 0.95)))
    top = min(1, 1.05 * float(table["predicted", "observed_high"].to_numpy().max()))
    crowded = np.median(table["predicted"].to_numpy()) < _CROWDED * top
    scale = alt.Scale(type="sqrt" if crowded else "linear", domain=[0, top], nice=False)
    x = alt.X("predicted:Q", title=f"mean of {score}", scale=scale).axis(format="~%", tickCount=4)
    y = alt.Y("observed:Q", title=f"share of positive rows in {target}", scale=scale).axis(format="~%", tickCount=4)
    diagonal = pl.DataFrame({"predicted": [0.0, top], "observed": [0.0, top]})
    spread = table.select("predicted", "observed_high", observed="observed_low")
    layers = [
        alt.Chart(diagonal).mark_line(color=GREY, strokeDash=[4, 4], strokeWidth=1).encode(x, y),
        alt.Chart(spread).mark_rule(color=BLUE).encode(x, y, alt.Y2("observed_high:Q")),
        alt.Chart(table).mark_point(color=BLUE, filled=True, size=50, opacity=1).encode(x, y),
    ]
    title = alt.Title("Calibration", subtitle="bins of equal count, with 95% intervals")
    return alt.LayerChart(layer=layers, title=title, width=320, height=320)
