"""The decision curve."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import altair as alt
import numpy as np
import polars as pl

from polars_imb._namespace.docs import documented
from polars_imb._queries.groups import NO_GROUPS
from polars_imb._queries.metrics.net_benefit import checked_thresholds
from polars_imb._queries.metrics.net_benefit import net_benefit as net_benefit_table
from polars_imb._queries.tables import collected
from polars_imb._utils.columns import Columns, Frame
from polars_imb.plot._lines import Line, draw, each_score


@documented
def net_benefit(
    frame: Frame,
    target: str,
    score: Columns,
    *,
    thresholds: Iterable[float] | None = None,
    positive: Any = None,
    weight: str | None = None,
) -> alt.LayerChart:
    """
    Draw the net benefit at each threshold. Probabilities are worth using where they beat both 0 and flagging every row.

    Parameters
    ----------
    score
        One or more columns of probabilities, each for a line.
    thresholds
        As for `net_benefit`.

    Examples
    --------
    >>> chart = scored.imb.plot.net_benefit("fraud", "score")
    """
    lines, chosen = {}, checked_thresholds(thresholds)
    if thresholds is None:  # flagging every row may pay only below the first of those
        chosen = np.append([0, 0.001, 0.003], chosen)
    for name, scored in each_score(frame, target, score, weight, positive).items():
        table = collected(net_benefit_table(frame, scored, NO_GROUPS, chosen)).sort("threshold")
        lines[name] = Line(table.drop("flag_all"))
    top = max(line.points["net_benefit"].to_numpy().max() for line in lines.values())
    top = float(max(top, table["flag_all"].to_numpy().max(), 0)) or 1
    x = alt.X("threshold:Q", title="threshold probability", scale=alt.Scale(zero=False))
    y = alt.Y("net_benefit:Q", title="net benefit", scale=alt.Scale(domain=[-top / 5, 1.05 * top]))
    every_row = Line(table.select("threshold", net_benefit=pl.col("flag_all")), "flagging every row")
    return draw("Net benefit", lines, x, y, every_row, clip=True)
