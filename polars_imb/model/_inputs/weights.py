"""Rows that were resampled or weighted before a model got them, which must still show the real prevalence."""

from __future__ import annotations

from typing import Any

import numpy as np

from polars_imb._engine.lineage import Lineage, refuse_resampled, shows_new_rows
from polars_imb._features.column_roles import ORIGIN, WEIGHT
from polars_imb._queries.amounts import checked_weights, column_weights
from polars_imb._utils.arrays import Floats, Ints, sums
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._inputs.task import Task

_HEAVIER = 1.2  # Weights of single rows seldom raise a class's mean weight by this factor through chance.


def refuse_sampled(caller: str, task: Task, lineage: Lineage) -> None:
    traced = task.table is not None and ORIGIN in task.table and shows_new_rows(task.table[ORIGIN])
    refuse_resampled(caller, lineage.has_new_rows or traced)
    if lineage.has_lost_rows and task.weights is None:
        raise ImbalanceError(
            f"`{caller}` was given rows from which a sampler has dropped some, so it cannot know the real "
            "prevalence; give it all the rows, or use `random_under(weights=True)`"
        )


def row_weights(task: Task, named: str | None, codes: Ints) -> Floats | None:
    """The weights of the column that is `named`, or those that were given beside X, or else `imb_weight`."""
    if named is not None and task.weights is not None:
        raise ImbalanceError("weights were given both as a column and to `fit`; give them once")
    name = task.spec.weight if named is None else named
    if name is not None and task.table is not None:
        weights = column_weights(task.table, name)
    elif task.weights is not None:
        weights = checked_weights("sample_weight", task.weights)
    else:
        return None
    if np.count_nonzero(sums(codes, weights)) < 2:
        raise ImbalanceError("the row weights are zero in every class, or in all but one")
    if task.table is not None and WEIGHT in task.table and np.array_equal(weights, task.table[WEIGHT].to_numpy()):
        _refuse_class_weights(codes, weights, task.classes.tolist())
    return weights


def _refuse_class_weights(codes: Ints, weights: Floats, labels: list[Any]) -> None:
    """
    Refuse an `imb_weight` that raises a smaller class above the largest.

    Sampling weights do that too, where under-sampling has left the common class the smaller. But they take the classes
    further apart than their counts are, and no row stands for less than itself.
    """
    counts, totals = sums(codes, None), sums(codes, weights)
    largest = int(counts.argmax())
    raised = (counts < counts[largest]) & (totals / counts > _HEAVIER * totals[largest] / counts[largest])
    sampled = (weights.min() >= 1) & (totals * counts > totals[largest] * counts[largest])
    for code in np.flatnonzero(raised & ~sampled):
        raise ImbalanceError(
            f"`imb_weight` raises class {labels[code]!r} above the larger class {labels[largest]!r}, so it holds class "
            "weights, which would hide the real prevalence; drop that column, as the model tries class weights itself"
        )
