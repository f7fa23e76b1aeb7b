"""Stratified splits and balanced subsets."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier

from polars_imb import ImbalanceError, ImbalanceWarning
from polars_imb._splitting.content_order import content_order
from polars_imb.testing import DTYPES, LABEL_DTYPES, assert_ratio, assert_rows_from, imbalanced_frames
from tests.helpers import assert_same, blobs, counts, frame_of, real_data, run, samplers, source

frames = imbalanced_frames(smallest=(1, 6), dtypes=DTYPES, label_dtypes=LABEL_DTYPES, nulls=True)


def assert_partition(frame, train, test):
    assert_same(pl.concat([train, test]).sort(pl.all()), frame.sort(pl.all()))


@given(frames, st.floats(0.01, 0.99), st.integers(0, 1000))
def test_split_is_stratified_disjoint_complete_and_in_order(frame, fraction, seed):
    halves = frame.imb.split("label", test_fraction=fraction, seed=seed)
    assert_partition(frame, *halves)
    for half, lazy in zip(halves, frame.lazy().imb.split("label", test_fraction=fraction, seed=seed), strict=True):
        assert_rows_from(frame, half)
        assert_same(lazy.collect(), half)
    for label, size in counts(frame).items():
        assert counts(halves[1]).get(label, 0) == min(max(round(size * fraction), 1), size - 1)


@pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")
@given(frames, st.booleans())
def test_the_halves_agree_when_the_source_changes_its_order(frame, grouped):
    frame = frame.with_columns(nested=pl.concat_list(pl.int_range(pl.len()) % 2), group=pl.int_range(pl.len()) % 3)
    frame = frame.with_columns(pl.col("group").replace(0, None))
    train, test = source([frame], [frame.reverse()]).imb.split("label", groups="group" if grouped else None)
    assert_partition(frame, train.collect(), test.collect())


def test_the_test_rows_are_a_fair_draw():
    frame = frame_of(range(40), [0, 1] * 20)
    drawn = pl.concat(frame.imb.split("label", test_fraction=0.5, seed=seed)[1] for seed in range(100))
    assert all(30 < times < 70 for times in counts(drawn, "x0").values())


@given(st.integers(0, 1000), st.sampled_from([8, 300]))
def test_no_group_is_on_both_sides(seed, groups):
    rng = np.random.default_rng(seed)
    frame = frame_of(*blobs([900, 100, 4], seed=seed)).with_columns(g=rng.integers(groups, size=1004))
    frame = frame.with_columns(pl.col("g").replace(0, None))
    train, test = frame.imb.split("label", groups="g", seed=seed)
    assert_partition(frame, train, test)
    assert set(train["g"]) & set(test["g"]) <= {None}
    assert set(train["label"]) == set(test["label"]) == {0, 1, 2}
    assert test.height / frame.height == pytest.approx(0.2, abs=0.02 if groups == 300 else 0.2)


def test_groups_that_cannot_be_split():
    frame = pl.DataFrame({"g": [0, 0, 1, 2, 3], "label": [1, 1, 0, 0, 0]})
    with pytest.warns(ImbalanceWarning, match="class 1 of 'label' on one side only"):
        train, _ = frame.imb.split("label", groups="g")
    assert counts(train)[1] == 2
    with pytest.raises(ImbalanceError, match="single group"):
        frame.with_columns(g=0).imb.split("label", groups="g")
    with pytest.raises(ImbalanceError, match="`test_fraction` must be"):
        frame.imb.split("label", test_fraction=20)


def test_balanced_subsets_are_independent_and_repeatable():
    frame = frame_of(*blobs([200, 10]))
    subsets = frame.imb.balanced_subsets("label", n=5, ratio=2, seed=0)
    assert len({tuple(subset["x0"]) for subset in subsets}) == 5
    for subset, lazy in zip(subsets, frame.lazy().imb.balanced_subsets("label", n=5, ratio=2, seed=0), strict=True):
        assert_ratio(subset, ratio=2)
        assert_same(lazy.collect(), subset)


@pytest.mark.parametrize("groups", [None, "id"])
def test_halves_of_a_query_that_samples_other_rows_each_time_never_overlap(groups):
    frame = frame_of(*blobs([19_000, 1000])).with_row_index("id")
    sampled = source([frame], [frame], [frame.reverse()], [frame.reverse()]).imb.random_under("label", ratio=3, seed=0)
    train, test = pl.collect_all(sampled.imb.split("label", groups=groups, seed=0))
    assert pl.concat([train, test])["id"].n_unique() == train.height + test.height == 4000
    train, test = sampled.imb.split("label", groups=groups, seed=0)
    train.collect()
    with pytest.raises(ImbalanceError, match="parts could overlap"):
        test.collect()


def test_halves_notice_rows_that_change_behind_the_same_row_numbers():
    frame = frame_of(*blobs([90, 10])).sort("label")
    shuffled = frame.with_columns(pl.col("x0").reverse())
    train, test = source([frame.with_row_index()], [shuffled.with_row_index()]).imb.split("label")
    train.collect()
    with pytest.raises(ImbalanceError, match="parts could overlap"):
        test.collect()


def test_halves_allow_for_floats_that_round_differently():
    frame = frame_of(*blobs([90, 10])).with_row_index("id")
    train, test = source([frame], [frame.with_columns(pl.col("x0") * (1 + 1e-15))]).imb.split("label")
    assert sorted([*train.collect()["id"], *test.collect()["id"]]) == list(range(100))


@pytest.mark.parametrize("seed", range(10))
def test_groups_of_flights_give_the_share_asked_for(seed):
    flights = real_data("flights")
    _, test = flights.imb.split("late", groups="date", seed=seed)
    assert 0.19 < test.height / flights.height < 0.21
    assert 0.034 < test["late"].mean() < 0.038


def test_rows_with_a_null_key_are_shared_out():
    train, test = real_data("flights").imb.split("late", groups="tailnum", seed=0)
    assert test["tailnum"].null_count() == pytest.approx(0.2 * 2512, rel=0.15)
    assert set(train["tailnum"]) & set(test["tailnum"]) == {None}


RESAMPLED = {
    **{method: lambda rows, method=method: getattr(rows.imb, method)("label") for method in samplers("over")},
    "centroids": lambda rows: rows.imb.cluster_centroids("label"),
    "replacement": lambda rows: rows.imb.random_under("label", ratio=4, with_replacement=True, seed=0),
    "chain": lambda rows: rows.imb.smote("label").imb.tomek_links("label").imb.with_weights("label"),
    "provenance": lambda rows: rows.imb.random_over("label", provenance=True).sort("x0"),
}


@pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")
@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("name", RESAMPLED)
def test_rows_that_a_sampler_added_are_refused(name, lazy):
    frame = frame_of(*blobs([100, 20]))
    rows = RESAMPLED[name](frame.lazy() if lazy else frame)
    with pytest.raises(ImbalanceError, match="split first"):
        rows.imb.split("label")[0].lazy().collect()
    with pytest.raises(ImbalanceError, match="split first"):
        rows.imb.compare("label", DummyClassifier()).lazy().collect()


def test_samplers_that_added_nothing_are_no_bar_to_a_split():
    frame = frame_of(*blobs([100, 20]))
    for rows in (run(frame, "edited_nn", provenance=True), frame.imb.smote("label", ratio=5)):
        assert_partition(rows, *rows.imb.split("label"))


NUMBERS = st.sampled_from([-(2**63), -1, 0, 1, 2**63 - 2, 2**63 - 1])
FLOATS = st.sampled_from([-np.inf, -1 - 1e-15, -1.0, -0.0, 0.0, 1e-320, 1.0, 1 + 1e-15, np.inf])


@given(st.lists(st.tuples(st.integers(0, 2), NUMBERS, st.sampled_from("ab"), FLOATS), min_size=1, max_size=60))
def test_content_order_is_that_of_sorting_whole_rows(rows):
    frame = pl.DataFrame(rows, ["stratum", "number", "text", "float"], orient="row").with_columns(same=0)
    table = SimpleNamespace(take=lambda positions, columns: frame[positions, columns])
    for columns, key in [
        (["same", *frame.columns[1:]], tuple),
        (["float"], lambda row: row[::3]),
        ([], lambda row: row[0]),
    ]:
        order = content_order(table, None, frame["stratum"].to_numpy(), columns)
        assert order.tolist() == sorted(range(len(rows)), key=lambda place: key(rows[place]))


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.String])
@pytest.mark.parametrize("span", [2000, 250_000])
def test_nearly_distinct_values_give_a_test_side_of_the_size_asked_for(dtype, span):
    cents = np.random.default_rng(0).integers(span, size=3000)
    frame = pl.DataFrame({"cents": cents}).cast(dtype)
    test = frame.imb.split("cents", seed=0)[1]["cents"]
    assert_same(frame.lazy().imb.split("cents", seed=0)[1].collect(), test.to_frame())
    if dtype != pl.String:
        assert np.histogram(test, np.quantile(cents, np.linspace(0, 1, 6)))[0] == pytest.approx([120] * 5, abs=3)
    assert len(test) == 600 or (dtype, span) == (pl.String, 2000)  # where every repeated text is on both sides


@given(
    sizes=st.lists(st.integers(1, 40), min_size=2, max_size=5).filter(lambda sizes: sum(sizes) >= 7),
    n=st.integers(2, 7),
    seed=st.integers(0, 99),
)
def test_folds_are_level_in_size_and_in_every_class_whatever_the_order(sizes, n, seed):
    frame = frame_of(*blobs(sizes))
    folded = frame.imb.with_folds("label", n, seed=seed)
    assert_same(folded.drop("imb_fold"), frame)
    assert_same(frame.reverse().lazy().imb.with_folds("label", n, seed=seed).collect().reverse(), folded)
    for rows in [folded, *folded.partition_by("label")]:
        assert np.ptp(np.bincount(rows["imb_fold"], minlength=n)) <= 1


@given(sizes=st.lists(st.integers(1, 30), min_size=5, max_size=40), n=st.integers(2, 5))
def test_folds_keep_groups_whole_and_none_is_empty(sizes, n):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    frame = pl.DataFrame({"g": groups, "label": np.arange(len(groups)) % 4 == 0})
    folded = frame.imb.with_folds("label", n, groups="g", seed=0)
    assert (folded.n_unique(["g", "imb_fold"]), folded["imb_fold"].n_unique()) == (len(sizes), n)


@pytest.mark.parametrize("groups", [None, "g"])
@pytest.mark.parametrize("target", ["label", "number", "cents", "labels"])
def test_folds_of_every_kind_of_target_are_alike(target, groups):
    rng = np.random.default_rng(0)
    number, labels = rng.lognormal(size=2000), [np.flatnonzero(row < [0.5, 0.2, 0.05]) for row in rng.random((2000, 3))]
    frame = pl.DataFrame({"number": number, "g": rng.integers(500, size=2000), "labels": [list(row) for row in labels]})
    frame = frame.with_columns(label=pl.col("number") > 4, cents=(pl.col("number") * 1e5).cast(pl.Int64))
    rare = pl.col("labels").list.contains(2) if target == "labels" else pl.col("number") > np.quantile(number, 0.9)
    rare = pl.col("label") if target == "label" else rare
    each = frame.imb.with_folds(target, 4, groups=groups, seed=0).group_by("imb_fold").agg(pl.len(), rare=rare.sum())
    assert each["len"].to_list() == pytest.approx([500] * 4, abs=10)
    assert np.ptp(each["rare"].to_numpy()) <= 3


def test_too_few_rows_or_groups_for_the_folds():
    frame = frame_of(*blobs([3, 1])).with_columns(g=pl.int_range(4) % 2)
    with pytest.raises(ImbalanceError, match="4 rows are too few for 5 folds"):
        frame.imb.with_folds("label")
    with pytest.raises(ImbalanceError, match="'g' forms 2 groups, too few for 3 folds"):
        frame.imb.with_folds("label", 3, groups="g")
