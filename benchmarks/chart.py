"""Draws the cases."""

from __future__ import annotations

import altair as alt
import polars as pl

from benchmarks.timing import Result


def draw(results: list[Result]) -> alt.LayerChart:
    rows = [(f"{r.method}, {r.data}", r.speedup, r.target, f"{r.speedup:,.1f}×") for r in results]
    base = alt.Chart(pl.DataFrame(rows, ["case", "speedup", "target", "caption"], orient="row")).encode(
        alt.Y("case:N", sort=None, title=None).axis(labelLimit=300),
        alt.X("speedup:Q", title="times as fast as the baseline (a tick marks the target)").scale(
            type="log", nice=False
        ),
    )
    layers = [
        base.mark_bar(color="#56B4E9").encode(x2=alt.datum(1)),
        base.mark_tick(color="black", thickness=2).encode(x="target:Q"),
        base.mark_text(align="left", dx=6).encode(text="caption:N"),
    ]
    return alt.LayerChart(layer=layers, width=480, height=alt.Step(20))
