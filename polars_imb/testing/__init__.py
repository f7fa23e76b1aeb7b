"""A Hypothesis strategy and some assertions, for property-testing pipelines that resample."""

try:
    import hypothesis  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "polars_imb.testing needs Hypothesis: install polars_imb with its `testing` extra, "
        "or run `pip install hypothesis`",
        name="hypothesis",
    ) from error

from polars_imb.testing._assertions import assert_ratio, assert_rows_from, assert_rows_kept
from polars_imb.testing._strategies import DTYPES, LABEL_DTYPES, imbalanced_frames

__all__ = ["DTYPES", "LABEL_DTYPES", "assert_ratio", "assert_rows_from", "assert_rows_kept", "imbalanced_frames"]
