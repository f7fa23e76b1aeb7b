"""Assertions about resampled frames. Each collects a lazy one, and allows for the `imb_*` columns."""

from __future__ import annotations

import polars as pl
import polars.selectors as cs
from polars.testing import assert_frame_equal

from polars_imb._features.column_roles import WEIGHT
from polars_imb._queries.counts import class_counts, class_ratio
from polars_imb._queries.tables import collected
from polars_imb._utils.columns import Frame


def assert_ratio(frame: Frame, target: str = "label", ratio: float = 1.0) -> None:
    """
    Assert that there are two classes or more, and that largest class / smallest class is at most `ratio`.

    Examples
    --------
    >>> from polars_imb.testing import assert_ratio
    >>> assert_ratio(payments.imb.smote("fraud", ratio=1.5), "fraud", 1.5)
    """
    rows = frame.lazy().collect().lazy()
    counts = dict(collected(class_counts(rows, target)).select("class", "count").iter_rows())
    if sum(label is not None and count > 0 for label, count in counts.items()) < 2:
        raise AssertionError(f"{target!r} has fewer than two classes; the counts are {counts}")
    if (found := class_ratio(rows, target)) > ratio:
        raise AssertionError(f"the ratio of {target!r} is {found:g}, above {ratio:g}; the counts are {counts}")


def assert_rows_kept(before: Frame, after: Frame) -> None:
    """
    Assert that `after` begins with every row of `before`, unchanged and in order, as over-sampling leaves them.

    Examples
    --------
    >>> from polars_imb.testing import assert_rows_kept
    >>> assert_rows_kept(payments, payments.imb.smote("fraud"))
    """
    given, result = _comparable(before, after)
    assert_frame_equal(given, result.head(given.height), check_exact=True)


def assert_rows_from(before: Frame, after: Frame) -> None:
    """
    Assert that `after` holds only rows of `before`, unchanged and in order, as under-sampling leaves them.

    Examples
    --------
    >>> from polars_imb.testing import assert_rows_from
    >>> assert_rows_from(payments, payments.imb.random_under("fraud"))
    """
    given, left = _comparable(before, after)
    if given.schema != left.schema:
        raise AssertionError(f"the schema changed from {given.schema} to {left.schema}")
    # By their reprs, so that NaN equals NaN, and physical, so that nanoseconds count.
    remaining, wanted = (
        map(repr, zip(*(c.to_physical().to_list() for c in frame), strict=True)) for frame in (given, left)
    )
    for position, row in enumerate(wanted):
        if row not in remaining:
            raise AssertionError(f"row {position}, {left.row(position)}, is new, changed or out of order")


def _comparable(before: Frame, after: Frame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Both frames without the library's columns that were added or may have been worked out anew."""
    given, result = before.lazy().collect(), after.lazy().collect()
    added = [name for name in result.columns if name.startswith("imb_") and name not in given]
    ignored = cs.by_name(*added, WEIGHT, "imb_region", "imb_prediction", require_all=False)
    return given.drop(ignored), result.drop(ignored)
