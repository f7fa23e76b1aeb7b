"""A quick part of the benchmark of intervals, and the rules behind its figures."""

from unittest import mock

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

from benchmarks.intervals import CASES, coverage, many_classes, two_classes
from polars_imb import ImbalanceError
from polars_imb._queries.metrics.bootstrap import Bootstrap
from polars_imb._queries.scored import ScoredRows
from polars_imb._queries.thresholds.calibrated import within_limits
from polars_imb._queries.thresholds.limits import Limits
from polars_imb._utils import constants

DRAWS = 150
BOUNDS = {"confidence": 0.95, "seed": 0}


@pytest.mark.parametrize(
    ("name", "level"),
    [
        ("20, near-perfect", 0.95),
        ("20, sampling weights", 0.95),
        ("30 clusters of copies, near-perfect", 0.95),
        ("paired, 20, near-perfect", 0.95),
        ("paired, 20, one misses 5%", 0.95),
        ("100 labels of 10 rows", 0.94),
        ("200 normal numbers", 0.95),
        ("200 log-normal numbers", 0.88),
        ("log-normal costs, 100 rare rows", 0.92),
        ("calibration, 100, sampling weights", 0.95),
    ],
)
def test_intervals_cover(name, level):
    with mock.patch.multiple(constants, REPLICATES=400, BOOTSTRAP_UNITS=300):
        table = coverage(CASES[name], DRAWS, 400_000)
    assert table["covering"].min() >= stats.binom.ppf(0.002, DRAWS, level) / DRAWS, table.row(0)


def test_the_g_mean_of_many_small_classes_is_covered():
    rng, classes = np.random.default_rng(0), {"classes": 30, "rows": 10, "shift": 1.5}
    truth = many_classes(rng, 1000, **classes).imb.metrics("y", "flagged")["gmean"].item()
    table = many_classes(rng, 60, **classes).imb.metrics("y", "flagged", by="draw", **BOUNDS)
    assert ((table["gmean_low"] <= truth) & (truth <= table["gmean_high"])).mean() >= 0.88
    assert table["gmean_high"].median() < 1.5 * truth


@pytest.mark.parametrize("call", ["metrics", "calibration"])
def test_the_scale_of_the_weights_changes_no_interval(call):
    rows, options = two_classes(np.random.default_rng(0), 1, weight=20, shift=4), {"weight": "weight"}
    options |= {"prediction": "flagged", **BOUNDS} if call == "metrics" else {}
    found = [
        getattr(rows.with_columns(pl.col("weight") * scale).imb, call)("y", score="score", **options)
        for scale in (1, 1024)
    ]
    assert_frame_equal(*(table.select(pl.col("^.*_(low|high)$")) for table in found))


def test_copies_of_rows_prove_no_more_than_the_rows():
    rows = two_classes(np.random.default_rng(0), 1, rare=30, shift=5)
    once, often = (
        pl.concat([rows] * copies).imb.metrics("y", "flagged", "score", groups="cluster", **BOUNDS)
        for copies in (1, 100)
    )
    assert_frame_equal(once.drop("count", "positives"), often.drop("count", "positives"))


def test_large_clusters_of_unrelated_rows_leave_the_intervals_narrow():
    rows = two_classes(np.random.default_rng(0), 1, rare=3000, shift=5).with_columns(day=pl.col("cluster") % 30)
    plain, by_day = (rows.imb.metrics("y", "flagged", groups=groups, **BOUNDS) for groups in (None, "day"))
    width = pl.col("precision_high") - pl.col("precision_low")
    assert by_day.select(width).item() < 1.5 * plain.select(width).item()


def test_no_missed_amount_does_not_prove_that_none_will_be_missed():
    rows = pl.DataFrame({"y": [True] * 20 + [False] * 200, "amount": 500.0}).with_columns(flagged="y")
    table = rows.imb.metrics("y", "flagged", costs={(True, False): "amount"}, **BOUNDS)
    assert table["cost", "cost_low", "cost_high"].row(0) == pytest.approx((0, 0, 3 * 500), rel=0.3)


def test_few_units_widen_an_interval_as_students_t_does():
    bootstrap = Bootstrap(np.arange(100), np.arange(100) < 10, np.random.default_rng(0))
    normal = stats.norm.ppf(np.linspace(0, 1, 100_001)[1:-1])
    assert bootstrap.bounds(0, normal, 0.95, None)[1] == pytest.approx(stats.t.ppf(0.975, 9) * (10 / 9) ** 0.5, 0.01)


def test_a_rare_class_of_light_rows_has_a_narrow_interval_in_its_bin():
    rows = pl.DataFrame({"y": [True] * 100 + [False] * 100, "score": 0.01, "weight": [1] * 100 + [99] * 100})
    low, high = rows.imb.calibration("y", "score", weight="weight")["observed_low", "observed_high"].row(0)
    assert (low, high) == pytest.approx(0.01 * np.exp(np.array([-1.96, 1.96]) * (2 / 100) ** 0.5), rel=0.02)


def test_the_two_ends_of_a_band_share_its_error():
    rows = two_classes(np.random.default_rng(0), 1, rare=1000)
    low = rows.imb.best_threshold("y", "score", metric="specificity", min_recall=0.9, confidence=0.9)
    high = rows.imb.best_threshold("y", "score", metric="recall", min_precision=0.7, confidence=0.9)
    assert rows.imb.best_band("y", "score", min_recall=0.9, min_precision=0.7, confidence=0.8) == (low, high)


def test_a_guaranteed_precision_counts_one_row_of_a_group_whatever_its_class():
    positive, groups = np.arange(1200) % 30 == 0, np.arange(1200) // 30
    rows, limits = ScoredRows(positive * 1.0, positive), Limits(0.9, min_precision=0.8)
    assert within_limits(0, limits, rows, None, 1) == 0.5
    with pytest.raises(ImbalanceError):
        within_limits(0, limits, rows, groups, 1)
