"""The counts and metrics at every threshold."""

from __future__ import annotations

from functools import partial

import numpy as np
import polars as pl

from polars_imb._queries.groups import Groups, runs
from polars_imb._queries.rates import CURVE_METRICS, Rates
from polars_imb._queries.scored import Scored, ScoredRows
from polars_imb._queries.small_groups import RankedGroups, are_small, map_ranked
from polars_imb._queries.tables import AnyFrame, then
from polars_imb._queries.thresholds.search import costs_at, fixed_costs, varying_costs
from polars_imb._utils import pooled, tuning
from polars_imb._utils.arrays import Floats, Ints, ranges, spans, starts
from polars_imb._utils.columns import Frame
from polars_imb._utils.threads import in_parallel

_COUNTS = ("tp", "fp", "fn", "tn")
_RATES = (*CURVE_METRICS, "flag_rate")


def threshold_curve(frame: AnyFrame, scored: Scored, groups: Groups) -> Frame:
    figures = {"threshold": pl.Float64(), **dict.fromkeys(_COUNTS, scored.amounts.count_dtype)}
    schema = groups.schema(figures | dict.fromkeys([*_RATES, *["cost"] * (scored.costs is not None)], pl.Float64()))
    return then(scored.table(frame, groups), partial(curve_of, scored, groups), schema)


def curve_of(scored: Scored, groups: Groups, table: pl.DataFrame) -> pl.DataFrame:
    """The curve for a table of a `Scored`'s inputs, or of their sums."""
    table, sizes = groups.sort(table)
    rows = scored.read(table)
    lines, (thresholds, tp, fp, *costs) = (_of_small_groups if are_small(sizes) else _of_each)(scored, rows, sizes)
    last = lines.cumsum() - 1
    positives, negatives = (flagged[-1] if len(lines) == 1 else flagged[last].repeat(lines) for flagged in (tp, fp))

    counted = np.int64 if scored.amounts.weight is None else np.float64
    figures = {name: pooled.empty(thresholds.shape, counted) for name in _COUNTS}
    figures |= {name: pooled.empty(thresholds.shape) for name in _RATES}

    def fill(span: slice) -> None:
        totals = (total[span] if np.ndim(total) else total for total in (positives, negatives))
        for name, values in Rates(tp[span], fp[span], *totals).named(*figures).items():
            figures[name][span] = values

    in_parallel(fill, spans(len(thresholds), tuning.CURVE_ROWS), "scoring")
    if costs:
        (figures["cost"],) = costs
    defined = np.all(tp[last] * fp[last] > 0)
    columns = [pl.Series(name, values, nan_to_null=not defined) for name, values in figures.items()]
    return groups.result(table, sizes, lines, [pl.Series("threshold", thresholds), *columns])


def _of_each(scored: Scored, rows: ScoredRows, sizes: Ints) -> tuple[Ints, list[Floats]]:
    """The lines of each group's curve; and end to end their thresholds, true and false alerts, and any costs."""
    curves = []
    for run in runs(sizes):
        thresholds, rates = counts_by_score(rows[run])
        costs = [] if scored.costs is None else [costs_at(scored, rows[run], thresholds, rates)]
        curves.append([thresholds, rates.tp, rates.fp, *costs])
    columns = curves[0] if len(curves) == 1 else [np.concatenate(parts) for parts in zip(*curves, strict=True)]
    return np.array([len(curve[0]) for curve in curves]), columns


def _of_small_groups(scored: Scored, rows: ScoredRows, sizes: Ints) -> tuple[Ints, list[Floats]]:
    def curves(ranked: RankedGroups) -> tuple[Ints, list[Floats]]:
        rates = ranked.rates(rows.positive, rows.weights)
        costs = [] if scored.costs is None else [fixed_costs(scored, rates) + varying_costs(ranked, rows)]
        matrices = [ranked.scores, rates.tp, rates.fp, *costs]
        return ranked.ends_tie.sum(axis=1), [matrix[ranked.ends_tie] for matrix in matrices]

    found, lines = map_ranked(curves, rows.scores, sizes), np.zeros(len(sizes), np.int64)
    for groups, (own_lines, _) in found:
        lines[groups] = own_lines
    columns, firsts = pooled.empty((3 + (scored.costs is not None), int(lines.sum()))), starts(lines)
    for groups, (own_lines, own_columns) in found:
        places = ranges(firsts[groups], own_lines)
        for column, values in zip(columns, own_columns, strict=True):
            column[places] = values
    return lines, list(columns)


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
