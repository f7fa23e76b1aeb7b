"""Times the methods for numeric targets and for several labels to a row."""

from __future__ import annotations

import contextlib
import io
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import polars as pl
import smogn
from denseweight import DenseWeight
from iterstrat.ml_stratifiers import MultilabelStratifiedShuffleSplit

from benchmarks.timing import Result, best_time
from polars_imb import imb


@contextlib.contextmanager
def _as_smogn_expects() -> Iterator[None]:
    """The package uses two things that NumPy has since dropped."""

    def quantile(*args: Any, interpolation: str = "linear", new: Any = np.quantile, **options: Any) -> Any:
        return new(*args, **{"method": interpolation, **options})

    def scalar(kind: type) -> Any:
        return lambda value: kind(np.asarray(value).item())

    with (
        mock.patch.object(np, "quantile", quantile),
        mock.patch.multiple(sys.modules["smogn.over_sampling"], int=scalar(int), float=scalar(float), create=True),
        warnings.catch_warnings(action="ignore"),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        yield


def run() -> Iterator[Result]:
    small, large = _skewed(1000), _skewed(10**6)
    with _as_smogn_expects():
        baseline = best_time(lambda: smogn.smoter(small.to_pandas(), "y", under_samp=False))[0]
    yield Result(
        "smogn", "1,000 × 10, against `smogn`", baseline, best_time(partial(imb(small).smogn, "y"))[0], 100, ""
    )

    classes = large.with_columns(y=imb(pl.col("y")).relevance() >= 0.8)
    (baseline, expected), (ours, found) = (
        best_time(partial(imb(classes).smote, "y")),
        best_time(partial(imb(large).smogn, "y")),
    )
    assert found.height == expected.height
    yield Result("smogn", "1M × 10, against our `smote`", baseline, ours, 1 / 3, "same counts")

    y = pl.Series(np.random.default_rng(0).lognormal(size=10**7))
    seconds = {rows: best_time(partial(imb(y[:rows]).weights, scheme="density"))[0] for rows in (10**5, 10**6, 10**7)}
    baseline = best_time(lambda: DenseWeight().fit(y[: 10**5].to_numpy()))[0]
    yield Result("density weights", "100k, against `denseweight`", baseline, seconds[10**5], 1, "")
    yield Result("density weights", "10M, against ten times 1M", 10 * seconds[10**6], seconds[10**7], 0.5, "")

    has = np.random.default_rng(0).random((100_000, 100)) < 0.5 / np.arange(1, 101)
    frame = pl.DataFrame({"x": np.arange(len(has)), "y": [np.flatnonzero(row).tolist() for row in has]})
    splitter = MultilabelStratifiedShuffleSplit(1, test_size=0.2, random_state=0)
    baseline, ours = best_time(lambda: next(splitter.split(has, has)))[0], best_time(partial(imb(frame).split, "y"))[0]
    yield Result("split", "100k × 100 labels, against `iterative-stratification`", baseline, ours, 1, "")


def _skewed(rows: int) -> pl.DataFrame:
    x = np.random.default_rng(0).normal(size=(rows, 11))
    return pl.DataFrame(x[:, :10], orient="row").with_columns(y=np.exp(0.7 * x[:, 0] + 0.5 * x[:, 10]))
