"""Times the tools that fit models."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import polars as pl
from lightgbm import LGBMClassifier

from polars_imb import imb


class TimedBooster(LGBMClassifier):
    seconds: ClassVar[list[float]] = []

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Any:
        started = time.perf_counter()
        super().fit(X, y, sample_weight=sample_weight, **params)
        self.seconds.append(time.perf_counter() - started)
        return self

    def predict_proba(self, X: Any, *args: Any, **params: Any) -> Any:
        """LightGBM's `predict` comes here too."""
        started = time.perf_counter()
        probabilities = super().predict_proba(X, *args, **params)
        self.seconds.append(time.perf_counter() - started)
        return probabilities


def share_of_compare(folder: Path) -> Iterator[str]:
    flights, started = pl.read_parquet(folder / "flights.parquet"), time.perf_counter()
    table = imb(flights).compare("late", TimedBooster(verbose=-1), seed=0)
    seconds = time.perf_counter() - started
    with pl.Config(tbl_formatting="MARKDOWN", tbl_hide_column_data_types=True, tbl_hide_dataframe_shape=True):
        yield str(table.select("method", "balanced_accuracy", "average_precision", "seconds", "recommended"))
    yield f"\n{seconds:.0f} s, of which {sum(TimedBooster.seconds) / seconds:.0%} in the estimator (target 70%)"
