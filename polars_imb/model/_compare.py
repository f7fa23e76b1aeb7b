"""Cross-validates several methods on the same folds, and tabulates them against doing nothing."""

from __future__ import annotations

from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polars_imb._columns import Columns, Schema, col, group_keys, label_dtype, selected, unknown_label
from polars_imb._config import Settings
from polars_imb._errors import ImbalanceError, listing, plural
from polars_imb._namespace.scoring import Scoring
from polars_imb._namespace.weights import Weights
from polars_imb._options import seed_of, whole
from polars_imb._progress import steps, watched
from polars_imb._queries.costs import Costs, CostTable
from polars_imb._samplers.learners import seeded
from polars_imb.model._sampler import Methods, named_chains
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
        costs: Costs | None,
        positive: Any,
        seed: int | None,
    ) -> None:
        label_dtype(schema, target)
        self._target, self._groups, self._positive = target, group_keys(schema, groups, target), positive
        self._features = _features(schema, features, [target, *self._groups])
        self._cv, self._costs = whole("cv", cv, least=2), None if costs is None else CostTable(costs)
        rng = np.random.default_rng(seed_of(seed))
        self._estimator, self._seed = seeded(estimator, rng), int(rng.integers(2**31))
        if isinstance(methods, list | tuple):  # naming a baseline is harmless, as they are always there
            methods = [method for method in methods if not (isinstance(method, str) and method in _BASELINES)]
        chains = named_chains(_USUAL if methods is None else methods, taken=list(_BASELINES))
        self._methods = _BASELINES | {name: partial(Trial.resampled, chain=chain) for name, chain in chains.items()}
        self._metrics = ["balanced_accuracy", "average_precision", "brier", *["cost"] * (costs is not None)]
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
        tables = {
            name: pl.DataFrame(found[name], dict.fromkeys([*self._metrics, "seconds"], pl.Float64)) for name in found
        }
        for name, table in tables.items():
            row: dict[str, Any] = {"method": name, "error": errors.get(name)}
            if name not in errors:
                row |= table.mean().row(0, named=True)
                for metric in self._metrics:
                    paired = table[metric] - tables["none"][metric]
                    row |= {f"{metric}_diff": paired.mean(), f"{metric}_diff_std": paired.std()}
            yield row

    def _task(self, frame: pl.DataFrame) -> Task:
        Weights(frame).class_weights(self._target)  # refuses null and fractional labels, and a single class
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
        listed = {} if self._costs is None else self._costs.listed
        costs = None if self._costs is None else {(code(a), code(b)): cost for (a, b), cost in listed.items()}
        return Task(frame[self._features], codes, self._group_numbers(frame), classes, costs, positive)

    def _group_numbers(self, frame: pl.DataFrame) -> Any:
        if not self._groups:
            return None
        numbers = frame.select(pl.struct(map(col, self._groups)).rank("dense")).to_series().to_numpy()
        if numbers.max() < self._cv:
            found = plural(numbers.max(), "group")
            raise ImbalanceError(f"{listing(self._groups)} forms {found}, too few for cv={self._cv} folds")
        return numbers


def _features(schema: Schema, features: Columns | None, reserved: list[str]) -> list[str]:
    chosen = dict.fromkeys(schema, False) if features is None else selected(schema, features)
    if leaks := [name for name in reserved if chosen.get(name)]:
        raise ImbalanceError(f"column {leaks[0]!r} is the target or a group key, so it cannot be a feature")
    names = [name for name, named in chosen.items() if name not in reserved and (named or not name.startswith("imb_"))]
    if not names:
        raise ImbalanceError(f"no feature column is left beside {listing(reserved)}")
    return names


def _scores(task: Task, truth: Any, outcome: Outcome, folds: int) -> dict[str, Any]:
    """One fold's metrics. Its cost is scaled up to all the folds, so that the mean is the total."""
    frame, score = pl.DataFrame({"y": truth, "predicted": outcome.predicted}), None
    if outcome.scores is not None:
        score = {code: str(code) for code in range(len(task.classes))}
        frame = frame.hstack(pl.DataFrame(outcome.scores, list(score.values()), orient="row"))
    # A small class may be missing from a fold. Rows of no weight keep every class known.
    every = np.arange(len(task.classes))
    ballast = frame[every * 0].with_columns(y=every, predicted=every, weight=0.0)
    frame = pl.concat([frame.with_columns(weight=1.0), ballast], how="vertical_relaxed")
    found = Scoring(frame).metrics(
        "y", "predicted", score=score, costs=task.costs, positive=task.positive, weight="weight"
    )
    row = found.row(0, named=True)
    return {
        "balanced_accuracy": row["balanced_accuracy"],
        "average_precision": row.get("average_precision"),
        "brier": row["brier"] if outcome.probabilities else None,
        "cost": row.get("cost", 0) * folds,
        "seconds": outcome.seconds,
    }
