"""What the decisions that were made catch, miss and save, in words and in two bars."""

from __future__ import annotations

from typing import Any

import altair as alt
import polars as pl

from polars_imb._queries.costs import CostTable
from polars_imb._queries.groups import NO_GROUPS
from polars_imb._queries.labels import Labels
from polars_imb._queries.metrics.outcomes import Outcomes
from polars_imb._queries.metrics.summary import Summary
from polars_imb._queries.tables import collected
from polars_imb._queries.thresholds.search import ThresholdOptions
from polars_imb._utils.columns import unused_name
from polars_imb.plot._style import BLUE, PALETTE, VERMILION

_COLOURS = {"caught": BLUE, "missed": VERMILION, "false alarms": PALETTE[4]}


def decisions(rows: pl.DataFrame, target: str, prediction: str, options: ThresholdOptions) -> alt.HConcatChart:
    positive, weight = Labels.named(rows.schema, target).positive(options.get("positive")), options.get("weight")
    costs = None if (given := options.get("costs")) is None else CostTable(given)

    def figures(frame: pl.DataFrame, flags: str) -> dict[str, Any]:
        outcomes = Outcomes(frame.schema, target, flags, options.get("positive"), weight, costs)
        return collected(Summary(target, NO_GROUPS, outcomes, None).of(frame)).row(0, named=True)

    found = figures(rows, prediction)
    count, cases, alerts = found["count"], found["positives"], found["flag_rate"] * found["count"]
    caught = (found["recall"] or 0) * cases
    budget = "" if (limit := options.get("max_flag_rate")) is None else f", for a budget of {100 * limit:.3g}%"
    lines = [
        f"Of {count:,.0f} rows, {cases:,.0f} are cases ({cases / count:.1%}): their {target} is {positive}.",
        f"The model raises {alerts:,.0f} alerts ({alerts / count:.1%} of the rows{budget}).",
        f"It catches {caught:,.0f} of the cases ({found['recall'] or 0:.0%}), and misses {cases - caught:,.0f}.",
        f"Of its alerts, {found['precision']:.0%} are right, and {alerts - caught:,.0f} are false alarms.",
    ]
    if costs is not None:
        never = unused_name("never", rows.columns)
        without = figures(rows.with_columns(pl.lit(False).alias(never)), never)["cost"]
        saved = without - found["cost"]
        lines.append(f"The cost is {found['cost']:,.0f}, against {without:,.0f} with no alerts.")
        share = f" ({abs(saved / without):.0%})" if without else ""
        lines.append(f"So the alerts {'save' if saved >= 0 else 'lose'} {abs(saved):,.0f}{share}.")
    legend_above_bars = alt.Resolve(scale={"color": "independent"})
    return alt.hconcat(_sentences(lines), _bars(caught, cases - caught, alerts - caught), resolve=legend_above_bars)


def _sentences(lines: list[str]) -> alt.Chart:
    chart = alt.Chart(pl.DataFrame({"line": lines}), title=alt.Title("What the decisions do", anchor="start"))
    text = chart.mark_text(align="left", fontSize=16, x=0).encode(alt.Y("line:N", sort=None, axis=None), text="line:N")
    sized: alt.Chart = text.properties(width=520, height=30 * len(lines), view=alt.ViewBackground(stroke=None))
    return sized


def _bars(caught: float, missed: float, false_alarms: float) -> alt.LayerChart:
    parts = [("cases", "caught", 0, caught), ("cases", "missed", caught, missed)]
    parts += [("alerts", "caught", 0, caught), ("alerts", "false alarms", caught, false_alarms)]
    cells = pl.DataFrame(parts, {"bar": str, "part": str, "start": float, "count": float}, orient="row")
    start, count = pl.col("start"), pl.col("count")
    cells = cells.with_columns(end=start + count, middle=start + count / 2, fits=count > (start + count).max() / 14)
    base = alt.Chart(cells).encode(alt.Y("bar:N", sort=None, title=None).axis(labelFontSize=14))
    scale = alt.Scale(domain=list(_COLOURS), range=list(_COLOURS.values()))
    colour = alt.Color("part:N", title=None, scale=scale).legend(orient="top", labelFontSize=14)
    bars = base.mark_bar().encode(alt.X("start:Q", title="rows"), alt.X2("end:Q"), colour)
    labels = base.transform_filter(alt.datum.fits).mark_text(color="white", fontSize=14, fontWeight="bold")
    numbers = labels.encode(alt.X("middle:Q"), alt.Text("count:Q", format=",.0f"))
    return alt.LayerChart(layer=[bars, numbers], width=440, height=100)
