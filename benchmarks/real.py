"""Times five samplers on real tables against imbalanced-learn, which is given scaled, one-hot NumPy and all cores."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs
from sklearn.base import clone

from benchmarks.baselines import PAIRINGS
from benchmarks.data import REAL_TABLES, real_table
from benchmarks.samplers import resample
from benchmarks.timing import Result, best_time

CHAINS = ["smote", "adasyn", "tomek_links", "edited_nn", "smote + tomek_links"]
# Among 128 one-hot columns, the baseline compares all pairs of flights, for many minutes.
TOO_SLOW = {("flights", chain) for chain in CHAINS[2:]}


def run(folder: Path, only: str) -> Iterator[Result | str]:
    speedups = []
    for name in REAL_TABLES:
        frame = real_table(folder, name)
        x, y = _matrix(frame), frame["y"].rank("dense").to_numpy()
        for chain in [chain for chain in CHAINS if only in chain and (name, chain) not in TOO_SLOW]:
            ours, baseline = (
                best_time(partial(run_chain, chain, frame))[0],
                best_time(partial(_baseline, chain, x, y))[0],
            )
            speedups.append(baseline / ours)
            yield Result(chain, name, baseline, ours, 2, "")
    yield f"\nGeometric mean: {statistics.geometric_mean(speedups):.1f}× (target 15×)"


def run_chain(chain: str, frame: Any) -> Any:
    for method in chain.split(" + "):
        frame = resample(PAIRINGS[method], frame)
    return frame


def _baseline(chain: str, x: np.ndarray, y: np.ndarray) -> None:
    for place, method in enumerate(chain.split(" + ")):
        sampler = clone(PAIRINGS[method].baseline)
        x, y = (sampler.set_params(sampling_strategy="all") if place else sampler).fit_resample(x, y)


def _matrix(frame: pl.DataFrame) -> np.ndarray:
    features = frame.drop("y")
    numbers = features.select((~cs.string()).to_physical().cast(pl.Float64)).to_numpy()
    levels = [column.to_dummies().to_numpy() * np.sqrt(0.5) for column in features.select(cs.string())]
    return np.ascontiguousarray(np.hstack([(numbers - numbers.mean(axis=0)) / numbers.std(axis=0), *levels]))
