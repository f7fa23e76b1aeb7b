"""`prevalence`: against its definition, and by simulation."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from polars.testing import assert_frame_equal
from scipy.optimize import minimize, minimize_scalar
from scipy.special import softmax, xlogy
from scipy.stats import chi2

from polars_imb import ImbalanceError
from polars_imb.distributed import scan_parquet
from tests.helpers import blobs, frame_of


def scored(rows, rate, rng, apart=2.0):
    y = rng.random(rows) < rate
    return pl.DataFrame({"s": np.exp(rng.normal(size=rows) + apart * y), "y": y})


def estimate(rows, reference, **options):
    return rows.imb.prevalence("s", reference=reference, target="y", **options)


@given(seed=st.integers(0, 10**6), rate=st.floats(0.15, 0.8), rows=st.sampled_from([200, 10**5]))
def test_the_estimate_and_the_interval_are_those_of_the_likelihood(seed, rate, rows):
    rng, shares = np.random.default_rng(seed), np.array([[0.08, 0.3, 0.62], [0.62, 0.3, 0.08]])
    known = [rng.multinomial(size, own) for size, own in zip((100, 500), shares, strict=True)]
    counts = rng.multinomial(rows, [rate, 1 - rate] @ shares)
    reference = pl.DataFrame({"s": np.tile([0, 1, 2], 2).repeat(np.ravel(known)), "y": [True] * 100 + [False] * 500})
    found, low, high, fits = estimate(pl.DataFrame({"s": np.arange(3).repeat(counts)}), reference).row(0)

    def loss(share, histograms):
        return -xlogy(counts, [share, 1 - share] @ histograms).sum() - xlogy(known, histograms).sum()

    def profile(share):
        return minimize(lambda odds: loss(share, softmax(odds.reshape(2, 3), axis=1)), np.log(shares).ravel()).fun

    if fits:
        best = minimize_scalar(loss, bounds=(0, 1), args=(known / np.sum(known, axis=1, keepdims=True),))
        assert found == pytest.approx(best.x, abs=1e-4)
        least = minimize_scalar(profile, bounds=(low, high), options={"xatol": 1e-3}).fun
        for end in (end for end in (low, high) if 0 < end < 1):
            assert 2 * (profile(end) - least) == pytest.approx(chi2.ppf(0.95, 1), abs=0.05)


@pytest.mark.parametrize("factor", [1 / 3, 1, 3])
@pytest.mark.parametrize(("known", "new"), [(1500, 500), (1500, 30_000), (20_000, 3000)])
def test_intervals_cover_under_label_shift(factor, known, new):
    rng, rate = np.random.default_rng(0), 0.06 * factor
    found = pl.concat(estimate(scored(new, rate, rng), scored(known, 0.06, rng), confidence=0.9) for _ in range(100))
    fitting = found.filter("fits")
    assert fitting.height >= 93
    assert ((fitting["prevalence_low"] <= rate) & (rate <= fitting["prevalence_high"])).mean() >= 0.83
    assert fitting["prevalence"].mean() == pytest.approx(rate, rel=0.12)
    assert (fitting["prevalence_high"] - fitting["prevalence_low"]).mean() < 4.2 * fitting["prevalence"].std()


def test_a_model_that_overfits_recovers_a_third_and_three_times_the_rate():
    train = frame_of(*blobs([900, 100], width=6, apart=2))
    model = LGBMClassifier(verbose=-1, n_jobs=1).fit(train.drop("label"), train["label"])

    new = frame_of(*blobs([100_000, 30_000], width=6, apart=2, seed=1)).imb.with_predictions(model)
    negatives, positives = new.select(s="imb_probability", y="label").sort("y").partition_by("y")
    rng = np.random.default_rng(0)

    def drawn(rate):
        count = rng.binomial(4000, rate)
        sizes = [(positives, count), (negatives, 4000 - count)]
        return pl.concat(rows[rng.integers(len(rows), size=size)] for rows, size in sizes)

    for rate in (0.03, 0.27):
        found = pl.concat(estimate(drawn(rate), drawn(0.09)) for _ in range(50)).filter("fits")
        assert ((found["prevalence_low"] <= rate) & (rate <= found["prevalence_high"])).sum() >= 43
        assert found["prevalence"].mean() == pytest.approx(rate, abs=0.005)


def test_it_says_when_it_cannot_know():
    rng = np.random.default_rng(0)
    reference, new = scored(5000, 0.1, rng), scored(5000, 0.1, rng)
    assert estimate(new.with_columns(pl.col("s") * 1.5), reference).row(0) == (None, None, None, False)
    assert estimate(scored(5000, 0.3, rng, 0), scored(5000, 0.1, rng, 0)).row(0) == (None, 0, 1, True)
    assert estimate(new.with_columns(s=0.5), reference.with_columns(s=0.5)).row(0) == (None, 0, 1, True)


def test_rows_of_one_class_under_a_perfect_score():
    reference = pl.DataFrame({"s": np.arange(200), "y": ["ok"] * 150 + ["fraud"] * 50})
    found = estimate(reference, reference, positive="fraud", by="y")
    assert found["y", "prevalence", "fits"].rows() == [("fraud", 1, True), ("ok", 0, True)]


def test_groups_lazy_and_partitioned_frames_agree(sizes_of_work, tmp_path):
    rng = np.random.default_rng(0)
    reference = scored(2000, 0.1, rng)
    rows = pl.concat(scored(300, month / 10, rng).select("s", month=month) for month in (1, 2, 3))
    rows.write_parquet(tmp_path / "rows.parquet", row_group_size=200)
    expected = estimate(rows, reference, by="month")
    assert_frame_equal(expected[1].drop("month"), estimate(rows.filter(month=2), reference))
    assert_frame_equal(estimate(rows.lazy(), reference.lazy(), by="month").collect(), expected)
    assert_frame_equal(estimate(scan_parquet(tmp_path), reference, by="month"), expected)
    assert estimate(rows.clear(), reference, by="month").schema == expected.schema


ROWS = scored(200, 0.3, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("rows", "reference", "message"),
    [
        (ROWS.with_columns(pl.col("s").shift(2)), ROWS, "'s' has 2 nulls"),
        (ROWS, ROWS.with_columns(pl.col("y").shift(1)), "'y' has 1 null"),
        (ROWS, ROWS.filter("y"), "only one class"),
        (ROWS, ROWS.filter(y=False), "no class True"),
        (ROWS, ROWS.drop("s"), "no column 's'"),
        (ROWS.clear(), ROWS, "no rows"),
        (ROWS, ROWS.to_numpy(), "`reference` must be"),
    ],
)
def test_bad_input_is_refused(rows, reference, message):
    with pytest.raises((ImbalanceError, TypeError), match=message):
        estimate(rows, reference)


@pytest.mark.parametrize("dtypes", [(pl.Float32, pl.Float64), (pl.Float64, pl.Float32)])
@pytest.mark.parametrize("tie", [0.3, 0.7])
def test_tied_scores_may_come_at_another_precision(dtypes, tie):
    known = pl.DataFrame({"s": pl.Series([0.1] * 90 + [tie] * 10, dtype=dtypes[0]), "y": [False] * 90 + [True] * 10})
    today = pl.DataFrame({"s": pl.Series([0.1] * 70 + [tie] * 30, dtype=dtypes[1])})
    assert today.imb.prevalence("s", reference=known, target="y")["prevalence"].item() == 0.3


def test_rows_that_fit_are_said_not_to_at_the_stated_rate():
    rng, draws = np.random.default_rng(0), 150
    rows = [(scored(3000, 0.3, rng), scored(1000, 0.1, rng)) for _ in range(draws)]
    misfits = sum(not estimate(new, reference, confidence=0.01)["fits"].item() for new, reference in rows)
    assert 0.1 * draws < misfits < 0.33 * draws  # A fifth are expected.
