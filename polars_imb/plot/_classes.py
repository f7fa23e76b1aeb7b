"""The class counts."""

from __future__ import annotations

import altair as alt
import polars as pl

from polars_imb._namespace.docs import documented
from polars_imb._queries.counts import class_counts
from polars_imb._queries.tables import collected
from polars_imb._utils.columns import Frame
from polars_imb.plot._style import BLUE, MOST_CLASSES, as_text


@documented
def classes(frame: Frame, target: str) -> alt.LayerChart:
    """
    Draw a bar for each class, labelled with its count and share. Of more than 50, the 25 at each end are drawn.

    Examples
    --------
    >>> chart = payments.imb.plot.classes("fraud")
    """
    counts = collected(class_counts(frame, target))
    title = f"Rows by {target}"
    if counts.height > MOST_CLASSES:
        title += f" (the largest and smallest of {counts.height:,})"
        counts = pl.concat([counts.head(MOST_CLASSES // 2), counts.tail(MOST_CLASSES // 2)])
    captions = [f"{count:,} ({100 * share:.3g}%)" for count, share in counts.select("count", "proportion").rows()]
    data = counts.select("count", label=as_text(pl.col("class")), caption=pl.Series(captions, dtype=pl.String))
    base = alt.Chart(data).encode(alt.X("count:Q", title="rows"), alt.Y("label:N", sort=None, title=None))
    layers = base.mark_bar(color=BLUE), base.mark_text(align="left", dx=4).encode(text="caption:N")
    return alt.LayerChart(layer=layers, title=title, width=420, height=alt.Step(26))
