"""Times the samplers against imbalanced-learn."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone

from benchmarks.baselines import PAIRINGS, Pairing
from benchmarks.data import Data, load
from benchmarks.timing import Result, best_time
from polars_imb import imb
from polars_imb._namespace.samplers import SAMPLERS

Case = tuple[str, Data, float]

CORE: list[Case] = [
    ("tomek_links", Data(500_000, 4), 20),
    ("tomek_links", Data(50_000, 10), 35),
    ("tomek_links", Data(50_000, 30), 35),
    ("edited_nn", Data(500_000, 4), 6),
    ("edited_nn", Data(50_000, 10), 25),
    ("edited_nn", Data(50_000, 30), 15),
    ("condensed_nn", Data(8000, 10), 250),
    ("one_sided_selection", Data(50_000, 10), 10),
    ("random_under", Data(10**6, 10), 15),
    ("random_over", Data(10**6, 10), 8),
    ("smote", Data(10**6, 10), 2),
    ("smote", Data(500_000, 30), 1.3),
    ("borderline_smote", Data(100_000, 10), 2.5),
    ("adasyn", Data(100_000, 10), 2.5),
]

_FIRST = list(dict.fromkeys(name for name, _, _ in CORE))
_TARGETS = {"edited_nn": 20, "all_knn": 20, "neighborhood_cleaning": 20, "near_miss": 2}
CATALOGUE: list[Case] = [
    (name, Data(50_000, 10), _TARGETS.get(pairing.method, 1))
    for name, pairing in PAIRINGS.items()
    if name not in _FIRST
]


def other_shapes() -> list[Case]:
    """The baseline's condensing takes many minutes on the larger of these, so it runs only on the smallest."""
    shapes = [
        Data(50_000, 10, "30% minority"),
        Data(20_000, 384, "embeddings"),
        Data(50_000, 10, "90% duplicates"),
        Data(1000, 10),
    ]
    small = [Data(2000, data.features, data.kind) for data in shapes[:3]]
    cases: list[Case] = [(name, data, 1) for data in shapes for name in _FIRST if name != "condensed_nn"]
    cases += [("condensed_nn", data, 1) for data in [*small, Data(1000, 10)]]
    # Where we come closest to the baseline, or behind it.
    cases += [(name, Data(5000, 384, "embeddings"), 1) for name in ("smote", "borderline_smote", "adasyn")]
    return cases + [(name, Data(1000, 10), 1) for name in ("rose", "cluster_centroids")]


def run(cases: list[Case], only: str) -> Iterator[Result]:
    for name, data, target in [case for case in cases if only in case[0]]:
        pairing, (x, y, frame) = PAIRINGS[name], load(data)
        baseline = clone(pairing.baseline)
        our_seconds, result = best_time(partial(resample, pairing, frame))
        try:
            baseline_seconds = best_time(partial(baseline.fit_resample, x, y))[0]
        except RuntimeError:  # its ADASYN, where no other class is near
            baseline_seconds = math.nan
        yield Result(name, str(data), baseline_seconds, our_seconds, target, _check(pairing, data, baseline, result))


def resample(pairing: Pairing, frame: pl.DataFrame, **extra: Any) -> pl.DataFrame:
    return getattr(imb(frame), pairing.method)("y", **pairing.options, **extra)


def _check(pairing: Pairing, data: Data, baseline: Any, result: pl.DataFrame) -> str:
    """Raise unless the outputs agree as far as they should, and say how far that is."""
    if pairing.same_rows and not data.has_ties:
        kept = resample(pairing, load(data)[2], scale=None, provenance=True)["imb_row"].to_numpy()
        np.testing.assert_array_equal(kept, np.sort(baseline.sample_indices_))
        return "same rows"
    if SAMPLERS[pairing.method] == "clean":
        return ""
    np.testing.assert_equal(imb(result).ratio("y"), 1)
    return "exact counts"
