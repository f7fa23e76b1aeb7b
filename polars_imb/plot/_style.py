"""What the charts have in common."""

from __future__ import annotations

import altair as alt
import polars as pl

from polars_imb._utils.errors import ImbalanceError

# Okabe and Ito's colours, then some of Paul Tol's: both sets stay distinct under colour blindness.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#882255", "#999933", "#332288"]
BLUE, VERMILION = PALETTE[:2]
GREY = "#666666"

# Beyond this many classes a chart cannot be read.
MOST_CLASSES = 50


def check_classes(target: str, count: int) -> None:
    if count > MOST_CLASSES:
        raise ImbalanceError(f"column {target!r} has {count:,} classes, and the chart takes {MOST_CLASSES} at most")


def colours(names: list[str]) -> alt.Scale:
    return alt.Scale(domain=names, range=PALETTE[: len(names)])


def as_text(label: pl.Expr) -> pl.Expr:
    return label.cast(pl.String).fill_null("(null)")
