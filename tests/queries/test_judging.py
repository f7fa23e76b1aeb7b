"""Gains, net benefit, KS, the top of a list and paired scores, against scikit-learn, SciPy and brute force."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.stats import binom, ks_2samp
from sklearn.metrics import roc_auc_score

from polars_imb import ImbalanceError, distributed

ROWS = st.lists(st.tuples(st.booleans(), st.integers(0, 10), st.integers(1, 3)), max_size=40).map(
    lambda rows: pl.DataFrame([(True, 5, 1), (False, 4, 1), *rows], ["y", "s", "w"], orient="row").with_columns(
        pl.col("s") / 10
    )
)


def scored_rows(rows, seed=0, clusters=1):
    """Two scores of about the same worth, of which each cluster shares much."""
    rng = np.random.default_rng(seed)
    y = rng.random(rows // clusters) < 0.2
    a, b = (rng.normal(size=len(y)) * 0.8 + rng.normal(size=(2, len(y))) * 0.6 + np.outer([1.5, 1.2], y)).repeat(
        clusters, 1
    )
    noise = rng.normal(size=(2, len(a))) * 0.1
    columns = {
        "y": y.repeat(clusters),
        "a": 1 / (1 + np.exp(2 - a - noise[0])),
        "b": 1 / (1 + np.exp(2 - b - noise[1])),
    }
    return pl.DataFrame(columns).with_columns(cluster=pl.int_range(pl.len()) // clusters)


FRAME = scored_rows(400).with_columns(w=pl.int_range(400) % 3 + 1, day=(pl.int_range(400) // 5).cast(pl.Date))


@given(ROWS, st.integers(1, 12), st.sampled_from([None, "w"]))
def test_gains_add_up_the_rows_between_their_bounds(frame, bins, weight):
    table, mass = frame.imb.gains("y", "s", bins=bins, weight=weight), pl.col(weight) if weight else pl.col("w") * 0 + 1
    total, positives = frame.select(mass.sum(), p=(mass * pl.col("y")).sum()).row(0)
    assert table.height <= bins
    assert (table["low"][:-1] > table["high"][1:]).all()
    assert table["count"].sum() == total
    for low, high, *figures in table.rows():
        own, above = (
            frame.filter(pl.col("s").is_between(low, top)).select(mass.sum(), p=(mass * pl.col("y")).sum()).row(0)
            for top in (high, 1)
        )
        rate = own[1] / own[0]
        assert figures == pytest.approx([*own, rate, rate * total / positives, above[0] / total, above[1] / positives])


def test_deciles_are_of_equal_count():
    assert FRAME.imb.gains("y", "a")["count"].to_list() == [40] * 10


@given(ROWS, st.sampled_from([pl.Float32, pl.Float64]))
def test_net_benefit_is_as_defined(frame, dtype):
    table = frame.cast({"s": dtype}).imb.net_benefit("y", "s", thresholds=[0.7, 0, 0.25], weight="w")
    assert table["threshold"].to_list() == [0.7, 0, 0.25]
    for threshold, benefit, of_all in table.rows():
        worth = np.where(frame["y"], 1, -threshold / (1 - threshold))
        assert benefit == pytest.approx(np.average(worth * (frame["s"] >= threshold).to_numpy(), weights=frame["w"]))
        assert of_all == pytest.approx(np.average(worth, weights=frame["w"]))


@given(ROWS, st.sampled_from([0.05, 0.5, 1]))
def test_ks_gini_and_partial_auc(frame, max_fpr):
    found = frame.imb.metrics("y", score="s", max_fpr=max_fpr, weight="w").row(0, named=True)
    y, s = (frame[name].to_numpy().repeat(frame["w"]) for name in "ys")
    assert found["ks"] == pytest.approx(ks_2samp(s[y], s[~y], alternative="less", method="asymp").statistic, abs=1e-12)
    assert found["gini"] == pytest.approx(2 * roc_auc_score(y, s) - 1)
    assert found["partial_auc"] == pytest.approx(roc_auc_score(y, s, max_fpr=max_fpr))


@given(ROWS)
def test_the_curve_has_the_flag_rate_and_the_cost(frame):
    curve = frame.imb.threshold_curve("y", "s", costs={(True, False): "w", (False, True): 2})
    for threshold, flag_rate, cost in curve["threshold", "flag_rate", "cost"].rows():
        flagged = frame["s"] >= threshold
        assert flag_rate == pytest.approx(flagged.mean())
        assert cost == pytest.approx(2 * (flagged & ~frame["y"]).sum() + frame["w"].filter(~flagged & frame["y"]).sum())


@given(st.lists(st.tuples(st.sampled_from([None, np.nan, -np.inf, 0.0, 1.0, 2.0]), st.booleans())), st.integers(1, 6))
def test_the_top_rows_of_each_group(rows, k):
    frame = pl.DataFrame(rows, {"s": pl.Float64, "g": pl.Boolean}, orient="row")
    for options in ({"k": k}, {"fraction": k / 6}):
        expected = [None] * len(rows)
        for group in (True, False):
            ranked = sorted((-s, row) for row, (s, g) in enumerate(rows) if g == group and s is not None and s == s)
            for place, (_, row) in enumerate(ranked):
                expected[row] = place < (k if "k" in options else k * len(ranked) // 6)
        assert frame.lazy().imb.with_top("s", by="g", **options).collect()["imb_prediction"].to_list() == expected
        assert frame.select(pl.col("s").imb.top(**options).over("g"))["s"].to_list() == expected


def test_a_fraction_is_not_lost_to_rounding():
    assert pl.Series(range(100)).imb.top(fraction=0.29).to_list() == [False] * 71 + [True] * 29


CALLS = {
    "gains": lambda imb, **by: imb.gains("y", "a", bins=3, **by),
    "net_benefit": lambda imb, **by: imb.net_benefit("y", "a", weight="w", **by),
    "compare_scores": lambda imb, **by: imb.compare_scores("y", ["a", "b"], max_fpr=0.2, weight="w", seed=0, **by),
    "metrics": lambda imb, **by: imb.metrics("y", score="a", max_fpr=0.2, confidence=0.9, seed=0, **by),
    "report": lambda imb, **by: imb.report("y", "flag", confidence=0.9, seed=0, **by),
    "regression_metrics": lambda imb, **by: imb.regression_metrics(
        "a", "b", {0: 0, 1: 1}, confidence=0.9, seed=0, **by
    ),
    "threshold_curve": lambda imb, **by: imb.threshold_curve("y", "a", costs={(True, False): "w"}, **by),
    "confusion": lambda imb, **by: imb.confusion("y", "flag", **by),
    "calibration": lambda imb, **by: imb.calibration("y", "a", **by),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_by_an_expression_each_group_is_a_frame_of_its_own(call):
    frame, month = FRAME.with_columns(flag=pl.col("a") > 0.3), pl.col("day").dt.month().alias("month")
    lazy = call(frame.lazy().imb, by=month)
    parts = frame.with_columns(month).partition_by("month", as_dict=True)
    expected = pl.concat(
        call(rows.imb).select(pl.lit(key, pl.Int8).alias("month"), pl.all()) for (key,), rows in parts.items()
    )
    assert_frame_equal(lazy.collect(), expected)
    assert lazy.collect_schema() == expected.schema


def test_partitions_group_by_an_expression_that_looks_at_one_row(tmp_path):
    frame = FRAME.with_columns(flag=pl.col("a") > 0.3)
    frame.write_parquet(tmp_path / "rows.parquet", row_group_size=50)
    partitioned, month = distributed.scan_parquet(tmp_path / "rows.parquet"), pl.col("day").dt.month()
    assert_frame_equal(partitioned.imb.metrics("y", "flag", by=month), frame.imb.metrics("y", "flag", by=month))
    with pytest.raises(ImbalanceError, match="a key depends on other rows"):
        partitioned.imb.metrics("y", "flag", by=pl.col("w").rank())


def test_paired_figures_are_those_of_metrics_and_the_first_score_never_differs_from_itself():
    table = FRAME.with_columns(copy="a").imb.compare_scores("y", ["a", "b", "copy"], seed=0)
    a, b = (np.array(FRAME.imb.metrics("y", score=name).drop("count", "positives").row(0)) for name in "ab")
    np.testing.assert_allclose(table.filter(score="b")["value", "diff"], np.c_[b, b - a])
    assert not table.filter(score="a")["diff", "diff_low", "diff_high"].to_numpy().any()
    # Two scores that agree on these rows may still differ on others.
    diff, low, high = table.filter(score="copy")["diff", "diff_low", "diff_high"].to_numpy().T
    assert not diff.any()
    assert (low < 0).all()
    assert (high > 0).all()


TRIALS = 150
LEAST_COVERAGE = binom.ppf(0.002, TRIALS, 0.9) / TRIALS


def coverage(tables, truth, low, high):
    return np.mean([(table[low].to_numpy() <= truth) & (truth <= table[high].to_numpy()) for table in tables], axis=0)


@pytest.mark.parametrize("clusters", [1, 8])
def test_paired_intervals_cover(clusters):
    many = scored_rows(500_000)
    of_each = (many.imb.metrics("y", score=name, max_fpr=0.2).drop("count", "positives") for name in "ba")
    truth = np.subtract(*(figures.row(0) for figures in of_each))
    options = {"max_fpr": 0.2, "groups": "cluster", "confidence": 0.9}
    samples = (scored_rows(200 * clusters, seed, clusters) for seed in range(1, TRIALS + 1))
    tables = [rows.imb.compare_scores("y", ["a", "b"], seed=0, **options).filter(score="b") for rows in samples]
    assert coverage(tables, truth, "diff_low", "diff_high").min() >= LEAST_COVERAGE


@pytest.mark.parametrize(
    ("call", "names"),
    [
        (lambda imb, **given: imb.metrics("y", score="a", max_fpr=0.2, **given), ["ks", "gini", "partial_auc"]),
        (lambda imb, **given: imb.report("y", "flag", **given), ["precision", "recall", "specificity", "f1"]),
        (lambda imb, **given: imb.regression_metrics("a", "b", {0: 0, 1: 1}, **given), ["rmse", "mae", "r2"]),
    ],
    ids=["metrics", "report", "regression_metrics"],
)
def test_the_other_intervals_cover(call, names):
    many, *samples = (
        scored_rows(200 if seed else 500_000, seed).with_columns(flag=pl.col("a") > 0.3) for seed in range(TRIALS + 1)
    )
    truth, tables = call(many.imb), [call(rows.imb, confidence=0.9, seed=0) for rows in samples]
    for name in names:
        assert coverage(tables, truth[name].to_numpy(), f"{name}_low", f"{name}_high").min() >= LEAST_COVERAGE
        assert np.mean([table[f"{name}_high"] - table[f"{name}_low"] for table in tables]) < 0.45


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda imb: imb.with_top("a"), "either `k` or `fraction`"),
        (lambda imb: imb.with_top("a", 3, fraction=0.1), "either `k` or `fraction`"),
        (lambda imb: imb.with_top("a", -1), "`k` must be"),
        (lambda imb: imb.with_top("a", fraction=1.5), "`fraction` must be"),
        (lambda imb: imb.with_top("a", fraction=0), "`fraction` must be above 0"),
        (lambda imb: imb.with_top("day", 1), "scores must be numbers"),
        (lambda imb: imb.gains("y", "gaps"), "'gaps' has 1 null"),
        (lambda imb: imb.compare_scores("y", ["a", "gaps"]), "'gaps' has 1 null"),
        (lambda imb: imb.compare_scores("y", "a"), "two or more score columns"),
        (lambda imb: imb.net_benefit("y", "w"), "net benefit is about probabilities"),
        (lambda imb: imb.net_benefit("y", "a", thresholds=[0.5, 1]), "below 1"),
        (lambda imb: imb.metrics("y", score="a", max_fpr=0), "`max_fpr` must be above 0"),
        (lambda imb: imb.metrics("y", "y", max_fpr=0.1), "needs a `score`"),
        (lambda imb: imb.gains("y", "a", by=pl.col("none") > 0), "cannot group by"),
        (lambda imb: imb.gains("y", "a", by=["w", pl.col("w") > 1]), "two keys in `by` are called 'w'"),
        (lambda imb: imb.gains("y", "a", by=pl.col("a", "b") > 0), "must give one column"),
    ],
)
def test_errors(attempt, message):
    with pytest.raises(ImbalanceError, match=message):
        attempt(FRAME.with_columns(gaps=pl.col("a").shift()).imb)


@pytest.mark.parametrize("method", ["gains", "calibration"])
def test_weights_that_are_counts_give_the_bins_of_the_repeated_rows(method):
    counted = pl.DataFrame({"s": [0.9, 0.9, 0.5, 0.5, 0.1, 0.1], "y": [1, 0] * 3, "w": [40, 10, 30, 70, 5, 845]})
    repeated = counted[np.arange(6).repeat(counted["w"])]
    found, expected = getattr(counted.imb, method)("y", "s", weight="w"), getattr(repeated.imb, method)("y", "s")
    assert found["count"].to_list() == expected["count"].to_list()
    assert method != "gains" or found["lift"].round(1).to_list() == [10.7, 4, 0.1]
