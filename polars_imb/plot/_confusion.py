"""The confusion matrix."""

from __future__ import annotations

from typing import Any

import altair as alt
import polars as pl

from polars_imb._namespace.docs import documented
from polars_imb._queries.groups import NO_GROUPS
from polars_imb._queries.metrics.confusion import confusion as confusion_table
from polars_imb._queries.metrics.outcomes import Outcomes
from polars_imb._queries.tables import collected
from polars_imb._utils.columns import Frame
from polars_imb.plot._style import as_text, check_classes


@documented
def confusion(
    frame: Frame, target: str, prediction: str, *, positive: Any = None, weight: str | None = None
) -> alt.LayerChart:
    """
    Draw the confusion matrix. Colour shows the share of the actual class, so a rare class is not washed out.

    Examples
    --------
    >>> chart = scored.imb.with_threshold("score", 0.5).imb.plot.confusion("fraud", "imb_prediction")
    """
    outcomes = Outcomes(frame.collect_schema(), target, prediction, positive, weight)
    cells = collected(confusion_table(frame, outcomes, NO_GROUPS))
    size = cells["actual"].n_unique()
    check_classes(target, size)
    count = pl.col("count")
    share = (count / count.sum().over("actual")).fill_nan(0)
    data = cells.select(as_text(pl.col("actual")), as_text(pl.col("predicted")), count, share=share)
    order = data["actual"].unique(maintain_order=True).to_list()
    base = alt.Chart(data).encode(
        alt.X("predicted:N", title=f"predicted ({prediction})", scale=alt.Scale(domain=order)),
        alt.Y("actual:N", title=f"actual ({target})", scale=alt.Scale(domain=order)),
    )
    shade = alt.Color("share:Q", title="share of actual", scale=alt.Scale(scheme="blues", domain=[0, 1]))
    ink = alt.when(alt.datum.share > 0.55).then(alt.value("white")).otherwise(alt.value("black"))
    numbers = base.mark_text().encode(alt.Text("count:Q", format=",.1~f"), color=ink)
    step = alt.Step(max(44, 240 // size))
    return alt.LayerChart(layer=[base.mark_rect().encode(shade.legend(format="%")), numbers], width=step, height=step)
