"""A numeric target's histogram, with its relevance and its rare ranges."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import altair as alt
import numpy as np
import polars as pl

from polars_imb._engine.targets.numeric import Ranges
from polars_imb._namespace.docs import documented
from polars_imb._queries.relevance import Points, Relevance
from polars_imb._queries.tables import collected
from polars_imb._utils.arrays import Floats
from polars_imb._utils.columns import Frame, col, number_dtype
from polars_imb._utils.labels import target_numbers
from polars_imb._utils.validation import check_float, check_int
from polars_imb.plot._style import BLUE, VERMILION

_CURVE_POINTS = 200
_LONG_TAIL = 40  # a range of this many typical values


@documented
def relevance(
    frame: Frame, target: str, relevance: Points | None = None, *, threshold: float = 0.8, bins: int = 60
) -> alt.LayerChart:
    """
    Draw the target's histogram under its relevance, and shade the rare ranges that `smogn` would raise.

    The counts are on a square-root scale, so that the rare values show. A long tail gets a logarithmic axis.

    Parameters
    ----------
    target
        A numeric column.
    threshold
        As for `smogn`.
    bins
        The bars of the histogram.

    Examples
    --------
    >>> chart = claims.imb.plot.relevance("paid")
    """
    number_dtype(frame.collect_schema(), target)
    curve, values = Relevance(relevance), target_numbers(target, collected(frame.select(col(target))).to_series())
    ranges = Ranges(partial(curve.of_values, target), check_float("threshold", threshold, 0, 1))
    ((cuts, first_is_rare),) = ranges.cuts(target, values, [np.arange(len(values))])
    (steps, scale), shares = _axis(values), np.linspace(0, 1, _CURVE_POINTS)
    counts, edges = np.histogram(values, steps(np.linspace(0, 1, check_int("bins", bins) + 1)))
    # The curve rises where the rows are, so it is drawn at their quantiles as well as at even steps.
    across = pl.Series("value", np.union1d(steps(shares), np.quantile(values, shares)))
    heights = curve.of_values(target, values, None, across.to_numpy())
    ends = np.concatenate([edges[:1], cuts, edges[-1:]])
    rare = slice(1 - first_is_rare, None, 2)
    rare_rows = int(np.bincount(cuts.searchsorted(values, "right"))[rare].sum())

    x = alt.X("value:Q", title=target, scale=scale, axis=_ticks(steps, scale))
    shades = alt.Chart(pl.DataFrame({"value": ends[:-1][rare], "end": ends[1:][rare]}))
    bars = alt.Chart(pl.DataFrame({"value": edges[:-1], "end": edges[1:], "rows": counts}).filter(counts > 0))
    line = alt.Chart(pl.DataFrame({"value": across, "relevance": heights}))
    rows = alt.Y("rows:Q", scale=alt.Scale(type="sqrt")).axis(titleColor=BLUE, tickCount=5)
    right = alt.Y("relevance:Q", scale=alt.Scale(domain=[0, 1.02], nice=False))
    layers = [
        shades.mark_rect(color=VERMILION, opacity=0.1).encode(x, alt.X2("end:Q")),
        bars.mark_rect(color=BLUE).encode(x, alt.X2("end:Q"), rows, y2=alt.datum(0)),
        line.mark_line(color=VERMILION).encode(x, right.axis(orient="right", titleColor=VERMILION, grid=False)),
    ]
    subtitle = f"shaded: {rare_rows:,} of {len(values):,} rows, with a relevance of {threshold:g} or more"
    title, resolve = (
        alt.Title(f"Relevance of {target}", subtitle=subtitle),
        alt.Resolve(scale=alt.ScaleResolveMap(y="independent")),
    )
    return alt.LayerChart(layer=layers, title=title, width=480, height=260, resolve=resolve)


def _axis(values: Floats) -> tuple[Callable[[Floats], Floats], alt.Scale]:
    """The values at some shares of the way along the axis, and its scale."""
    ends, unit = [float(values.min()), float(values.max())], float(np.median(np.abs(values[values != 0])))
    if np.ptp(ends) < _LONG_TAIL * unit:
        return lambda shares: np.asarray(np.interp(shares, [0, 1], ends)), alt.Scale(domain=ends, nice=False)
    logs = np.sign(ends) * np.log1p(np.abs(ends) / unit)

    def at(shares: Floats) -> Floats:
        on_axis = np.interp(shares, [0, 1], logs)
        return np.select([shares == 0, shares == 1], ends, np.sign(on_axis) * unit * np.expm1(np.abs(on_axis)))

    return at, alt.Scale(type="symlog", constant=unit, domain=ends, nice=False)


def _ticks(at: Callable[[Floats], Floats], scale: alt.Scale) -> alt.Axis:
    """Round numbers at about even distances, as Vega's own crowd together on a logarithmic axis."""
    if scale.to_dict().get("type") != "symlog":
        return alt.Axis()
    return alt.Axis(values=sorted({float(f"{value:.1g}") for value in at(np.linspace(0, 1, 9))}), format=",.12~g")
