"""The strategy gives what it is asked for, and the assertions can fail."""

import polars as pl
import pytest
from hypothesis import Phase, find, given, settings

from polars_imb.testing import DTYPES, assert_ratio, assert_rows_from, assert_rows_kept, imbalanced_frames
from tests.helpers import counts

FRAME = pl.DataFrame({"x": [1.0, float("nan"), None, 1.0], "label": [0, 0, 1, 0]})


@given(
    imbalanced_frames(
        classes=3, ratio=4, smallest=(2, 3), features=2, dtypes=[pl.Date], label_dtypes=[pl.String], lazy=True
    )
)
def test_options_are_honoured(frame):
    assert isinstance(frame, pl.LazyFrame)
    assert frame.collect_schema() == {"x0": pl.Date, "x1": pl.Date, "label": pl.String}
    assert len(counts(frame)) == 3
    assert min(counts(frame).values()) in (2, 3)
    assert frame.imb.ratio("label") == 4
    assert frame.null_count().collect().row(0) == (0, 0, 0)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_can_hold_nulls(dtype):
    frame = find(
        imbalanced_frames(dtypes=[dtype], nulls=True),
        lambda f: f["x0"].has_nulls(),
        settings=settings(phases=[Phase.generate]),
    )
    assert frame["x0"].dtype == dtype


def test_assert_ratio():
    assert_ratio(FRAME.lazy(), ratio=3)
    with pytest.raises(AssertionError, match=r"is 3, above 2.9; the counts are \{0: 3, 1: 1\}"):
        assert_ratio(FRAME, ratio=2.9)


@pytest.mark.parametrize(
    "changed", [FRAME.reverse(), FRAME.fill_nan(None), FRAME.cast({"x": pl.Float32}), FRAME[[0, 1, 1]]]
)
def test_row_assertions(changed):
    assert_rows_kept(FRAME, FRAME.vstack(FRAME))
    assert_rows_from(FRAME, FRAME[1:])
    for check in (assert_rows_kept, assert_rows_from):
        with pytest.raises(AssertionError):
            check(FRAME, changed)


def test_the_assertions_allow_for_the_columns_of_the_library():
    frame = pl.DataFrame({"x": range(9), "label": [0] * 6 + [1] * 3}).imb.with_weights("label")
    assert_rows_kept(frame, frame.imb.smote("label", provenance=True).imb.with_regions("label"))
    assert_rows_from(frame, frame.imb.random_under("label", provenance=True))
    with pytest.raises(AssertionError, match="schema changed"):
        assert_rows_from(frame, frame.with_columns(other=0))


SCHEMA = {
    "id": pl.UInt32,
    "fraud": pl.Boolean,
    "^paid$": pl.Datetime("ms"),
    "tags": pl.List(pl.String),
    "shop": pl.Struct({"code": pl.Binary}),
}


@given(imbalanced_frames(schema=SCHEMA, target="fraud", nulls=True), imbalanced_frames(schema={"a": pl.Int8}))
def test_frames_of_the_users_schema(frame, other):
    assert frame.schema == pl.Schema(SCHEMA)
    assert_ratio(frame.imb.smote("fraud"), "fraud")
    assert other.columns == ["a", "label"]


def test_a_frame_that_has_lost_a_class_has_no_ratio():
    with pytest.raises(AssertionError, match="fewer than two classes"):
        assert_ratio(pl.DataFrame({"label": [1, 1, None]}))


@settings(suppress_health_check=[], max_examples=10)
@given(imbalanced_frames(ratio=(50, 200), smallest=(5, 20), schema={"a": pl.Float64, "b": pl.String}, nulls=True))
def test_large_frames_pass_the_health_checks(frame):
    assert (50 <= frame.imb.ratio("label") <= 200, frame.columns) == (True, ["a", "b", "label"])
