"""What the methods need of a frame, whichever kind it is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

import polars as pl

from polars_imb._engine.delivery import Job
from polars_imb._engine.lineage import Lineage, lineage_of
from polars_imb._queries.groups import Groups
from polars_imb._queries.scored import Scored
from polars_imb._queries.tables import AnyFrame
from polars_imb._queries.thresholds.search import Objective
from polars_imb._queries.weights.class_weights import Weighting
from polars_imb._utils.columns import Frame, Schema, dtype_of
from polars_imb._utils.errors import ImbalanceError

FrameT = TypeVar("FrameT")  # what a method gives that goes on with the rows
TableT = TypeVar("TableT")  # what one gives that sums them up


class Base(ABC, Generic[FrameT, TableT]):
    _schema: Schema
    _frame: Any  # an eager, a lazy or a partitioned frame
    _may_vary: bool  # whether two readings could give different rows

    def __init__(self, frame: FrameT) -> None:
        self._lineage = lineage_of(frame)

    @property
    @abstractmethod
    def _rows(self) -> AnyFrame: ...

    @abstractmethod
    def _require_local(self, method: str) -> Frame:
        """All rows as one frame, for a method that needs more than sums."""

    @abstractmethod
    def _table(self, result: Frame) -> TableT: ...

    @abstractmethod
    def _run(self, job: Job, lineage: Lineage) -> FrameT: ...

    @abstractmethod
    def _halves(self, job: Job, side: str) -> tuple[FrameT, FrameT]:
        """The rows of a job's result where its column `side` is `TRAIN`, and where it is `TEST`."""

    @abstractmethod
    def _with_columns(self, *columns: pl.Expr, given: Iterable[object] = ()) -> FrameT:
        """Add columns that each row decides for itself, unless something `given` by the user looks at others."""

    @abstractmethod
    def _map_batches(self, name: str, schema: Schema, function: Callable[[pl.DataFrame], pl.DataFrame]) -> FrameT:
        """Apply a function to the rows in batches of any size, and join its results, which have this schema."""

    @abstractmethod
    def _with_weights(self, weighting: Weighting, groups: Groups) -> FrameT: ...

    @abstractmethod
    def _for_thresholds(self, objective: Objective, scored: Scored, groups: Groups) -> Frame:
        """A table for `scored` that has the same best thresholds as the frame."""

    def _has_lists(self, target: str, **unfit: object) -> bool:
        """Whether the target has a list of labels in each row, with which the `unfit` options cannot go."""
        listed = isinstance(dtype_of(self._schema, target), pl.List)
        if listed and (given := [name for name, value in unfit.items() if value is not None]):
            raise ImbalanceError(f"column {target!r} has a list of labels in each row, so `{given[0]}` does not apply")
        return listed
