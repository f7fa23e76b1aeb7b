"""One page for a reviewer."""

from __future__ import annotations

from typing import Any, Unpack

import altair as alt
import polars as pl

from polars_imb._namespace.docs import documented
from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.groups import NO_GROUPS
from polars_imb._queries.metrics.intervals import Intervals
from polars_imb._queries.metrics.score_columns import ScoreColumns
from polars_imb._queries.metrics.summary import Summary
from polars_imb._queries.tables import collected
from polars_imb._queries.thresholds.search import ThresholdOptions
from polars_imb._utils.columns import Columns, Frame, col, dtype_of, selected
from polars_imb.plot._calibration import calibration
from polars_imb.plot._decisions import decisions
from polars_imb.plot._net_benefit import net_benefit
from polars_imb.plot._ranking import gains, precision_recall, roc
from polars_imb.plot._scores import scores
from polars_imb.plot._style import GREY
from polars_imb.plot._thresholds import thresholds

_NAMES = {
    "average_precision": "average precision",
    "roc_auc": "ROC AUC",
    "ks": "KS",
    "gini": "Gini",
    "brier": "Brier score",
    "log_loss": "log loss",
}


@documented
def summary(
    frame: Frame,
    target: str,
    score: str,
    *,
    prediction: str | None = None,
    title: str | None = None,
    groups: Columns | None = None,
    seed: int | None = None,
    **options: Unpack[ThresholdOptions],
) -> alt.VConcatChart:
    """
    Put one score's metrics, with 95% intervals, and its charts on one page, to `save` as HTML or PNG.

    Calibration and net benefit are left out unless the scores are probabilities.

    Parameters
    ----------
    prediction
        The column of the decisions that were made. The page then starts with what they catch, miss and, with `costs`,
        save. Without it, the page shows the best threshold for these very rows.
    title
        The heading of the page.
    options
        Those of `best_threshold`, such as `max_flag_rate`. `positive` and `weight` apply to the whole page.

    Examples
    --------
    >>> page = scored.imb.plot.summary("fraud", "score", metric="recall", max_flag_rate=0.4)
    """
    shared = dict[str, Any](positive=options.get("positive"), weight=options.get("weight"))
    frame = _read_once(frame, [target, score, prediction, options.get("weight")], groups, options.get("costs"))
    schema = frame.schema
    columns, intervals = ScoreColumns(schema, target, score, **shared), Intervals.of(schema, target, 0.95, groups, seed)
    figures = collected(Summary(target, NO_GROUPS, None, columns, intervals).of(frame)).row(0, named=True)
    drawn: list[Any] = [
        precision_recall,
        roc,
        gains,
        scores,
        *[calibration, net_benefit] * (figures["brier"] is not None),
    ]
    charts = [draw(frame, target, score, **shared).properties(width=300, height=240) for draw in drawn]
    if prediction is None:
        chosen = thresholds(frame, target, score, **options).properties(width=560, height=240)
        rows: list[list[Any]] = [[_table(figures), chosen], charts[:3], charts[3:]]
        note = "The threshold was chosen on these rows, so it will do less well on others. A model may use another."
    else:
        rows = [
            [decisions(frame, target, prediction, options)],
            [_table(figures), *charts[:2]],
            charts[2:5],
            charts[5:],
        ]
        note = f"The decisions are those in {prediction}. The charts below them show how well {score} ranks the rows."
    apart: dict[str, Any] = {"color": "independent", "strokeDash": "independent"}
    lines = [alt.hconcat(*row).resolve_scale(**apart) for row in rows if row]
    page: alt.VConcatChart = alt.vconcat(*lines, spacing=30).resolve_scale(**apart)
    page.title = alt.Title(
        title or f"{score} against {target}", subtitle=note, subtitleFontSize=13, fontSize=20, anchor="start", offset=16
    )
    return page


def _read_once(frame: Frame, names: list[str | None], groups: Columns | None, costs: Costs | None) -> pl.DataFrame:
    """Only the columns that the page needs."""
    schema = frame.collect_schema()
    for name in (name for name in names if name is not None):
        dtype_of(schema, name)
    table, keys = CostTable(costs or {}), selected(schema, groups)
    needed = [name for name in schema if name in (*names, *keys) or table.needs(schema, name)]
    return collected(frame.select(map(col, needed)))


def _table(figures: dict[str, Any]) -> alt.LayerChart:
    known = [name for name in _NAMES if figures[f"{name}_low"] is not None]
    cells = pl.DataFrame(
        {
            "name": [_NAMES[name] for name in known],
            "value": [f"{figures[name]:#.3g}" for name in known],
            "interval": [f"{figures[f'{name}_low']:#.3g} to {figures[f'{name}_high']:#.3g}" for name in known],
        }
    )
    row = alt.Chart(cells).encode(alt.Y("name:N", sort=None, axis=None))
    columns: list[Any] = [("name", 0, {}), ("value", 135, {"fontWeight": "bold"}), ("interval", 205, {"color": GREY})]
    layers = [
        row.mark_text(align="left", fontSize=14, x=x, **style).encode(text=f"{name}:N") for name, x, style in columns
    ]
    title = alt.Title("Figures", subtitle="with 95% intervals")
    return alt.LayerChart(layer=layers, title=title, width=350, height=240, view=alt.ViewBackground(stroke=None))
