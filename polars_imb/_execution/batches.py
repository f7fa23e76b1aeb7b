"""Runs a lazy query once, in pieces of a bounded number of bytes."""

from __future__ import annotations

import re
from collections.abc import Iterator

import polars as pl

from polars_imb._utils import tuning

_PROBE_ROWS = 256
_SLICED_SCAN = re.compile(r"^ *Parquet SCAN .*\n.*\n *SLICE: Positive", re.MULTILINE)


def read_batches(query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    return _slices(query) if _scans_wide_rows(query) else _streamed(query)


def _streamed(query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """Polars' own batches are taken as they come, since only they know how large a row is."""
    waiting: list[pl.DataFrame] = []
    size = 0.0
    for batch in query.collect_batches():
        waiting.append(batch)
        size += batch.estimated_size()
        if size >= tuning.PIECE_BYTES:
            yield pl.concat(waiting)
            waiting, size = [], 0
    if waiting:
        yield pl.concat(waiting)


def _slices(query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """A stream decodes several whole row groups ahead, which for long texts or embeddings is gigabytes."""
    start, rows = 0, _PROBE_ROWS
    while (piece := query.slice(start, rows).collect()).height:
        yield piece
        start += piece.height
        rows = max(1, min(4 * rows, int(piece.height * tuning.SLICE_BYTES / piece.estimated_size())))


def _scans_wide_rows(query: pl.LazyFrame) -> bool:
    """Whether the rows are wide, and Polars takes a slice of them straight from a Parquet file."""
    if not any(dtype.is_nested() or dtype in (pl.String, pl.Binary) for dtype in query.collect_schema().values()):
        return False
    plan = query.slice(1, 1).explain()
    if not _SLICED_SCAN.search(plan) or re.search(r"SLICE\[|UNION|JOIN|PYTHON|python_udf", plan):
        return False
    return query.head(_PROBE_ROWS).collect().estimated_size() > _PROBE_ROWS * tuning.WIDE_ROW_BYTES
