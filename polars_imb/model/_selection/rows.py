"""The rows that methods are compared on: read by the options, and refused where they would mislead."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from polars_imb._engine.lineage import Lineage
from polars_imb._queries.amounts import null_costs
from polars_imb._queries.groups import cluster_numbers
from polars_imb._queries.labels import Labels
from polars_imb._queries.thresholds.search import ONE_SIDED
from polars_imb._utils.arrays import Floats, Ints, sums
from polars_imb._utils.columns import unknown_label
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._inputs.fit_params import refuse_starting_scores
from polars_imb.model._inputs.leaks import copy_groups
from polars_imb.model._inputs.max_rows import Sampling
from polars_imb.model._inputs.tables import as_labels, class_codes
from polars_imb.model._inputs.task import Task
from polars_imb.model._inputs.weights import refuse_sampled, row_weights
from polars_imb.model._selection.options import Options
from polars_imb.model._selection.outcomes import Outcomes, RowCosts, cost_values, fixed_costs, varying_costs

_OF_POSITIVE_CLASS = (*ONE_SIDED, "f1", "fbeta", "average_precision")
_MOST_POSITIVE_SHARE = 0.75  # Above this share of the rows, 1 or True is not the positive class by default.


@dataclass(frozen=True)
class Rows:
    task: Task
    outcomes: Outcomes
    sampled: Floats | None = None  # Under `max_rows`, a row of each class stands for this many.

    def __getitem__(self, positions: Ints) -> Rows:
        return Rows(self.task[positions], self.outcomes[positions], self.sampled)


def read_rows(
    caller: str, options: Options, task: Task, lineage: Lineage, sampling: Sampling | None, groups: Any = None
) -> Rows:
    """Weights and groups come from the columns that the options name, or else from beside X."""
    table, target = pl.DataFrame() if task.table is None else task.table, task.spec.target or "y"
    if options.groups and groups is not None:
        raise ImbalanceError("groups were given both as a column and to `fit`; give them once")
    refuse_sampled(caller, task, lineage)
    refuse_starting_scores(caller, task.params)
    codes = class_codes("y", task.y)[1]
    weights = row_weights(task, options.weight, codes)
    options.guaranteed.limits.check_unweighted(weights is not None)
    sampled = None if sampling is None else sampling.factors(task.classes.tolist())
    if sampled is not None:
        weights = sampled[codes] * (1 if weights is None else weights)
    positive = _positive_code(target, options.positive, as_labels(task.classes), sums(codes, weights))
    outcomes = Outcomes(codes, task.classes, positive, weights)

    if options.groups or groups is not None:
        keyed = table[options.groups] if groups is None else as_labels(groups).to_frame("groups")
        numbers = keyed.select(cluster_numbers(keyed.schema, keyed.columns))
        outcomes = replace(outcomes, groups=numbers.to_series().to_numpy())
    elif options.axis is None or options.splitter is not None:  # Copies would share their group and their `time`.
        outcomes = replace(outcomes, groups=copy_groups(task.x, codes), groups_are_copies=True)
    if options.axis is not None:
        times = options.axis.numbers(table[options.axis.name]) if options.splitter is None else np.arange(len(codes))
        outcomes = replace(outcomes, times=times)
    outcomes = _with_costs(outcomes, options, table, target)
    _check_objective(options, outcomes, target)
    return Rows(replace(task, weights=weights), outcomes, sampled)


def _positive_code(target: str, given: Any, classes: pl.Series, totals: Floats) -> int | None:
    """Where the labels have no default, it is the class of less weight. More than two classes have none."""
    labels, column = classes.to_list(), Labels(pl.first(), target, classes.dtype)
    if given is not None and given not in labels:
        raise unknown_label(target, given, labels)
    if len(labels) > 2:
        if given is not None:
            raise ImbalanceError(f"`positive` applies to two classes, and {target!r} has {len(labels)}")
        return None
    if given is None and not column.has_default(classes):
        return int(totals.argmin())
    return labels.index(column.positive(given))


def _with_costs(outcomes: Outcomes, options: Options, table: pl.DataFrame, target: str) -> Outcomes:
    costs, labels = options.objective.costs, outcomes.classes.tolist()
    if costs is None:
        return outcomes
    costs.check_classes(target, labels)
    varying, by_label = cost_values(table, varying_costs(options.costs, labels)), []
    for cell, values in varying.items():
        charged, others = values[outcomes.codes == cell[0]], values[outcomes.codes != cell[0]]
        if unusable := int(np.count_nonzero(~np.isfinite(charged))):
            raise null_costs(unusable)
        # A cost that other classes lack, or all have alike, would tell a decision the class.
        if not np.isfinite(others).all() or (np.ptp(others) == 0 and (charged != others[0]).any()):
            by_label.append(cell)
    return replace(outcomes, costs=RowCosts(fixed_costs(costs, labels), varying), label_dependent_costs=tuple(by_label))


def _check_objective(options: Options, outcomes: Outcomes, target: str) -> None:
    limits, metric, positive = options.guaranteed.limits, options.metric, outcomes.positive
    if positive is None:
        if limits.given:
            raise ImbalanceError(f"{limits} needs two classes, and {target!r} has {len(outcomes.classes)}")
        return
    if metric in ONE_SIDED and not limits.given:
        flagged, limit = ("every row", "max_flag_rate") if metric == "recall" else ("hardly any", "min_recall")
        raise ImbalanceError(
            f"metric={metric!r} alone is best where {flagged} is flagged; add a limit such as `{limit}`, "
            "or use a metric such as 'f1'"
        )
    matters, share = limits.given or metric in _OF_POSITIVE_CLASS, outcomes.shares[positive]
    if matters and options.positive is None and share > _MOST_POSITIVE_SHARE:
        raise ImbalanceError(
            f"class {outcomes.classes.tolist()[positive]!r} of {target!r} would be the positive one, but it is "
            f"{share:.0%} of the rows; name the class to flag with `positive=`"
        )
