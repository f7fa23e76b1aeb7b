"""Stratified splits and balanced subsets."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polars_imb import ImbalanceError, ImbalanceWarning
from polars_imb.testing import DTYPES, LABEL_DTYPES, assert_ratio, assert_rows_from, imbalanced_frames
from tests.helpers import assert_same, blobs, counts, frame_of, source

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
    assert not set(train["g"]) & set(test["g"])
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
