"""The result of `compare`."""

from __future__ import annotations

import altair as alt
import polars as pl

from polars_imb._namespace.docs import documented
from polars_imb._queries.rates import LOWER_IS_BETTER
from polars_imb._utils.columns import Frame
from polars_imb._utils.errors import ImbalanceError
from polars_imb.plot._style import BLUE, GREY, VERMILION


@documented
def comparison(frame: Frame) -> alt.HConcatChart:
    """
    Draw the table from `compare`: each method's difference from a tuned threshold alone, give or take its spread.

    The recommended method has a star and a shaded line.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> table = payments.imb.compare("fraud", LogisticRegression(), methods=[], features="amount", cv=3, seed=0)
    >>> chart = table.imb.plot.comparison()
    """
    table = frame.lazy().collect()
    metrics = [name for name in table.columns if f"{name}_diff" in table and table[f"{name}_diff"].count()]
    metrics = [name for name in metrics if name != "flag_rate"]  # of which neither more nor less is better
    if not metrics or "recommended" not in table:
        raise ImbalanceError("this chart draws the result of `compare`; call it on that table")
    method = pl.col("method")
    named = pl.when("recommended").then("★ " + method).when(pl.col("error").is_null()).then(method)
    table = table.with_columns(label=named.otherwise(method + " (could not run)"))
    panels = [_panel(table, name, labelled=name == metrics[0]) for name in metrics]
    subtitle = "mean ± standard deviation over the folds; the star marks the recommended method"
    return alt.HConcatChart(hconcat=panels, title=alt.Title("Difference from a tuned threshold", subtitle=subtitle))


def _panel(table: pl.DataFrame, metric: str, *, labelled: bool) -> alt.LayerChart:
    change, spread = pl.col(f"{metric}_diff"), pl.col(f"{metric}_diff_std").fill_null(0)
    gain = -change if metric in LOWER_IS_BETTER else change
    verdict = pl.when(gain.abs() <= spread).then(pl.lit("within the spread")).when(gain > 0).then(pl.lit("better"))
    data = table.select(
        method="label",
        change=change,
        low=change - spread,
        high=change + spread,
        verdict=verdict.otherwise(pl.lit("worse")),
    )
    verdicts = ["better", "within the spread", "worse"]
    y = alt.Y("method:N", title=None, scale=alt.Scale(domain=table["label"].to_list())).axis(labels=labelled, grid=True)
    base = alt.Chart(data.drop_nulls("change")).encode(
        y,
        alt.Color("verdict:N", title=None, scale=alt.Scale(domain=verdicts, range=[BLUE, GREY, VERMILION])),
    )
    reference = table.filter(method="threshold")[metric]
    title = metric.replace("_", " ") + "".join(f" (threshold: {value:.3g})" for value in reference)
    layers = [
        alt.Chart(data.filter(table["recommended"])).mark_rect(color=BLUE, opacity=0.12).encode(y),
        alt.Chart(pl.DataFrame({"zero": [0]})).mark_rule(color=GREY).encode(alt.X("zero:Q", title=title)),
        base.mark_rule(strokeWidth=2).encode(alt.X("low:Q", title=title), alt.X2("high:Q")),
        base.mark_point(filled=True, size=60, opacity=1).encode(alt.X("change:Q", title=title)),
    ]
    return alt.LayerChart(layer=layers, width=200, height=alt.Step(24))
