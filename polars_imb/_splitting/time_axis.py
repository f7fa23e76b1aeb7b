"""A column of times, and the gap that is left between training rows and the later rows that test them."""

from __future__ import annotations

import re
from datetime import timedelta
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from polars_imb._utils.arrays import Ints, Mask
from polars_imb._utils.columns import Schema, dtype_of
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.validation import check_float

Gap: TypeAlias = str | float | timedelta

NO_GROUP = -1


class TimeAxis:
    """Times are handled as plain numbers that sort as they do."""

    def __init__(self, schema: Schema, name: str, gap: Gap | None) -> None:
        self.name, self.gap, dtype = name, gap, dtype_of(schema, name)
        if not (dtype.is_numeric() or dtype in (pl.Date, pl.Datetime, pl.Duration)):
            raise ImbalanceError(
                f"column {name!r} is of type {dtype}, and `time` must be dates, datetimes, durations or numbers; "
                "parse text with `.str.to_datetime()`"
            )
        self._clock = None if dtype.is_numeric() else dtype if dtype == pl.Datetime else pl.Datetime("us")
        self._shift = None if gap is None else self._checked(gap, dtype)

    @staticmethod
    def optional(schema: Schema, name: str | None, gap: Gap | None) -> TimeAxis | None:
        if name is None and gap is not None:
            raise ImbalanceError("`gap` is a stretch of time, so it needs `time`")
        return None if name is None else TimeAxis(schema, name, gap)

    def numbers(self, times: pl.Series) -> NDArray[Any]:
        times = times.fill_nan(None) if times.dtype.is_float() else times
        if times.has_nulls():
            raise ImbalanceError(
                f"column {self.name!r} has null times (NaN counts as null), so those rows are neither early nor late; "
                "drop them or fill them in"
            )
        if self._clock is not None:
            whole = times.dt.total_microseconds() if times.dtype == pl.Duration else times.cast(self._clock)
            return whole.to_physical().to_numpy()
        return (times.cast(pl.Float64) if times.dtype.is_decimal() else times).to_numpy()

    def training_end(self, cut: Any) -> Any:
        """Rows before this time may train a model that is tested on rows from `cut` on."""
        return self._moved(cut.item(), -1)

    def training_start(self, end: Any) -> Any:
        """Rows from this time on may train a model that is tested on rows before `end`."""
        return self._moved(end.item(), 1)

    def _moved(self, time: Any, sign: int) -> Any:
        if not isinstance(self._shift, str):
            return time + sign * (self._shift or 0)
        assert self._clock is not None
        offset = self._shift if sign > 0 else f"-{self._shift}"
        return pl.Series([time]).cast(self._clock).dt.offset_by(offset).to_physical().item()

    def _checked(self, gap: Gap, dtype: pl.DataType) -> str | float:
        """The gap as a number, or as one of Polars' offsets."""
        if self._clock is None and not isinstance(gap, str | timedelta):
            check_float("gap", gap, 0)
            return int(gap) if gap == int(gap) else gap
        if dtype == pl.Date and isinstance(gap, Integral):
            gap = f"{gap}d"
        if isinstance(gap, timedelta):
            gap = f"{gap // timedelta(microseconds=1)}us"
        if self._clock is None or not (isinstance(gap, str) and re.fullmatch(r"(\d+([num]?s|mo|[mhdwqy]))+", gap)):
            kind = "a number" if self._clock is None else 'a length of time such as "7d" or "1h30m"'
            raise ImbalanceError(f"column {self.name!r} is of type {dtype}, so `gap` must be {kind}, got {self.gap!r}")
        return gap


def nearest_cut(times: NDArray[Any], early: int) -> Any:
    """The time before which most nearly this many rows lie, and some do. None if all times are equal."""
    early = min(early, len(times) - 1)
    parted = np.partition(times, early)
    time, after = parted[early], parted[early + 1 :]
    later = after[after > time]
    options = [(early - before, time)] if (before := int(np.count_nonzero(parted[:early] < time))) else []
    options += [(len(times) - len(later) - early, later.min())] if len(later) else []
    return min(options)[1] if options else None


def returning_rows(groups: Ints, earlier: Mask, tested: Mask) -> Mask:
    """Mark the earlier rows whose groups come back among the test rows, and which therefore cannot train."""
    returning: Mask = earlier & np.isin(groups, groups[tested]) & (groups != NO_GROUP)
    lost, rows = np.count_nonzero(returning), np.count_nonzero(earlier)
    if 2 * lost > rows:
        raise ImbalanceError(
            f"{lost:,} of the {rows:,} earlier rows belong to groups that come back in the test rows, and could not "
            "train; choose one of the two: `time` to test on later rows, or `groups` to test on new groups"
        )
    return returning
