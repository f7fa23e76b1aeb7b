"""Runs a lazy query once, in pieces of a bounded number of bytes."""

from __future__ import annotations

from collections.abc import Iterator

import polars as pl

from polars_imb._execution.files import LocalFile, located, unchanged
from polars_imb._utils import tuning, unstable

_PROBE_ROWS = 256
_SLICES_PER_ROW_GROUP = 16


def read_batches(query: pl.LazyFrame, *, for_slow_work: bool = False) -> Iterator[pl.DataFrame]:
    """Reading ahead gains nothing `for_slow_work`, and costs memory."""
    in_slices = unstable.is_row_wise_scan(query) if for_slow_work else _scans_wide_rows(query)
    paths = unstable.local_files(query) if in_slices else None
    # The row groups of files in object storage are not known, so only wide rows are worth the risk of long ones.
    if paths is None or (not paths and not _scans_wide_rows(query)):
        return _streamed(query)
    return _slices(query, [LocalFile.at(located(path, decoded=True)) for path in paths])


def _streamed(query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """Polars' own batches are taken as they come, since only they know how large a row is."""
    waiting: list[pl.DataFrame] = []
    size = 0.0
    for batch in unstable.collect_batches(query):
        waiting.append(batch)
        size += batch.estimated_size()
        if size >= tuning.PIECE_BYTES:
            yield pl.concat(waiting)
            waiting, size = [], 0
    if waiting:
        yield pl.concat(waiting)


def _slices(query: pl.LazyFrame, files: list[LocalFile]) -> Iterator[pl.DataFrame]:
    """A stream decodes several whole row groups ahead, which for long texts or embeddings is gigabytes."""
    start, rows = 0, _PROBE_ROWS
    with unchanged(files):  # each slice opens them anew
        # Each slice decodes its row group from the start, so a long group is cut into only a few.
        least_rows = max((_longest_row_group(file) for file in files), default=0) // _SLICES_PER_ROW_GROUP
        while (piece := query.slice(start, rows).collect()).height:
            yield piece
            start += piece.height
            fitting = int(piece.height * tuning.SLICE_BYTES / piece.estimated_size())
            rows = max(1, least_rows, min(4 * rows, fitting))


def _longest_row_group(file: LocalFile) -> int:
    import pyarrow.parquet as pq

    footer = pq.read_metadata(file.path)
    return max((footer.row_group(group).num_rows for group in range(footer.num_row_groups)), default=0)


def _scans_wide_rows(query: pl.LazyFrame) -> bool:
    """Whether the rows are wide, and Polars takes a slice of them straight from a Parquet file."""
    if not any(dtype.is_nested() or dtype in (pl.String, pl.Binary) for dtype in query.collect_schema().values()):
        return False
    if not unstable.is_row_wise_scan(query):
        return False
    return query.head(_PROBE_ROWS).collect().estimated_size() > _PROBE_ROWS * tuning.WIDE_ROW_BYTES
