"""Guarantees, intervals and calibration, by seeded simulation."""

import math
from unittest import mock

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.calibration import calibration_curve

from polars_imb import ImbalanceError
from polars_imb._utils import constants
from tests.helpers import ENGINES, assert_same

COUNTS = ["count", "positives", "flag_rate"]  # These have no intervals.


def world(rng, rows, cluster=1, rare=0.15):
    """Rows with their true probabilities as scores. Those of one cluster are nearly copies."""
    y = (rng.random(rows // cluster) < rare).repeat(cluster)
    shared = 0.9 if cluster > 1 else 0
    noise = math.sqrt(shared) * rng.normal(size=rows // cluster).repeat(cluster) + math.sqrt(1 - shared) * rng.normal(
        size=rows
    )
    score = 1 / (1 + (1 - rare) / rare * np.exp(2 - 2 * (2 * y + noise)))
    return pl.DataFrame({"y": y, "s": score, "p": score > 0.2, "cluster": np.arange(rows) // cluster})


def two_sides(negatives, positives, dtype=pl.Float64):
    y = [False] * len(negatives) + [True] * len(positives)
    return pl.DataFrame({"y": y, "s": pl.Series(np.append(negatives, positives)).cast(dtype)})


@pytest.mark.parametrize(("rows", "k"), [(59, 59), (200, 196)])
def test_guaranteed_thresholds_are_the_order_statistics(rows, k):
    scores, options = np.arange(1.0, rows + 1), {"confidence": 0.95}
    for dtype, kind in [(pl.Float64, np.float64), (pl.Float32, np.float32)]:
        frame = two_sides(scores, scores + 0.5, dtype)
        found = frame.imb.best_threshold("y", "s", metric="recall", max_fpr=0.05, **options)
        assert found == np.nextafter(kind(k), kind(np.inf))
        assert frame.imb.with_threshold("s", found).filter(~pl.col("y"))["imb_prediction"].sum() == rows - k
    assert frame.imb.best_threshold("y", "s", metric="specificity", min_recall=0.95, **options) == rows + 1.5 - k


@pytest.mark.parametrize("metric", ["f1", "recall", "specificity"])
@pytest.mark.parametrize(
    "limits", [{"max_fpr": 0.1}, {"min_recall": 0.9}, {"max_fpr": 0.2, "min_recall": 0.8}], ids=str
)
def test_guarantees_fail_no_more_often_than_stated(limits, metric):
    rng, trials = np.random.default_rng(0), 1000
    y = np.tile(np.arange(240) < 80, trials)
    frame = pl.DataFrame({"trial": np.arange(trials).repeat(240), "y": y, "s": rng.normal(size=len(y)) + 2.5 * y})

    def failures(**options):
        found = frame.imb.best_threshold("y", "s", metric=metric, by="trial", **limits, **options)[
            "threshold"
        ].to_numpy()
        return np.sum(
            (stats.norm.sf(found) > limits.get("max_fpr", 1))
            | (stats.norm.sf(found - 2.5) < limits.get("min_recall", 0))
        )

    assert failures(confidence=0.9) <= stats.binom.ppf(0.99, trials, 0.1)
    if (metric, *limits) in [("recall", "max_fpr"), ("specificity", "min_recall")]:
        assert failures(confidence=0.9) > 0.03 * trials
        assert failures() > 0.35 * trials


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_fpr": 0.05}, "needs at least 59 negative rows, and there are 58"),
        ({"min_recall": 0.99}, "needs at least 299 positive rows, and there are 70"),
        ({"min_recall": 1}, "no number of rows can guarantee min_recall=1"),
        ({"min_recall": 0.9, "weight": "s"}, "cannot go with row weights"),
        ({}, "guarantees a limit such as"),
        ({"min_recall": 0.8, "max_fpr": 0.2}, "no threshold meets min_recall=0.8 and max_fpr=0.2 with confidence=0.95"),
    ],
)
def test_guarantees_that_cannot_be_given(options, message):
    with pytest.raises(ImbalanceError, match=message):
        two_sides(np.arange(58.0), np.arange(70.0)).imb.best_threshold("y", "s", confidence=0.95, **options)


@pytest.mark.parametrize(("rows", "cluster"), [(200, 1), (2000, 10), (2000, 1)])
def test_intervals_cover_at_their_level(rows, cluster):
    rng, trials, options = np.random.default_rng(0), 250, {"score": "s", "costs": {(True, False): 5}}
    truth = world(rng, 1_000_000).imb.metrics("y", "p", **options).with_columns(pl.col("cost") * rows / 1_000_000)
    truth = truth.drop(COUNTS)
    samples = world(rng, rows * trials, cluster).with_columns(trial=pl.int_range(pl.len()) // rows)

    def coverage(**more):
        with mock.patch.multiple(constants, REPLICATES=300, BOOTSTRAP_UNITS=200, BOOTSTRAP_SCORES=64):
            table = samples.imb.metrics("y", "p", by="trial", confidence=0.9, seed=0, **options, **more)
        return np.array([((table[f"{c.name}_low"] <= c[0]) & (c[0] <= table[f"{c.name}_high"])).mean() for c in truth])

    covered = coverage(groups="cluster")
    low, high = np.divide(stats.binom.interval(0.999, trials, 0.9), trials)
    assert low <= covered.min()
    assert covered.mean() <= high
    assert cluster == 1 or coverage().max() < 0.7


def test_a_perfect_sample_does_not_prove_a_perfect_model():
    frame = two_sides(np.zeros(200), np.ones(20)).with_columns(p="y")
    row = frame.imb.metrics("y", "p", "s", confidence=0.95, seed=0).row(0, named=True)
    assert row["recall"] == row["recall_high"] == 1
    assert row["recall_low"] == pytest.approx(stats.beta.ppf(0.025, 20.5, 0.5), abs=0.04)
    assert row["roc_auc_low"] < 0.97


@pytest.mark.parametrize("engine", ENGINES)
def test_intervals_repeat_and_leave_the_figures_as_they_are(engine):
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([1, 1, 1], 300)
    frame = pl.DataFrame(chances).with_columns(y=rng.integers(3, size=300), p=chances.argmax(axis=1), w=rng.random(300))
    options = {"score": dict(enumerate(frame.columns[:3])), "weight": "w", "costs": {(0, 1): 3 * pl.col("w")}}
    plain, bounded = (
        frame.imb.metrics("y", "p", **options),
        frame.imb.metrics("y", "p", confidence=0.9, seed=0, **options),
    )
    assert_same(frame.lazy().imb.metrics("y", "p", confidence=0.9, seed=0, **options).collect(engine=engine), bounded)
    for column in plain.drop(COUNTS, strict=False):
        assert bounded[column.name][0] == pytest.approx(column[0])
        assert bounded[f"{column.name}_low"][0] < column[0] < bounded[f"{column.name}_high"][0]


def test_what_cannot_have_an_interval_has_nulls():
    frame = two_sides([-1, 0, 3], []).with_columns(p=False, g=0)
    row = frame.imb.metrics("y", "p", "s", confidence=0.95).row(0, named=True)
    assert row["recall_low"] is row["brier_high"] is row["roc_auc_low"] is None
    assert frame.imb.metrics("y", "p", confidence=0.95, groups="g")["accuracy_low"].item() is None


def test_calibration_bins_match_scikit_learn_and_cover_true_probabilities():
    frame = world(np.random.default_rng(0), 40_000)
    table = frame.imb.calibration("y", "s", bins=200)
    observed, predicted = calibration_curve(frame["y"], frame["s"], n_bins=200, strategy="quantile")
    assert table["count"].to_list() == [200] * 200
    np.testing.assert_allclose(table["observed", "predicted"].to_numpy(), np.column_stack([observed, predicted]))
    assert 0.91 < table["predicted"].is_between(table["observed_low"], table["observed_high"]).mean() < 0.99
    wilson = stats.binomtest(round(observed[180] * 200), 200).proportion_ci(method="wilson")
    assert table["observed_low", "observed_high"].row(180) == pytest.approx(tuple(wilson))


def test_calibration_keeps_ties_together_and_counts_weights():
    frame = two_sides([0.1] * 6 + [0.5], [0.1, 0.1, 0.5]).with_columns(w=pl.when("y").then(1).otherwise(2), g=0)
    assert frame.imb.calibration("y", "s", bins=5)["count", "observed"].rows() == [(8, 0.25), (2, 0.5)]
    table = frame.lazy().imb.calibration("y", "s", bins=5, weight="w", by="g").collect()
    assert table["g", "count", "observed"].rows() == [(0, 14, 2 / 14), (0, 3, 1 / 3)]
    with pytest.raises(ImbalanceError, match="runs from 1 to 2, and calibration is about probabilities"):
        frame.imb.calibration("y", "w")
