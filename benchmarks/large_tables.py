"""`TunedClassifier` around LightGBM on large real tables: what it costs, and what sampling weights do to it."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import polars as pl
from flaml import AutoML
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.metrics import average_precision_score

from benchmarks.timing import best_time, duration
from polars_imb import imb
from polars_imb.model import ResampledClassifier, TunedClassifier

# The target of each, and how its test rows are set apart.
TABLES: dict[str, tuple[str, dict[str, str]]] = {
    "creditcard": ("Class", {"time": "Time"}),
    "diabetes_readmission": ("readmitted_30", {"groups": "patient_nbr"}),
    "flights": ("late", {"time": "date"}),
    "bank": ("subscribed", {}),
}


class Timed:
    """Adds up the seconds that an estimator's own methods take."""

    seconds: ClassVar[list[float]] = []
    depth: ClassVar[int] = 0

    def _timed(self, method: str, *args: Any, **params: Any) -> Any:
        started, Timed.depth = time.perf_counter(), Timed.depth + 1
        result = getattr(super(), method)(*args, **params)
        Timed.depth -= 1
        if not Timed.depth:  # as `predict` may call `predict_proba`
            Timed.seconds.append(time.perf_counter() - started)
        return result

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        return self._timed("fit", X, y, sample_weight=sample_weight)

    def predict(self, X: Any) -> Any:
        return self._timed("predict", X)

    def predict_proba(self, X: Any, **params: Any) -> Any:
        return self._timed("predict_proba", X, **params)


class TimedLightGBM(Timed, LGBMClassifier):
    pass


ESTIMATORS = {"LightGBM": TimedLightGBM(verbose=-1)}


@dataclass
class Table:
    name: str
    target: str
    options: dict[str, str]
    train: pl.DataFrame
    test: pl.DataFrame

    def plain(self, estimator: Any) -> Any:
        """One fit to the columns that `TunedClassifier` is given."""
        return ResampledClassifier(estimator, []).fit(self.train.drop(self.options.values()), self.target)


def tables(folder: Path, only: str) -> Iterator[Table]:
    for name, (target, options) in TABLES.items():
        if only in name:
            halves = imb(pl.read_parquet(folder / f"{name}.parquet")).split(target, seed=0, **options)
            yield Table(name, target, options, *halves)


def flaml(x: Any, y: Any, seconds: float, n_jobs: int = -1) -> AutoML:
    """With its defaults, but told to seek average precision."""
    peer = AutoML(task="classification", metric="ap", time_budget=seconds, n_jobs=n_jobs, seed=0, verbose=0)
    peer.fit(x, y)
    return peer


def cost(folder: Path, only: str) -> Iterator[str]:
    yield "| table | estimator | call | plain fits (target 20, goal 10) | in the estimator (target 80%) |"
    yield "|---|---|---|--:|--:|"
    for table in tables(folder, only):
        whole = pl.concat([table.train, table.test])
        table.train = whole
        for name, estimator in ESTIMATORS.items():
            plain = best_time(partial(table.plain, estimator))[0]
            calls = {"TunedClassifier": partial(TunedClassifier(estimator, random_state=0).fit, whole, table.target)}
            if table.options:
                tuned = TunedClassifier(estimator, random_state=0, **table.options)
                calls[f"the same with `{next(iter(table.options))}`"] = partial(tuned.fit, whole, table.target)
            calls["compare, likewise"] = partial(imb(whole).compare, table.target, estimator, seed=0, **table.options)
            for call, work in calls.items():
                Timed.seconds.clear()
                seconds = _once(work)[0]
                yield f"| {table.name} | {name} | {call} | {seconds / plain:.1f} | {sum(Timed.seconds) / seconds:.0%} |"


def prediction(folder: Path, only: str) -> Iterator[str]:
    """Against the bare estimator, on rows that are encoded already."""
    yield "| table | rows | bare | blend=False | extra (target 2 ms, or 20%) | a blend |\n|---|--:|--:|--:|--:|--:|"
    for table in tables(folder, only):
        booster = LGBMClassifier(verbose=-1)
        single = TunedClassifier(booster, [], blend=False, random_state=0, **table.options)
        single.fit(table.train, table.target)
        blend = clone(single).set_params(methods=None, blend=True).fit(table.train, table.target)
        members = sum(map(len, blend.scorer_.folds))
        for rows in (1, 1_000_000):
            new = table.test.sample(rows, with_replacement=True, seed=0)
            bare = best_time(partial(single.estimator_.predict_proba, single.encode(new)))[0]
            ours = best_time(partial(single.predict_proba, new))[0]
            extra = duration(ours - bare) if rows == 1 else f"{ours / bare - 1:.0%}"
            blended = f"{duration(best_time(partial(blend.predict_proba, new))[0])} for {members} members"
            yield f"| {table.name} | {rows:,} | {duration(bare)} | {duration(ours)} | {extra} | {blended} |"


def weights_after_under_sampling(folder: Path, only: str) -> Iterator[str]:
    """Average precision, as a mean over three draws of three common rows for each rare one."""
    yield "| table | estimator | fitted with the weights | without | `TunedClassifier` with them |"
    yield "|---|---|--:|--:|--:|"
    for table, (name, estimator) in itertools.product(tables(folder, only), ESTIMATORS.items()):
        found, train = [], imb(table.train.drop(table.options.values()))
        for seed in range(3):
            rows = train.random_under(table.target, ratio=3, weights=True, seed=seed)
            models = [
                ResampledClassifier(estimator, []).fit(rows, table.target, rows["imb_weight"]),
                ResampledClassifier(estimator, []).fit(rows, table.target),
                TunedClassifier(estimator, weight="imb_weight", random_state=seed).fit(rows, table.target),
            ]
            positive = table.test[table.target].to_numpy() == models[0].classes_[1]
            found.append([average_precision_score(positive, model.predict_proba(table.test)[:, 1]) for model in models])
        yield f"| {table.name} | {name} | " + " | ".join(f"{mean:.3f}" for mean in np.mean(found, axis=0)) + " |"


def _once(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result
