"""What every frame method starts from: the frame, and the way back to the kind it came as."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Generic, TypeVar, cast

import polars as pl

from polars_imb._core.lineage import Lineage, lineage_of, with_lineage
from polars_imb._utils.arrow import to_table
from polars_imb._utils.columns import Frame, Schema

FrameT = TypeVar("FrameT")


class Base(Generic[FrameT]):
    def __init__(self, frame: FrameT) -> None:
        self._given, self._lineage = frame, lineage_of(frame)
        self._frame: Frame = frame if isinstance(frame, pl.DataFrame | pl.LazyFrame) else pl.DataFrame(cast(Any, frame))

    @cached_property
    def _schema(self) -> Schema:
        return self._frame.collect_schema()

    def _as_given(self, result: Frame) -> FrameT:
        """A LazyFrame for a LazyFrame, a DataFrame for a DataFrame, and a table for a PyArrow table."""
        if isinstance(self._given, pl.LazyFrame):
            return cast(FrameT, result.lazy())
        frame = result.collect() if isinstance(result, pl.LazyFrame) else result
        return cast(FrameT, frame if isinstance(self._given, pl.DataFrame) else self._as_table(frame))

    def _as_next_step(self, result: Frame, lineage: Lineage | None = None) -> FrameT:
        """Like `_as_given`, for a result that goes on with this frame's rows."""
        return with_lineage(self._as_given(result), lineage or self._lineage)

    def _as_table(self, frame: pl.DataFrame) -> Any:
        given = cast(Any, self._given).schema
        # pandas' metadata describes an index over the rows that were there before.
        metadata = {key: value for key, value in (given.metadata or {}).items() if key != b"pandas"}
        kept = [column.name for column in frame if self._schema.get(column.name) == column.dtype]
        return to_table(frame, given.with_metadata(metadata) if metadata else given.remove_metadata(), kept)
