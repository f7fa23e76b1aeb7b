"""The counts and metrics at every threshold."""

from __future__ import annotations

from functools import partial

import numpy as np
import polars as pl

from polars_imb._queries.groups import Groups, runs
from polars_imb._queries.rates import CURVE_METRICS, Rates
from polars_imb._queries.scored import Scored, ScoredRows
from polars_imb._queries.tables import then
from polars_imb._queries.thresholds.search import costs_at
from polars_imb._utils import tuning
from polars_imb._utils.arrays import Floats, spans
from polars_imb._utils.columns import Frame
from polars_imb._utils.threads import in_parallel

_COUNTS = ("tp", "fp", "fn", "tn")
_RATES = (*CURVE_METRICS, "flag_rate")


def threshold_curve(frame: Frame, scored: Scored, groups: Groups) -> Frame:
    figures = {"threshold": pl.Float64(), **dict.fromkeys(_COUNTS, scored.amounts.count_dtype)}
    schema = groups.schema(figures | dict.fromkeys([*_RATES, *["cost"] * (scored.costs is not None)], pl.Float64()))
    return then(frame.select(**groups.columns, **scored.inputs), partial(curve_of, scored, groups), schema)


def curve_of(scored: Scored, groups: Groups, table: pl.DataFrame) -> pl.DataFrame:
    """The curve for a table of a `Scored`'s inputs, or of their sums."""
    table, sizes = groups.sort(table)
    rows = scored.read(table)
    curves = [counts_by_score(rows[run]) for run in runs(sizes)]
    lines = np.array([len(thresholds) for thresholds, _ in curves])
    thresholds, rates = curves[0]
    if len(curves) > 1:
        thresholds, each = np.concatenate([own for own, _ in curves]), [part for _, part in curves]
        flagged = np.concatenate([part.tp for part in each]), np.concatenate([part.fp for part in each])
        totals = (
            np.repeat([part.positives for part in each], lines),
            np.repeat([part.negatives for part in each], lines),
        )
        rates = Rates(*flagged, *totals)

    counted = np.int64 if scored.amounts.weight is None else np.float64
    figures = {name: np.empty(len(thresholds), counted) for name in _COUNTS}
    figures |= {name: np.empty(len(thresholds)) for name in _RATES}

    def fill(span: slice) -> None:
        totals = (total[span] if np.ndim(total) else total for total in (rates.positives, rates.negatives))
        for name, values in Rates(rates.tp[span], rates.fp[span], *totals).named(*figures).items():
            figures[name][span] = values

    in_parallel(fill, spans(len(thresholds), tuning.CURVE_ROWS), "scoring")
    if scored.costs is not None:
        costs = [costs_at(scored, rows[run], *curve) for run, curve in zip(runs(sizes), curves, strict=True)]
        figures["cost"] = np.concatenate(costs)
    defined = np.all(rates.positives * rates.negatives > 0)
    columns = [pl.Series(name, values, nan_to_null=not defined) for name, values in figures.items()]
    return groups.result(table, sizes, lines, [pl.Series("threshold", thresholds), *columns])


def counts_by_score(rows: ScoredRows) -> tuple[Floats, Rates]:
    """The distinct scores, highest first, with the rows that reach each."""
    positives, negatives = rows.sides()
    # The two sides are sorted, and so are merged by placing one among the other.
    places = negatives.scores.searchsorted(positives.scores) + np.arange(len(positives.scores))
    is_positive, scores = np.zeros(len(rows.scores), bool), np.empty(len(rows.scores))
    is_positive[places] = True
    scores[places], scores[~is_positive] = positives.scores, negatives.scores
    scores, hits, taken = scores[::-1], np.cumsum(is_positive[::-1]), np.arange(1, len(scores) + 1)
    last = np.append(scores[1:] != scores[:-1], True)
    if not last.all():
        scores, hits, taken = scores[last], hits[last], taken[last]
    taken -= hits
    return scores, Rates(positives.top(hits), negatives.top(taken), positives.total, negatives.total)
