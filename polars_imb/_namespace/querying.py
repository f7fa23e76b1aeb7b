"""What the methods that build native queries share."""

from __future__ import annotations

import polars as pl

from polars_imb._namespace.base import Base, FrameT
from polars_imb._queries.guards import Column
from polars_imb._queries.labels import Labels


class Querying(Base[FrameT]):
    def _labels(self, name: str) -> Labels:
        return Labels.named(self._schema, name)

    def _weight(self, name: str | None) -> Column | None:
        return Column.optional(self._schema, name)

    def _with_columns(self, *columns: pl.Expr) -> FrameT:
        return self._as_next_step(self._frame.with_columns(columns))
