"""The way back from Polars to the Arrow types that a table came with."""

from __future__ import annotations

from typing import Any

import polars as pl


def to_table(frame: pl.DataFrame, given: Any, kept: list[str]) -> Any:
    """Convert a frame, giving the `kept` columns their fields from the Arrow schema `given`."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def convert(column: Any, kind: Any) -> Any:
        if pa.types.is_dictionary(kind) and not pa.types.is_dictionary(column.type):
            column = convert(column, kind.value_type).dictionary_encode()
        # Polars holds whole seconds as milliseconds, so a synthetic time may be finer than its type.
        return pc.cast(column, options=pc.CastOptions(kind, allow_time_truncate=True))

    table = frame.to_arrow()
    fields = [given.field(field.name) if field.name in kept else field for field in table.schema]
    columns = [convert(column, field.type) for column, field in zip(table.columns, fields, strict=True)]
    return pa.Table.from_arrays(columns, schema=pa.schema(fields, given.metadata))
