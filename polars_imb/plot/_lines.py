"""A line for each of one or more columns of scores."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import altair as alt
import polars as pl

from polars_imb._queries.scored import Scored
from polars_imb._utils.columns import Columns, Frame, selected
from polars_imb._utils.errors import ImbalanceError
from polars_imb.plot._style import GREY, PALETTE, colours

UNIT = alt.Scale(domain=[0, 1])


def each_score(frame: Frame, target: str, score: Columns, weight: str | None, positive: Any) -> dict[str, Scored]:
    schema = frame.collect_schema()
    names = list(selected(schema, score))
    if not 1 <= len(names) <= len(PALETTE):
        raise ImbalanceError(f"a chart takes 1 to {len(PALETTE)} columns of scores, got {len(names)}")
    return {name: Scored.named(schema, target, name, weight, positive) for name in names}


class Line(NamedTuple):
    """The points have a `threshold`. The `figure` sums the line up, in words."""

    points: pl.DataFrame
    figure: str = ""


def draw(title: str, lines: Mapping[str, Line], x: alt.X, y: alt.Y, baseline: Line, **mark: Any) -> alt.LayerChart:
    """The dashed `baseline` is what could be had without any scores. One line alone is described in the title."""
    captions = {name: f"{name}: {line.figure}" if line.figure else name for name, line in lines.items()}
    data = [
        line.points.with_columns(line=pl.lit(captions[name])).with_row_index("order") for name, line in lines.items()
    ]
    legend, notes = alt.Legend(orient="bottom", direction="vertical", labelLimit=400), [f"{baseline.figure} (dashed)"]
    colour = alt.Color("line:N", title=None, scale=colours(list(captions.values())), legend=legend)
    if len(lines) == 1:
        ((name, line),) = lines.items()
        title, notes, colour = f"{title} of {name}", [line.figure, *notes], colour.legend(None)
    layers = [
        alt.Chart(baseline.points).mark_line(color=GREY, strokeDash=[4, 4], strokeWidth=1, clip=True).encode(x, y),
        alt.Chart(pl.concat(data))
        .mark_line(**mark)
        .encode(x, y, colour, alt.Order("order:Q"), tooltip=["threshold:Q"]),
    ]
    subtitle = "; ".join(filter(None, notes))
    return alt.LayerChart(layer=layers, title=alt.Title(title, subtitle=subtitle), width=380, height=300)
