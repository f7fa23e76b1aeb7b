"""Balanced batches, and counts for many classes at once."""

import math

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polars_imb import ImbalanceError
from polars_imb.testing import LABEL_DTYPES, imbalanced_frames
from tests.helpers import assert_same, blobs, counts, frame_of, run, samplers

TAIL = frame_of(*blobs([60, 25, 12, 7, 3]))


@given(imbalanced_frames(classes=(2, 5), label_dtypes=LABEL_DTYPES, features=1), st.integers(1, 40), st.integers(0, 99))
def test_classes_are_even_and_every_row_is_used_before_any_repeats(sizes_of_work, frame, size, seed):
    frame = frame.with_row_index()
    batches = list(frame.imb.balanced_batches("label", size=size, n=12, seed=seed))
    assert [batch.height for batch in batches] == [size] * 12
    drawn = pl.concat(batches)
    assert_same(drawn, frame[drawn["index"]])
    assert_same(drawn, pl.concat(frame.lazy().imb.balanced_batches("label", size=size, n=12, seed=seed)))
    assert max(counts(drawn).values()) - min(counts(drawn).values()) <= math.ceil(size / len(counts(frame)))
    assert size % len(counts(frame)) or all(len(set(counts(batch).values())) == 1 for batch in batches)
    for label, rows in counts(frame).items():
        own = drawn.filter(label=label)["index"]
        assert all(own[start : start + rows].is_unique().all() for start in range(0, len(own), rows))


def test_by_default_the_batches_cover_the_height_and_are_shuffled():
    batches = list(TAIL.imb.balanced_batches("label", size=50, seed=0))
    assert len(batches) == 3
    assert len({tuple(batch["label"]) for batch in batches}) == 3


@pytest.mark.parametrize("method", samplers("over", "under"))
def test_a_count_for_every_class(method):
    options, expected = {"max_count": 20}, [20, 20, 12, 7, 3]
    if method in samplers("over"):
        options, expected = {"min_count": 20}, [60, 25, 20, 20, 20]
    assert counts(run(TAIL.lazy(), method, **options)) == dict(enumerate(expected))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: TAIL.imb.smote("label", ratio=2, min_count=5), "give `ratio` or `min_count`, not both"),
        (lambda: TAIL.imb.random_under("label", counts={0: 5}, max_count=5), "give `counts` or `max_count`"),
        (lambda: TAIL.imb.random_under("label", max_count=0), "`max_count` must be at least 1"),
        (lambda: TAIL.filter(label=0).imb.balanced_batches("label"), "only one class"),
        (lambda: TAIL.imb.balanced_batches("label", size=0), "`size` must be at least 1"),
    ],
)
def test_errors(attempt, message):
    with pytest.raises(ImbalanceError, match=message):
        attempt()
