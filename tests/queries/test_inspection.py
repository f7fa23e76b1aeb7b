"""Class counts and ratios."""

import polars as pl
import pytest
from hypothesis import given

from polars_imb import ImbalanceError
from polars_imb.testing import LABEL_DTYPES, imbalanced_frames
from tests.helpers import ENGINES, blobs, counts, frame_of


def test_class_counts_order_and_nulls():
    table = pl.DataFrame({"y": ["b", "c", "a", None, "c", None, None, None]}).imb.class_counts("y")
    assert table.columns == ["class", "count", "proportion", "ratio"]
    assert table.rows() == [(None, 4, 0.5, None), ("c", 2, 0.25, 1.0), ("a", 1, 0.125, 2.0), ("b", 1, 0.125, 2.0)]


@given(imbalanced_frames(label_dtypes=LABEL_DTYPES, smallest=(1, 20), features=1))
def test_every_form_of_ratio_is_the_plain_float_division(frame):
    sizes = counts(frame).values()
    expected = max(sizes) / min(sizes)
    table = frame.imb.class_counts("label")
    assert table["class"].dtype == frame["label"].dtype
    assert table["proportion"].to_list() == [size / frame.height for size in sorted(sizes, reverse=True)]
    assert table["ratio"][-1] == frame.imb.ratio("label") == frame["label"].imb.ratio() == expected
    assert frame.lazy().imb.ratio("label") == frame.select(pl.col("label").imb.ratio()).item() == expected


@pytest.mark.parametrize("engine", ENGINES)
def test_ratio_within_groups(engine):
    frame = pl.LazyFrame({"g": list("aaaabbbbc"), "y": [0, 0, 0, 1, 0, 1, None, float("nan"), 1]}, strict=False)
    ratio = pl.col("y").imb.ratio()
    assert frame.group_by("g").agg(ratio).sort("g").collect(engine=engine)["y"].to_list() == [3, 1, 1]
    assert frame.select(ratio.over("g")).collect(engine=engine)["y"].to_list() == [3] * 4 + [1] * 5
    table = frame.imb.class_counts("y", by="g").collect(engine=engine)
    assert table.filter(g="b").rows() == [("b", None, 2, 0.5, None), ("b", 0, 1, 0.25, 1), ("b", 1, 1, 0.25, 1)]


@pytest.mark.parametrize("name", ["class", "count", "*", "^y.*$"])
def test_any_name_can_be_the_target(name):
    frame = pl.DataFrame({name: [1, 1, 2], "y": [1, 2, 3]})
    assert frame.imb.class_counts(name)["count"].to_list() == [2, 1]
    assert frame[name].imb.ratio() == 2


def test_errors():
    with pytest.raises(ImbalanceError, match="no labelled rows"):
        pl.Series("y", [None], pl.Int8).imb.ratio()
    with pytest.raises(ImbalanceError, match="cannot group by 'count'"):
        pl.DataFrame({"y": [1], "count": [1]}).imb.class_counts("y", by="count")


def test_with_regions_replaces_its_own_column_and_works_within_groups():
    frame = frame_of(*blobs([60, 30])).with_columns(group=pl.int_range(90) // 30)
    frame = frame.with_columns(label=pl.col("label") * (pl.col("group") > 0))
    result = frame.imb.with_regions("label", m=3).imb.with_regions("label", by="group")
    assert result.columns == [*frame.columns, "imb_region"]
    assert set(result["imb_region"][:30]) == {"safe"}
    assert result["imb_region"][60:].equals(frame[60:].imb.with_regions("label")["imb_region"])
