"""Two ways in which training rows give their answers away, and make noise score as signal."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from polars_imb._utils.arrays import Ints, members, sums
from polars_imb._utils.errors import ImbalanceError
from polars_imb.model._inputs.tables import as_frame, is_frame, is_matrix

_LEAST_ROWS = 30  # Fewer rows could match the target by chance.
_ROWS_PER_CLASS = 16  # These few rows rule out most columns.
_LEAST_COPIES = 0.05  # With fewer copies for each distinct row, a class does not count as repeating.
_REPEAT_FACTOR = 5  # A class repeats far more than the largest if it has this many times its copies.
# A mode has this many times the copies of a usual row, and this share of its class.
_MODE_FACTOR, _MODE_SHARE = 10, 0.1


def refuse_target_among(frame: pl.DataFrame, names: list[str], codes: Ints, source: str | None) -> None:
    """Refuse a column that is the target in other words, or is the `source` that a Series y was made from."""
    if len(codes) < _LEAST_ROWS:
        return
    classes = int(codes.max()) + 1
    sample = np.concatenate([places[:_ROWS_PER_CLASS] for places in members(codes, classes)])
    plain = frame[sample].drop(cs.nested() | cs.object())
    suspects = [frame[column.name] for column in plain if column.name == source or column.n_unique() == classes]
    for column in (column for column in suspects if column.name in names):
        values = column.n_unique()
        decides = pl.DataFrame({"value": column, "code": codes}).n_unique() == values
        if decides and (values == classes or column.name == source):
            raise ImbalanceError(
                f"column {column.name!r} of X gives y away in every row, so it seems to be the target; drop it, or "
                "give the target by its name, as in `fit(frame, 'label')`, if this column is truly a feature"
            )


def copy_groups(rows: Any, codes: Ints) -> Ints | None:
    """
    Number the rows so that copies share a number, in each class that repeats far more than the largest does.

    Such a class may have been over-sampled, and a copy in another fold would give its answer away. Samplers copy rows
    about evenly. So a row that is far commoner than the rest, such as a fraud of exactly 1.00, is a mode and no copy.
    The result is None if no class repeats, or if the rows are not a table or a matrix.
    """
    if not is_frame(rows) and not is_matrix(rows):
        return None
    frame = pl.DataFrame(rows, orient="row") if is_matrix(rows) else as_frame(rows).drop(cs.object())
    if not frame.width:
        return None
    keys = pl.DataFrame({"code": codes, "hash": frame.hash_rows()}).with_row_index("row")
    first = keys.select(pl.col("row").min().over("code", "hash")).to_series().to_numpy().astype(np.int64)
    row = np.arange(len(codes))
    sizes, distinct = sums(codes, None), sums(codes, first == row)
    copies = sizes / distinct - 1
    usual = copies[2 * sizes > sizes.max()].min()  # Over-sampling may have made another class as large.
    repeating = np.flatnonzero((copies > max(_LEAST_COPIES, _REPEAT_FACTOR * usual)) & (distinct > 1))
    alike, groups = np.bincount(first)[first], row.copy()
    for code in repeating:
        most = max(_MODE_FACTOR * np.median(alike[(codes == code) & (first == row)]), _MODE_SHARE * sizes[code])
        copied = (codes == code) & (alike <= most)
        groups[copied] = first[copied]
    return groups if len(repeating) else None
