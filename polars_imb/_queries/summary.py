"""One line of metrics for a frame, or for each of its groups."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polars_imb._queries.costs import CostTable
from polars_imb._queries.decisions import probability_columns
from polars_imb._queries.groups import Groups
from polars_imb._queries.guards import Column, guarded, no_missing, refuse
from polars_imb._queries.labels import Labels
from polars_imb._queries.outcomes import COUNT, Outcomes
from polars_imb._queries.ranking import ScoreMetrics, score_metrics
from polars_imb._queries.rates import Rates, correlation, fraction
from polars_imb._queries.thresholds import Scored
from polars_imb._utils.columns import Schema
from polars_imb._utils.errors import ImbalanceError

_SCORE_METRICS = pl.Struct(dict.fromkeys(ScoreMetrics._fields, pl.Float64))


def decision_metrics(outcomes: Outcomes, positive: Any, costs: CostTable | None) -> pl.LazyFrame:
    """Precision, recall and F1 are the positive class's; among more than two with none named, the classes' mean."""
    classes, rates = outcomes.actual.at(pl.col("class")), Rates.of_columns()
    table = outcomes.per_class(outcomes.cells)
    many = (classes.expr.n_unique() > 2) & (positive is None)
    if positive is None and not (classes.dtype.is_numeric() or classes.dtype == pl.Boolean):
        table = table.with_columns(counted=guarded(pl.lit(True), [refuse(~many, classes.needs_positive, classes.some)]))
    else:
        positive, guards = classes.positive(positive, unless=many)
        table = table.with_columns(counted=guarded(many | classes.equal(positive), guards))

    empty = partial(ImbalanceError, f"column {classes.name!r} has no rows to score")
    support, predicted = rates.tp + rates.fn, rates.tp + rates.fp
    # A mean over the classes needs every class of the target, and at least two.
    table = table.with_columns(many=many, needed=classes.expr.filter(support > 0).n_unique().clip(2))
    occurring = (support > 0).sum()
    complete = occurring >= pl.col("needed").first()
    covered = complete | ~pl.col("many").first()
    total, recalls = support.sum(), rates.recall.drop_nulls()
    covariance = rates.tp.sum() * total - (support * predicted).sum()
    variances = (support * (total - support)).sum() * (predicted * (predicted.sum() - predicted)).sum()
    summary = outcomes.groups.aggregate(
        table,
        accuracy=guarded(fraction(rates.tp.sum(), total), [refuse(pl.len() == 0, empty)]),
        balanced_accuracy=pl.when(complete).then(recalls.mean()),
        precision=rates.precision.filter("counted").mean().fill_null(0.0),
        recall=pl.when(covered).then(rates.recall.filter("counted").mean()),
        f1=pl.when(covered).then(rates.f1.filter("counted").mean()),
        gmean=pl.when(complete).then(recalls.log().mean().exp()),
        mcc=pl.when(occurring > 1).then(correlation(covariance, variances)),
    )
    if costs is None:
        return summary
    cells = outcomes.labelled_cells()
    if costs.labels and outcomes.actual.dtype != pl.Boolean:
        cells = cells.filter(outcomes.seen.include(costs.labels))
    cost = (COUNT * costs.of_rows(outcomes.actual, outcomes.predicted)).sum()
    return outcomes.groups.join(summary, outcomes.groups.aggregate(cells, cost=cost))


def metrics_of_scores(
    frame: pl.LazyFrame,
    schema: Schema,
    labels: Labels,
    score: str | Mapping[Any, str],
    weight: Column | None,
    positive: Any,
    groups: Groups,
) -> pl.LazyFrame:
    """Average precision, ROC AUC and Brier score, of one column or of a column for each class."""
    if isinstance(score, Mapping):
        columns, guards = _for_each_class(labels, probability_columns(schema, score), positive)
    else:
        scored = Scored.of(labels, Column.named(schema, score), weight, positive)
        columns, guards = {scored.positive: scored.score}, scored.guards
    inputs = [column.floats for column in columns.values()]
    inputs += [labels.equal(label).fill_null(False) for label in columns]
    inputs += [] if weight is None else [weight.floats]
    found = pl.map_groups(inputs, partial(_over_classes, len(columns)), _SCORE_METRICS, returns_scalar=True)
    table = groups.aggregate_input(frame, found=found, sound=pl.all_horizontal(guards)).filter("sound")
    return table.select(*groups.keys, pl.col("found").struct.unnest().fill_nan(None))


def _over_classes(count: int, inputs: Sequence[pl.Series]) -> pl.Series:
    """The inputs are `count` columns of scores, whether each row is of their classes, and any weights."""
    weights = inputs[-1].to_numpy() if len(inputs) > 2 * count else None
    pairs = zip(inputs[:count], inputs[count : 2 * count], strict=True)
    precision, auc, brier = np.sum([score_metrics(own.to_numpy(), rows.to_numpy(), weights) for own, rows in pairs], 0)
    return pl.Series([ScoreMetrics(precision / count, auc / count, brier)._asdict()], dtype=_SCORE_METRICS)


def _for_each_class(
    labels: Labels, columns: dict[Any, Column], positive: Any
) -> tuple[dict[Any, Column], list[pl.Expr]]:
    """The columns that count, and the guards on all of them."""

    def error(label: Any) -> Exception:
        return ImbalanceError(f"`score` has no column for class {label!r} of {labels.name!r}")

    stray = labels.expr.filter(~pl.any_horizontal(labels.equal(label) for label in columns)).first()
    guards = [no_missing(column.name, column.missing.sum(), "a score") for column in columns.values()]
    guards.append(refuse(stray.is_not_null(), error, stray))
    if len(columns) == 2:
        positive, default_guards = labels.positive(positive)
        guards += default_guards
    if positive is not None and positive not in columns:
        raise error(positive)
    return (columns if positive is None else {positive: columns[positive]}), guards
