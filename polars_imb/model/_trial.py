"""One training fold and its test rows, and each way of handling the imbalance in it."""

from __future__ import annotations

import time
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from sklearn import get_config
from sklearn.base import clone
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.utils.validation import has_fit_parameter

from polars_imb._queries.costs import Costs
from polars_imb._queries.decisions import decision, probability_columns
from polars_imb._queries.labels import Labels
from polars_imb._queries.thresholds import Objective
from polars_imb._queries.weights import Weighting, WeightScheme
from polars_imb._utils.arrays import Floats, Ints
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._adapter import adapted
from polars_imb.model._fit_params import final_step, weight_parameter
from polars_imb.model._resampled import ResampledClassifier
from polars_imb.model._sampler import Chain


@dataclass(frozen=True)
class Task:
    """Rows to learn from. `codes` counts within the sorted `classes`, and so do `costs` and `positive`."""

    x: pl.DataFrame
    codes: Ints
    groups: Ints | None
    classes: Any
    costs: Costs | None
    positive: int | None

    def __getitem__(self, rows: Ints) -> Task:
        return replace(
            self, x=self.x[rows], codes=self.codes[rows], groups=None if self.groups is None else self.groups[rows]
        )

    @property
    def y(self) -> Any:
        return self.classes[self.codes]

    def folds(self, count: int, seed: int) -> list[tuple[Ints, Ints]]:
        kind = StratifiedKFold if self.groups is None else StratifiedGroupKFold
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")  # it is simply absent from some folds
            folds = kind(count, shuffle=True, random_state=seed).split(self.codes, self.codes, self.groups)
            return [(train, test) for train, test in folds if len(test)]


@dataclass(frozen=True)
class Outcome:
    """Predicted codes, and a column of scores for each class if the estimator gives any."""

    predicted: Ints
    scores: Floats | None
    probabilities: bool
    seconds: float


class Trial:
    def __init__(self, train: Task, test: pl.DataFrame, estimator: Any, seed: int) -> None:
        self._train, self._test, self._estimator, self._seed = train, test, estimator, seed

    @cached_property
    def plain(self) -> Outcome:
        return self._run(clone(self._estimator))

    def resampled(self, chain: Chain) -> Outcome:
        return self._run(ResampledClassifier(self._estimator, chain, random_state=self._seed))

    def weighted(self) -> Outcome:
        model = clone(self._estimator)
        last = final_step(model)[1]
        train = self._train
        weights = Weighting(WeightScheme(costs=train.costs), Labels(pl.col("y"), "y", pl.Int64())).by_label(
            pl.DataFrame({"y": train.codes})
        )
        if has_fit_parameter(last, "sample_weight"):
            by_code = np.array([weights.get(code, 0) for code in range(len(train.classes))])
            if get_config()["enable_metadata_routing"]:
                last.set_fit_request(sample_weight=True)
            return self._run(model, **{weight_parameter(model): by_code[train.codes]})
        if "class_weight" not in last.get_params():
            raise ImbalanceError(f"{type(last).__name__} takes neither `sample_weight` nor `class_weight`")
        last.set_params(class_weight={train.classes[code]: weight for code, weight in weights.items()})
        return self._run(model)

    def thresholded(self) -> Outcome:
        """The plain model's scores, decided on differently."""
        plain, train, started = self.plain, self._train, time.perf_counter()
        if plain.scores is None or (train.positive is None and not plain.probabilities):
            raise ImbalanceError(f"{type(self._estimator).__name__} gives no probabilities to set a threshold on")
        if train.positive is None:
            predicted = self._decided(plain.scores)
        else:
            flagged = plain.scores[:, train.positive] >= self._tuned_threshold(train.positive)
            predicted = np.where(flagged, train.positive, 1 - train.positive)
        return replace(plain, predicted=predicted, seconds=plain.seconds + time.perf_counter() - started)

    def _decided(self, probabilities: Floats) -> Ints:
        """Least expected cost if there are costs, and otherwise greatest probability / prior."""
        frame, costs = pl.DataFrame(probabilities, orient="row"), self._train.costs
        counts = np.bincount(self._train.codes, minlength=frame.width).clip(1)
        priors = dict(enumerate(counts.tolist())) if costs is None else None
        columns = probability_columns(frame.schema, dict(enumerate(frame.columns)))
        return frame.select(decision(columns, priors, costs)).to_series().to_numpy()

    def _tuned_threshold(self, positive: int) -> float:
        """Tuned on out-of-fold scores from the training rows, since a model flatters the rows it has seen."""
        train = self._train
        score = np.empty(len(train.codes))
        for inner, held_out in train.folds(3, self._seed):
            scores = Trial(train[inner], train.x[held_out], self._estimator, self._seed).plain.scores
            assert scores is not None
            score[held_out] = scores[:, positive]
        rows = pl.LazyFrame({"y": train.codes, "score": score})
        objective = Objective("balanced_accuracy" if train.costs is None else "cost", costs=train.costs)
        scored = objective.named(rows.collect_schema(), "y", "score", None, positive)
        return objective.find(rows.select(**scored.inputs).collect(), scored)

    def _run(self, model: Any, **fit_params: Any) -> Outcome:
        train, started = self._train, time.perf_counter()
        if not isinstance(model, ResampledClassifier):
            model = adapted(model, train.x, train.y)
        model.fit(train.x, train.y, **fit_params)
        seconds = time.perf_counter() - started
        predicted, seen = np.searchsorted(train.classes, model.predict(self._test)), np.unique(train.codes)
        scores = np.zeros((len(predicted), len(train.classes)))
        if hasattr(model, "predict_proba"):
            scores[:, seen] = model.predict_proba(self._test)
            return Outcome(predicted, scores, True, seconds)
        if not hasattr(model, "decision_function"):
            return Outcome(predicted, None, False, seconds)
        margins = model.decision_function(self._test)
        scores[:, seen] = margins if margins.ndim == 2 else np.column_stack([-margins, margins])
        return Outcome(predicted, scores, False, seconds)
