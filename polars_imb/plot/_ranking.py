"""How well scores rank the rows: precision against recall, the ROC curve and the gains curve."""

from __future__ import annotations

from typing import Any

import altair as alt
import numpy as np
import polars as pl

from polars_imb._namespace.docs import documented
from polars_imb._queries.ranking import score_metrics
from polars_imb._queries.scored import Scored
from polars_imb._utils.columns import Columns, Frame
from polars_imb.plot._curve import curve_points, summed_rows
from polars_imb.plot._lines import UNIT, Line, draw, each_score

_RECALL = alt.Y("recall:Q", scale=UNIT)
_DIAGONAL = pl.DataFrame({"threshold": [None, None], "share": [0.0, 1.0], "recall": [0.0, 1.0]})


@documented
def precision_recall(
    frame: Frame, target: str, score: Columns, *, positive: Any = None, weight: str | None = None
) -> alt.LayerChart:
    """
    Draw precision against recall, above a line at the share of positive rows, which guessing would reach.

    Parameters
    ----------
    score
        One or more columns of scores, each for a line.

    Examples
    --------
    >>> chart = scored.imb.plot.precision_recall("fraud", "score")
    """
    lines = {}
    for name, scored in each_score(frame, target, score, weight, positive).items():
        table = summed_rows(frame, scored)
        rows, points = scored.read(table), curve_points(table, scored).select("threshold", "recall", "precision")
        area = score_metrics([(rows.scores, rows.positive)], rows.weights).average_precision
        lines[name] = Line(
            pl.concat([points.head(1).with_columns(recall=0.0), points]), f"average precision {area:.3g}"
        )
    prevalence = float(np.average(rows.positive, weights=rows.weights))
    guessing = Line(pl.DataFrame({"recall": [0.0, 1.0], "precision": prevalence}), f"guessing gives {prevalence:.3g}")
    x, y = alt.X("recall:Q", scale=UNIT), alt.Y("precision:Q", scale=UNIT)
    return draw("Precision and recall", lines, x, y, guessing, interpolate="step-before")


@documented
def roc(
    frame: Frame, target: str, score: Columns, *, positive: Any = None, weight: str | None = None
) -> alt.LayerChart:
    """
    Draw recall against the false-positive rate, with the area under it and KS.

    Parameters
    ----------
    score
        One or more columns of scores, each for a line.

    Examples
    --------
    >>> chart = scored.imb.plot.roc("fraud", ["score", "amount"])
    """
    lines = {}
    for name, scored in each_score(frame, target, score, weight, positive).items():
        rows = scored.rows_of(frame)  # the area needs every score
        found = score_metrics([(rows.scores, rows.positive)], rows.weights)
        points = _recall_against(frame, scored, 1 - pl.col("specificity"))
        lines[name] = Line(points, f"AUC {found.roc_auc:.3g}, KS {found.ks:.3g}")
    x = alt.X("share:Q", title="false-positive rate", scale=UNIT)
    return draw("ROC curve", lines, x, _RECALL, Line(_DIAGONAL, "guessing"))


@documented
def gains(
    frame: Frame, target: str, score: Columns, *, positive: Any = None, weight: str | None = None
) -> alt.LayerChart:
    """
    Draw the share of the positive rows that is found, against the share of all rows that is flagged.

    Parameters
    ----------
    score
        One or more columns of scores, each for a line.

    Examples
    --------
    >>> chart = scored.imb.plot.gains("fraud", "score")
    """
    lines = {}
    for name, scored in each_score(frame, target, score, weight, positive).items():
        points = _recall_against(frame, scored, pl.col("flag_rate"))
        lines[name] = Line(points, f"the top tenth holds {np.interp(0.1, points['share'], points['recall']):.0%}")
    x = alt.X("share:Q", title="share of rows flagged", scale=UNIT).axis(format="%")
    return draw("Gains", lines, x, _RECALL.axis(format="%"), Line(_DIAGONAL, "guessing"))


def _recall_against(frame: Frame, scored: Scored, share: pl.Expr) -> pl.DataFrame:
    """From flagging nothing to flagging every row."""
    points = curve_points(summed_rows(frame, scored), scored).select("threshold", share=share, recall="recall")
    return pl.concat([_DIAGONAL.head(1), points, _DIAGONAL.tail(1)], how="vertical_relaxed")
