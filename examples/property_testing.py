"""
Property-test a pipeline of your own on generated imbalanced frames. Needs the `testing` extra.

    python examples/property_testing.py    # or: pytest examples/property_testing.py
"""

import polars as pl
import polars.selectors as cs
from hypothesis import given, settings

from polars_imb.testing import assert_ratio, assert_rows_from, imbalanced_frames


def prepare(rows: pl.LazyFrame) -> pl.LazyFrame:
    """The pipeline under test: fill the gaps, trim the large classes, and top up the small ones."""
    return (
        rows.with_columns(cs.float().fill_nan(None).fill_null(0), cs.string().fill_null("unknown"))
        .imb.random_under("label", ratio=3, seed=0, provenance=True)
        .imb.smote("label", ratio=1.5, seed=0)
    )


frames = imbalanced_frames(classes=(2, 3), dtypes=[pl.Float64, pl.String], nulls=True, lazy=True)


@settings(max_examples=40, deadline=None, database=None)
@given(frames)
def test_the_result_is_balanced_and_has_no_gaps(rows: pl.LazyFrame) -> None:
    result = prepare(rows).drop(cs.starts_with("imb_")).collect()
    assert_ratio(result, "label", 1.5)
    assert result.equals(result.drop_nulls().drop_nans())


@settings(max_examples=40, deadline=None, database=None)
@given(frames)
def test_real_rows_keep_their_labels_and_their_order(rows: pl.LazyFrame) -> None:
    real = prepare(rows).filter(imb_origin="original")
    assert_rows_from(rows.with_row_index("imb_row").select("imb_row", "label"), real.select("imb_row", "label"))


if __name__ == "__main__":
    test_the_result_is_balanced_and_has_no_gaps()
    test_real_rows_keep_their_labels_and_their_order()
    print("Both properties hold.")
