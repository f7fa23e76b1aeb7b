"""
Times samplers on columns that float32 cannot hold well, with the compiled search and without it.

The baseline is the choice among the other backends. The compiled search may take at most twice as long.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from unittest import mock

import numpy as np
import polars as pl

from benchmarks.timing import Result, best_time
from polars_imb._neighbors import backends
from polars_imb._utils import tuning

ROWS = 100_000
HOUR_MILLISECONDS, NOW_MILLISECONDS = 3_600_000, 1_790_000_000_000


def _times(rng: np.random.Generator, zeros: float) -> np.ndarray:
    return np.where(rng.random(ROWS) < zeros, 0, NOW_MILLISECONDS + rng.integers(HOUR_MILLISECONDS, size=ROWS))


def _with_code(rng: np.random.Generator, share: float) -> np.ndarray:
    return np.where(rng.random(ROWS) < share, -999_999_999, rng.lognormal(3, 1, ROWS).round(2))


COLUMNS: dict[str, Callable[[np.random.Generator], np.ndarray]] = {
    "timestamps": partial(_times, zeros=0),
    "timestamps, 0 in 60% of rows": partial(_times, zeros=0.6),
    "timestamps, 0 in 97% of rows": partial(_times, zeros=0.97),
    "timestamps, 0 in 1% of rows": partial(_times, zeros=0.01),
    "a missing-value code in 10% of rows": partial(_with_code, share=0.1),
    "a missing-value code in 60% of rows": partial(_with_code, share=0.6),
    "a lone outlier of 1e12": lambda rng: np.append(rng.normal(size=ROWS - 1), 1e12),
    "a lone outlier of 1e7": lambda rng: np.append(rng.normal(size=ROWS - 1), 1e7),
}


def run() -> Iterator[Result]:
    for name, make in COLUMNS.items():
        rng = np.random.default_rng(0)
        small = {"a": rng.integers(3, size=ROWS), "b": rng.integers(5, size=ROWS)}
        frame = pl.DataFrame({"x": make(rng), **small, "y": rng.random(ROWS) < 0.1})
        for method in ("tomek_links", "edited_nn"):
            call = partial(getattr(frame.imb, method), "y")
            with mock.patch.object(tuning, "LOAD_KERNELS_NANOSECONDS", 0):
                ours, found = best_time(call)
            others = [backend for backend in backends.BACKENDS if backend is not backends.CompiledSearch]
            with mock.patch.object(backends, "BACKENDS", others):
                baseline, expected = best_time(call)
            assert found.equals(expected)
            yield Result(method, name, baseline, ours, 0.5, "same rows")
