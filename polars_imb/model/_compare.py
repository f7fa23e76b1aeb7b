"""Cross-validates several methods on the same folds, and tabulates them against doing nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from polars_imb._core.lineage import Lineage, refuse_resampled, shows_new_rows
from polars_imb._features.column_roles import ORIGIN
from polars_imb._features.selection import candidate_features, no_features
from polars_imb._queries.costs import Costs, CostTable
from polars_imb._queries.labels import Labels
from polars_imb._queries.ranking import score_metrics
from polars_imb._queries.weights import Weighting, WeightScheme
from polars_imb._utils.columns import (
    Columns,
    Schema,
    col,
    group_keys,
    is_identifier,
    label_dtype,
    selected,
    unknown_label,
)
from polars_imb._utils.config import Settings
from polars_imb._utils.errors import ImbalanceError, listing, plural
from polars_imb._utils.estimators import seeded
from polars_imb._utils.progress import steps, watched
from polars_imb._utils.validation import check_int, resolve_seed
from polars_imb.model._sampler import Methods, named_chains, with_defaults
from polars_imb.model._trial import Outcome, Task, Trial

_BASELINES: dict[str, Callable[[Trial], Outcome]] = {
    "none": lambda trial: trial.plain,
    "class_weights": Trial.weighted,
    "threshold": Trial.thresholded,
}
_USUAL = ("random_under", "random_over", "smote", "borderline_smote", "adasyn", "tomek_links", "edited_nn")


class Comparison:
    """Checks the arguments when made, and the data when run."""

    def __init__(
        self,
        schema: Schema,
        target: str,
        estimator: Any,
        methods: Methods | None,
        cv: int,
        groups: Columns | None,
        features: Columns | None,
        categorical: Columns | None,
        costs: Costs | None,
        positive: Any,
        seed: int | None,
        lineage: Lineage,
    ) -> None:
        label_dtype(schema, target)
        self._target, self._groups, self._positive = target, group_keys(schema, groups, target), positive
        self._features, self._lineage = _features(schema, features, [target, *self._groups]), lineage
        # The samplers measure what the estimator is given, identifiers included if they were named.
        measured = [cs.all(), *(name for name in self._features if is_identifier(name))]
        codes = cs.by_name(list(selected(schema, categorical)), require_all=False)
        self._cv, self._costs = check_int("cv", cv, least=2), None if costs is None else CostTable(costs)
        rng = np.random.default_rng(resolve_seed(seed))
        self._estimator, self._seed = seeded(estimator, rng), int(rng.integers(2**31))
        if isinstance(methods, list | tuple):  # naming a baseline is harmless, as they are always there
            methods = [method for method in methods if not (isinstance(method, str) and method in _BASELINES)]
        chains = named_chains(_USUAL if methods is None else methods, taken=list(_BASELINES))
        chains = {name: with_defaults(chain, features=measured, categorical=codes) for name, chain in chains.items()}
        self._methods = _BASELINES | {name: partial(Trial.resampled, chain=chain) for name, chain in chains.items()}
        self._metrics = ["balanced_accuracy", "average_precision", "brier"]
        if costs is not None:
            self._metrics.append("cost")
        figures = [
            *self._metrics,
            "seconds",
            *(f"{name}_{part}" for name in self._metrics for part in ("diff", "diff_std")),
        ]
        self.schema = pl.Schema({"method": pl.String(), **dict.fromkeys(figures, pl.Float64()), "error": pl.String()})

    def run(self, frame: pl.DataFrame) -> pl.DataFrame:
        rows = watched("compare", self._rows(self._task(frame)), progress=Settings().refreshed().progress)
        return pl.DataFrame(list(rows), self.schema)

    def _rows(self, task: Task) -> Generator[dict[str, Any]]:
        found: dict[str, list[dict[str, Any]]] = {name: [] for name in self._methods}
        errors: dict[str, str] = {}
        folds = task.folds(self._cv, self._seed)
        for train, test in steps(folds, "folds"):
            trial = Trial(task[train], task.x[test], self._estimator, self._seed)
            for name in [name for name in self._methods if name not in errors]:
                try:
                    outcome = self._methods[name](trial)
                except Exception as error:
                    if name == "none":  # then the estimator cannot take the data, and there is nothing to compare
                        raise
                    errors[name] = f"{type(error).__name__}: {error}"
                else:
                    found[name].append(_scores(task, task.codes[test], outcome, len(folds)))
        tables = {name: _by_fold(found[name], self._metrics) for name in found if name not in errors}
        for name in self._methods:
            row: dict[str, Any] = {"method": name, "error": errors.get(name)}
            if name not in errors:
                table = tables[name]
                row |= table.mean().row(0, named=True)
                for metric in self._metrics:
                    paired = table[metric] - tables["none"][metric]
                    row |= {f"{metric}_diff": paired.mean(), f"{metric}_diff_std": paired.std()}
            yield row

    def _task(self, frame: pl.DataFrame) -> Task:
        refuse_resampled("compare", self._lineage.has_new_rows or (ORIGIN in frame and shows_new_rows(frame[ORIGIN])))
        Weighting(WeightScheme(), Labels.named(frame.schema, self._target)).by_label(
            frame
        )  # refuses null and fractional labels, and a single class
        classes, codes, counts = np.unique(frame[self._target].to_numpy(), return_inverse=True, return_counts=True)
        labels = classes.tolist()
        if counts.max() < self._cv or (len(labels) == 2 and counts.min() < 2):
            raise ImbalanceError(
                f"class {labels[counts.argmin()]!r} of {self._target!r} has {plural(counts.min(), 'row')}, "
                f"too few for cv={self._cv} folds"
            )

        def code(label: Any) -> int:
            if label not in labels:
                raise unknown_label(self._target, label, labels)
            return int(labels.index(label))

        positive = None if self._positive is None else code(self._positive)
        if len(labels) > 2 and positive is not None:
            raise ImbalanceError(f"`positive` applies to two classes, and {self._target!r} has {len(labels)}")
        if len(labels) == 2 and positive is None:
            positive = 1 if labels == [0, 1] else int(counts.argmin())
        listed = {} if self._costs is None else self._costs._fixed
        costs = None if self._costs is None else {(code(a), code(b)): cost for (a, b), cost in listed.items()}
        kept = [name for name, named in self._features.items() if named or not _counts_rows(frame[name])]
        return Task(frame[kept or list(self._features)], codes, self._group_numbers(frame), classes, costs, positive)

    def _group_numbers(self, frame: pl.DataFrame) -> Any:
        if not self._groups:
            return None
        keys = frame.select(col(name).alias(str(place)) for place, name in enumerate(self._groups)).fill_nan(None)
        own_group = pl.when(pl.any_horizontal(pl.all().is_null())).then(pl.int_range(pl.len())).alias("row")
        numbers = keys.select(pl.struct(pl.all(), own_group).rank("dense")).to_series().to_numpy()
        if numbers.max() < self._cv:
            found = plural(numbers.max(), "group")
            raise ImbalanceError(f"{listing(self._groups)} forms {found}, too few for cv={self._cv} folds")
        return numbers


def _features(schema: Schema, features: Columns | None, reserved: list[str]) -> dict[str, bool]:
    chosen = candidate_features(schema, features, reserved)
    if not chosen:
        raise no_features(reserved, [name for name in schema if is_identifier(name) and name not in reserved])
    return chosen


def _counts_rows(column: pl.Series) -> bool:
    """Whether a column numbers the rows in steps of one, in whatever order they now are."""
    if not column.dtype.is_integer() or column.has_nulls():
        return False
    return bool(column.max() - column.min() == len(column) - 1 == column.n_unique() - 1)  # type: ignore[operator]


def _scores(task: Task, truth: Any, outcome: Outcome, folds: int) -> dict[str, Any]:
    """One fold's metrics, some of them for each class. Its cost is scaled up, so that the mean is the total."""
    classes = range(len(task.classes))
    scored = list(classes) if task.positive is None else [task.positive]
    precisions, brier = [np.nan] * len(scored), None
    recalls = [np.mean(outcome.predicted[truth == code] == code) if code in truth else None for code in classes]
    if outcome.scores is not None:
        precisions = [score_metrics([(outcome.scores[:, code], truth == code)]).average_precision for code in scored]
        if outcome.probabilities:
            brier = np.square(outcome.scores[:, scored] - (truth[:, None] == scored)).sum(axis=1).mean()
    costs, pairs = CostTable(task.costs or {}), Counter(zip(truth.tolist(), outcome.predicted.tolist(), strict=True))
    return {
        "balanced_accuracy": recalls if len(np.unique(truth)) > 1 else [None] * len(recalls),
        "average_precision": precisions,
        "brier": [brier],
        "cost": [sum(costs.fixed(*pair) * count for pair, count in pairs.items()) * folds],
        "seconds": [outcome.seconds],
    }


def _by_fold(folds: list[dict[str, Any]], metrics: list[str]) -> pl.DataFrame:
    """
    A line of metrics for each fold, as means over the classes.

    A class that a fold lacks counts as in the other folds, and a fold of one class has no figure that needs two.
    """
    columns = {}
    for metric in [*metrics, "seconds"]:
        values = pl.DataFrame(np.array([fold[metric] for fold in folds], float), orient="row").fill_nan(None)
        mean = pl.mean_horizontal(pl.all().fill_null(pl.all().mean()))
        columns[metric] = values.select(pl.when(pl.any_horizontal(pl.all().is_not_null())).then(mean)).to_series()
    return pl.DataFrame(columns)
