"""The methods' way into a DataFrame, a LazyFrame or a PyArrow table, and back to the kind that it came as."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, cast

import polars as pl

from polars_imb._engine.delivery import Job, deliver, in_batches
from polars_imb._engine.lineage import Lineage, with_lineage
from polars_imb._features.column_roles import WEIGHT
from polars_imb._namespace.base import Base, FrameT
from polars_imb._queries.groups import Groups
from polars_imb._queries.scored import Scored
from polars_imb._queries.thresholds.search import Objective
from polars_imb._queries.weights.class_weights import Weighting
from polars_imb._splitting.split import TEST, TRAIN, one_side
from polars_imb._utils.arrow import to_table
from polars_imb._utils.columns import Frame, Schema


class Local(Base[FrameT, FrameT]):
    def __init__(self, frame: FrameT) -> None:
        super().__init__(frame)
        self._given = frame
        self._frame: Frame = frame if isinstance(frame, pl.DataFrame | pl.LazyFrame) else pl.DataFrame(cast(Any, frame))
        self._may_vary = isinstance(frame, pl.LazyFrame)

    @cached_property
    def _schema(self) -> Schema:  # type: ignore[override]
        return self._frame.collect_schema()

    @property
    def _rows(self) -> Frame:
        return self._frame

    def _require_local(self, method: str) -> Frame:
        return self._frame

    def _table(self, result: Frame) -> FrameT:
        if isinstance(self._given, pl.LazyFrame):
            return cast(FrameT, result.lazy())
        # The rows are in memory already, and the streaming engine would take milliseconds to start.
        frame = result.collect(engine="in-memory") if isinstance(result, pl.LazyFrame) else result
        return cast(FrameT, frame if isinstance(self._given, pl.DataFrame) else self._as_arrow(frame))

    def _run(self, job: Job, lineage: Lineage) -> FrameT:
        return with_lineage(self._table(deliver(self._frame, job)), lineage)

    def _halves(self, job: Job, side: str) -> tuple[FrameT, FrameT]:
        marked = deliver(self._frame, job)
        return self._table(one_side(side, TRAIN, marked)), self._table(one_side(side, TEST, marked))

    def _with_columns(self, *columns: pl.Expr, given: Iterable[object] = ()) -> FrameT:
        # Only a lazy query works out a repeated part of an expression once.
        return with_lineage(self._table(self._frame.lazy().with_columns(columns)), self._lineage)

    def _map_batches(self, name: str, schema: Schema, function: Callable[[pl.DataFrame], pl.DataFrame]) -> FrameT:
        return with_lineage(self._table(in_batches(self._frame, name, schema, function)), self._lineage)

    def _with_weights(self, weighting: Weighting, groups: Groups) -> FrameT:
        return self._with_columns(weighting.within(groups).alias(WEIGHT))

    def _for_thresholds(self, objective: Objective, scored: Scored, groups: Groups) -> Frame:
        return scored.table(self._frame, groups)

    def _as_arrow(self, frame: pl.DataFrame) -> Any:
        given = cast(Any, self._given).schema
        # pandas' metadata describes an index over the rows that were there before.
        metadata = {key: value for key, value in (given.metadata or {}).items() if key != b"pandas"}
        kept = [column.name for column in frame if self._schema.get(column.name) == column.dtype]
        return to_table(frame, given.with_metadata(metadata) if metadata else given.remove_metadata(), kept)
