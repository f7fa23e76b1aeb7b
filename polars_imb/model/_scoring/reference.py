"""The histograms that `drift` compares rows with: those of a model's training rows, or of a frame."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import polars as pl

from polars_imb._features.column_roles import WEIGHT
from polars_imb._queries.amounts import column_weights
from polars_imb._queries.tables import collected
from polars_imb._utils.arrays import Floats, sums
from polars_imb._utils.columns import Frame, Schema, col, dtype_of, is_categorical
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._inputs.roles import Role
from polars_imb.model._inputs.spec import InputSpec
from polars_imb.model._inputs.tables import is_matrix
from polars_imb.model._scoring.histograms import (
    PREDICTION,
    PROBABILITY,
    Histogram,
    Histograms,
    column_histograms,
    probability_lines,
)
from polars_imb.model._selection.fitting import TunedModel
from polars_imb.model._selection.rows import Rows


def model_histograms(rows: Rows, model: TunedModel) -> tuple[Histograms, Histograms | None]:
    """
    Those by the rows' sampling weights alone, and those by all their weights if that differs.

    Weights such as amounts say what a row is worth, and not how many like it will come.
    """
    outcomes = rows.outcomes
    of_class = (sums(outcomes.codes, outcomes.mass) / sums(outcomes.codes, None).clip(1))[outcomes.codes]
    weighted = _of_model(rows, model, outcomes.mass)
    if rows.task.spec.weight == WEIGHT or np.allclose(outcomes.mass, of_class):
        return weighted, None
    sampling = np.ones(len(outcomes)) if rows.sampled is None else rows.sampled[outcomes.codes]
    return _of_model(rows, model, sampling), weighted


def _of_model(rows: Rows, model: TunedModel, weights: Floats) -> Histograms:
    """The probabilities and predictions are those of the held-out rows, which stand in for all."""
    task, outcomes, columns = rows.task, replace(rows.outcomes, weights=weights), []
    if task.table is not None:
        columns = [task.spec.comparable(task.table[name]) for name in task.spec.features]
    elif is_matrix(task.x):
        columns = [pl.Series(name, values) for name, values in zip(task.spec.features, task.x.T, strict=True)]
    held_out = outcomes[model.held_out].weighted_to(outcomes.shares)
    predicted = model.policy.decide(model.probabilities, held_out.row_costs)
    return column_histograms(columns, weights) | {
        PROBABILITY: [Histogram.of_numbers(line, held_out.mass) for line in probability_lines(model.probabilities)],
        PREDICTION: [Histogram.of_classes(predicted, held_out.mass, len(outcomes.classes))],
    }


def frame_histograms(
    reference: Frame, names: list[str], weight: str | None, given: Schema
) -> tuple[InputSpec, Histograms]:
    """Of some columns, to which those of the `given` schema must be comparable. The reference need have no weights."""
    schema = reference.collect_schema()
    for name in names:
        dtypes = dtype_of(schema, name), given[name]
        if pl.Null not in dtypes and is_categorical(dtypes[0]) != is_categorical(dtypes[1]):
            raise ImbalanceError(f"column {name!r} is of type {dtypes[1]}, and in the reference {dtypes[0]}; cast one")
    weighted = [weight] if weight is not None and weight in schema else []
    rows = collected(reference.select(map(col, dict.fromkeys([*names, *weighted]))))
    weights = column_weights(rows, weighted[0]) if weighted else np.ones(rows.height)
    if not weights.any():
        raise ImbalanceError("the reference has no rows to compare with, or no columns that these rows have too")
    roles = {name: Role("category" if is_categorical(schema[name]) else "number") for name in names}
    spec = InputSpec.fit(rows, rows[names], roles, as_it_is=False)
    return spec, column_histograms((spec.comparable(rows[name]) for name in names), weights)
