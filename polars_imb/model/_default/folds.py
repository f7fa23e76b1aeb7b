"""The rows of each fold as its methods take them. Those that fit the default estimator share one encoding."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from polars_imb._utils.arrays import Floats, Ints, sums
from polars_imb.model._balancing.resampled import ResampledClassifier
from polars_imb.model._balancing.weighted import WeightedClassifier
from polars_imb.model._default.boosting import BoostedTrees, under_sampled
from polars_imb.model._default.columns import Columns
from polars_imb.model._default.target_encoding import (
    TargetEncoding,
    fit_target_encoding,
    inner_folds,
    with_interactions,
)
from polars_imb.model._inputs.spec import InputSpec
from polars_imb.model._inputs.tables import is_frame, is_matrix
from polars_imb.model._inputs.task import Task


class FoldRows(NamedTuple):
    train: Task
    test: Any
    encoding: TargetEncoding | None = None  # The rows are in this encoding already.


def shares_encoding(model: Any, task: Task) -> bool:
    """Whether a method is the default estimator, alone, resampled or weighted, on rows that it can read."""
    inner = model.estimator if isinstance(model, ResampledClassifier | WeightedClassifier) else model
    return isinstance(inner, BoostedTrees) and not task.spec.as_it_is and (is_frame(task.x) or is_matrix(task.x))


class FoldEncoder:
    def __init__(self, task: Task, codes: Ints, groups: Ints | None, times: Any) -> None:
        self._task, self._codes, self._groups, self._times = task, codes, groups, times
        self._columns = with_interactions(Columns.of(task.x, task.spec.features), task.x, codes)
        self._values = self._columns.read(task.x)

    def __call__(self, models: dict[str, Any], train: Ints, test: Ints, seed: list[int]) -> dict[str, FoldRows]:
        """The encoding comes from all the training rows, before any sampler. The models stop by the held-out rows."""
        rng, keys, codes = np.random.default_rng(seed), self._values.keys, self._codes[train]
        groups = None if self._groups is None else self._groups[train]
        folds = inner_folds(len(train), groups, None if self._times is None else self._times[train], rng)
        weights = None if self._task.weights is None else self._task.weights[train]
        encoding, lines = fit_target_encoding(self._columns, (key[train] for key in keys), codes, weights, folds)
        held_out = self._encoded(test, encoding, encoding.looked_up(keys.take(test, axis=1)))

        @cache
        def rows(is_alone: bool) -> FoldRows:
            """The estimator alone gets only the rows that it would keep, which saves most of a large fold's memory."""
            kept = under_sampled(codes, rng) if is_alone else slice(None)
            task = self._encoded(train[kept], encoding, [line[kept] for line in lines])
            return FoldRows(replace(task, validation=held_out), held_out.x, encoding)

        return {name: rows(isinstance(model, BoostedTrees)) for name, model in models.items()}

    def _encoded(self, rows: Ints, encoding: TargetEncoding, of_keys: list[Floats]) -> Task:
        task, x = self._task.following(rows), encoding.as_frame([*self._values.numbers.take(rows, axis=1), *of_keys])
        spec = replace(InputSpec.of_array(x.width, encoding.names), form="polars")
        return replace(task, spec=spec, x=x, weights=_within_classes(task.weights, self._codes[rows]))


def _within_classes(weights: Floats | None, codes: Ints) -> Floats | None:
    """
    Weights with a mean of 1 in each class, or None if they are all 1.

    What a whole class weighs is left to the calibration. In the fit, heavy rows of the common class would only harm.
    """
    if weights is None:
        return None
    means = (sums(codes, weights) / sums(codes, None).clip(1))[codes]
    relative = np.divide(weights, means, out=np.zeros(len(weights)), where=means > 0)
    return None if np.allclose(relative, 1) else relative
