"""Times the best F1 threshold against scikit-learn's `precision_recall_curve` and an argmax."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import polars as pl
from sklearn.metrics import precision_recall_curve

from benchmarks.timing import Result, best_time
from polars_imb import imb

ROWS, GROUPS = 10**7, 1000


def run() -> Iterator[Result]:
    rng = np.random.default_rng(0)
    y = (rng.random(ROWS) < 0.01).astype(np.int64)
    score, group = 1 / (1 + np.exp(3 - 2.5 * y - rng.normal(size=ROWS))), rng.integers(GROUPS, size=ROWS)
    frame = pl.DataFrame({"y": y, "score": score, "group": group})

    baseline_seconds, expected = best_time(lambda: best_f1_threshold(y, score))
    our_seconds, found = best_time(lambda: imb(frame).best_threshold("y", "score"))
    np.testing.assert_equal(found, expected)
    yield Result("best_threshold", "10M scores", baseline_seconds, our_seconds, 4, "same threshold")

    def loop() -> list[float]:
        return [
            best_f1_threshold(part["y"].to_numpy(), part["score"].to_numpy()) for part in frame.partition_by("group")
        ]

    best = imb(pl.col("score")).best_threshold("y")
    baseline_seconds, each = best_time(loop)
    our_seconds, table = best_time(lambda: frame.group_by("group", maintain_order=True).agg(best))
    np.testing.assert_array_equal(table["score"], each)
    yield Result("best_threshold", "10M scores in 1,000 groups", baseline_seconds, our_seconds, 2, "same thresholds")


def best_f1_threshold(y: np.ndarray, score: np.ndarray) -> float:
    precision, recall, thresholds = precision_recall_curve(y, score)
    f1 = (2 * precision * recall / np.maximum(precision + recall, 1e-300))[:-1]
    return float(thresholds[f1 >= f1.max() - 1e-15][-1])
