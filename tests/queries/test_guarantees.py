"""Guaranteed precision and flag rates, and review bands: how often they fail, by exact rates of normal scores."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, norm

from polars_imb import ImbalanceError, distributed
from polars_imb._queries.rates import Rates
from polars_imb._queries.thresholds.binomial import proves_precision

RARE, APART, RUNS = 0.1, 2.5, 400
MOST_FAILURES = binom.ppf(0.99, RUNS, 0.1)


def samples(rows, runs=RUNS):
    rng = np.random.default_rng(0)
    y = rng.random(rows * runs) < RARE
    return pl.DataFrame({"y": y, "s": rng.normal(size=len(y)) + APART * y, "run": np.arange(len(y)) // rows})


def true_rates(thresholds):
    return Rates(RARE * norm.sf(thresholds, APART), (1 - RARE) * norm.sf(thresholds), RARE, 1 - RARE)


@pytest.mark.parametrize(
    "limits",
    [
        {"min_precision": 0.6},
        {"min_precision": 0.3},
        {"max_flag_rate": 0.05},
        {"min_precision": 0.55, "max_flag_rate": 0.17},
        {"min_precision": 0.3, "min_recall": 0.7, "max_fpr": 0.2, "max_flag_rate": 0.3},
    ],
    ids=str,
)
def test_every_limit_holds_together_as_often_as_promised(limits):
    def failures(**confidence):
        found = samples(1500).imb.best_threshold("y", "s", metric="recall", by="run", **limits, **confidence)
        assert found["threshold"].null_count() < RUNS / 20
        rates = true_rates(found["threshold"].drop_nulls().to_numpy())
        excess = [(getattr(rates, name[4:]) - limit) * (1 if "max" in name else -1) for name, limit in limits.items()]
        return np.count_nonzero(np.max(excess, axis=0) > 0)

    assert 0 < failures(confidence=0.9) <= MOST_FAILURES < failures()


def test_a_guaranteed_precision_keeps_most_of_the_recall():
    rows, options = samples(10_000, 20), {"metric": "recall", "min_precision": 0.8, "by": "run"}
    plain, sure = (
        rows.imb.best_threshold("y", "s", **options, confidence=level)["threshold"] for level in (None, 0.95)
    )
    assert true_rates(sure.to_numpy()).recall.mean() > 0.9 * true_rates(plain.to_numpy()).recall.mean()


@given(st.lists(st.sampled_from([1, 1, 1, 1, 0]), min_size=1, max_size=200), st.sampled_from([0.3, 0.6]))
def test_the_sequences_of_tests_are_as_described(labels, limit):
    hits, flagged, delta = np.cumsum(labels), np.arange(1, len(labels) + 1), 0.1
    starts = [next(rows for rows in range(1, 99) if limit**rows <= delta)]
    while 2 * starts[-1] <= hits[-1] / limit:
        starts.append(2 * starts[-1])
    level, expected = 0, []
    for found, rows in zip(hits, flagged, strict=True):
        level += delta / len(starts) * (rows in starts)
        expected.append(level > 0 and binom.sf(found - 1, rows, limit) <= level)
        level *= expected[-1]
    rates = Rates(hits[::-1] * 1.0, (flagged - hits)[::-1] * 1.0, hits[-1], len(labels) - hits[-1])
    assert proves_precision(rates, limit, delta)[::-1].tolist() == expected


def test_a_guaranteed_budget_is_an_order_statistic_of_all_scores():
    rows = samples(1000, 1).cast({"s": pl.Float32})
    threshold = rows.imb.best_threshold("y", "s", metric="recall", max_flag_rate=0.05, confidence=0.95)
    passed = next(k for k in range(1001) if binom.sf(k - 1, 1000, 0.95) <= 0.05)
    assert rows.imb.with_threshold("s", threshold)["imb_prediction"].sum() == 1000 - passed


def test_a_band_is_the_narrowest_that_meets_both_limits():
    rows = samples(2000, 1).with_columns(pl.col("s").round(1), w=pl.int_range(2000) % 3)
    low, high = rows.lazy().imb.best_band("y", "s", min_recall=0.95, min_precision=0.8, weight="w")
    curve = rows.imb.threshold_curve("y", "s", weight="w")
    assert low == curve.filter(pl.col("recall") >= 0.95)["threshold"].max()
    assert curve.filter(threshold=high)["recall"].item() == curve.filter(pl.col("precision") >= 0.8)["recall"].max()
    scores = pl.DataFrame({"s": [low - 0.01, low, high - 0.01, high, None, np.nan], "high": high})
    for end in (high, pl.col("high")):
        bands = scores.imb.with_band("s", low, end)["imb_band"]
        assert bands.to_list() == ["clear", "review", "review", "flag", None, None]


def test_both_ends_of_a_guaranteed_band_hold_together():
    bands = (
        samples(1500).imb.best_band("y", "s", min_recall=0.9, min_precision=0.7, confidence=0.9, by="run").drop_nulls()
    )
    broken = (true_rates(bands["low"]).recall < 0.9) | (true_rates(bands["high"]).precision < 0.7)
    assert bands.height > 0.95 * RUNS
    assert 0 < broken.sum() <= MOST_FAILURES


def test_a_group_whose_limits_cross_has_no_band():
    bands = samples(500, 2).imb.best_band("y", "s", min_recall=0.2, min_precision=0.2, by="run")
    assert bands.rows() == [(0, None, None), (1, None, None)]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda imb: imb.best_threshold("y", "s", min_precision=0.95, confidence=0.95), "at least 59 positive rows"),
        (lambda imb: imb.best_threshold("y", "s", min_precision=0.91, confidence=0.95), "too few rows for a guarantee"),
        (lambda imb: imb.best_threshold("y", "s", max_flag_rate=0.001, confidence=0.95), "at least 2,995 rows"),
        (lambda imb: imb.best_threshold("y", "s", min_precision=1, confidence=0.95), "no number of rows"),
        (lambda imb: imb.best_band("y", "s", min_recall=0.2, min_precision=0.2), "the limits cross"),
        (
            lambda imb: imb.best_band("y", "s", min_recall=0.9, min_precision=0.5, confidence=0.9, weight="run"),
            "weights",
        ),
        (lambda imb: imb.with_band("s", 2, 1), "the limits cross"),
        (lambda imb: imb.with_band("s", 2, pl.col("run")), "the limits cross: `low` is 2"),
    ],
)
def test_errors(attempt, message):
    with pytest.raises(ImbalanceError, match=message):
        attempt(samples(300, 1).imb)


def test_partitions_give_the_same_band_and_the_same_guarantee(tmp_path):
    rows, limits = samples(2000, 1), {"min_recall": 0.9, "min_precision": 0.7}
    rows.write_parquet(tmp_path / "rows.parquet", row_group_size=300)
    partitioned = distributed.scan_parquet(tmp_path / "rows.parquet")
    for options in (limits, limits | {"confidence": 0.9}):
        band = rows.imb.best_band("y", "s", **options)
        assert partitioned.imb.best_band("y", "s", **options) == band
        assert partitioned.imb.with_band("s", *band).collect().equals(rows.imb.with_band("s", *band))
