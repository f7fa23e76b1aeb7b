"""Parquet files as partitions: runs of row groups, which are read where they are needed."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl
import polars.selectors as cs

from polars_imb._execution.executor import Executor
from polars_imb._execution.files import LocalFile, file_changed, is_remote, located, unchanged
from polars_imb._execution.partitions import Partition
from polars_imb._utils import tuning
from polars_imb._utils.arrays import spans, starts
from polars_imb._utils.columns import col, unused_name
from polars_imb._utils.progress import steps

Paths: TypeAlias = str | Path | Sequence[str | Path]

_DIGEST_ROWS = 1024


@dataclass(frozen=True)
class ParquetPartition:
    path: str
    start: int
    height: int
    schema: pl.Schema  # of the columns in the file
    path_values: pl.DataFrame  # one row of the Hive keys, which take the place of any columns of their names
    storage_options: dict[str, Any] | None
    local_file: LocalFile | None
    in_memory = False

    def scan(self) -> pl.LazyFrame:
        """The whole file."""
        return pl.scan_parquet(
            self.path, schema=self.schema, glob=False, hive_partitioning=False, storage_options=self.storage_options
        )

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        stored = [name for name in columns if name not in self.path_values] or self.schema.names()[:1]
        with unchanged([self.local_file] if self.local_file else []):
            rows = self.scan().slice(self.start, self.height).select(map(col, stored)).collect()
        if rows.height != self.height:
            raise file_changed(self.path)
        keys = [key.new_from_index(0, self.height) for key in self.path_values if key.name in columns]
        return rows.with_columns(keys)[list(columns)] if keys else rows


class ParquetFiles:
    """
    The files that some paths stand for when this is made. Files that arrive later are not among them.

    Polars finds the files and their schema, so that globs, folders and Hive partitions are read as it reads them.
    """

    def __init__(self, paths: Paths, hive_partitioning: bool | None, storage_options: dict[str, Any] | None) -> None:
        self.paths, self.storage_options = paths, storage_options
        source: Any = paths if isinstance(paths, str | Path) else list(paths)
        scan = partial(pl.scan_parquet, source, hive_partitioning=hive_partitioning, storage_options=storage_options)
        self.schema = scan().collect_schema()
        stored = scan(hive_partitioning=False).collect_schema()
        hive_keys = scan(schema={}, extra_columns="ignore").collect_schema().names()
        path = unused_name("path", self.schema)
        self._files = []
        for name, height, keys in _listed(scan(include_file_paths=path), path, hive_keys):
            local_file = None if is_remote(name) else LocalFile.at(name)
            self._files.append(ParquetPartition(name, 0, height, stored, keys, storage_options, local_file))
        self._digests: list[int] | None = None

    def partitions(self, executor: Executor) -> list[Partition]:
        if self._digests is None:
            self.check_objects(executor)
        cut = steps(executor.map(_cut, self._files), "reading footers", len(self._files))
        return [part for parts in cut for part in parts]

    def check_objects(self, executor: Executor) -> None:
        """Refuse files in object storage that differ from the first check. Local files are checked at each read."""
        objects = [file for file in self._files if file.local_file is None]
        digests = list(steps(executor.map(_digest, objects), "checking", len(objects)))
        for file, before, now in zip(objects, self._digests or digests, digests, strict=True):
            if before != now:
                raise file_changed(file.path)
        self._digests = digests


def _listed(scan: pl.LazyFrame, path: str, hive_keys: list[str]) -> Iterator[tuple[str, int, pl.DataFrame]]:
    """Each file's path, height and Hive keys. These are constant in a file, so they come from the footers alone."""
    files, *keys = (scan.select(col(name).rle().alias("run")).unnest("run").collect() for name in [path, *hive_keys])
    firsts = starts(files["len"].cast(pl.Int64).to_numpy())
    columns = [key["value"].gather(key["len"].cast(pl.Int64).cum_sum().search_sorted(firsts, "right")) for key in keys]
    values = pl.DataFrame(dict(zip(hive_keys, columns, strict=True)))
    for place, (height, name) in enumerate(files.select("len", "value").rows()):
        yield located(name, decoded=True), height, values[place : place + 1]


def _digest(file: ParquetPartition) -> int:
    """Polars gives no version of an object, so its height and first rows stand in for one."""
    height, head = pl.collect_all([file.scan().select(pl.len()), file.scan().head(_DIGEST_ROWS)])
    plain = head.cast({cs.categorical(): pl.String})
    return hash((height.item(), *plain.hash_rows()))


def _footer(file: ParquetPartition) -> Any:
    """None in object storage, and for the dtypes that PyArrow cannot read, such as Int128."""
    if file.local_file is None:
        return None
    import pyarrow.parquet as pq

    with unchanged([file.local_file]), suppress(NotImplementedError):
        return pq.read_metadata(file.path)


def _cut(file: ParquetPartition) -> list[ParquetPartition]:
    """Join small row groups and cut huge ones. Without a footer, the file counts as one row group."""
    cells = sum(math.prod(getattr(dtype, "shape", ())) for dtype in file.schema.values())
    groups, row_bytes, copies = [file.height], 8.0 * cells, 1
    if (footer := _footer(file)) is not None:
        stored = [footer.row_group(number) for number in range(footer.num_row_groups)]
        groups = [group.num_rows for group in stored]
        copies = max(1, file.height // footer.num_rows)  # of a file that is listed several times running
        row_bytes = max(row_bytes, sum(group.total_byte_size for group in stored) / footer.num_rows)
    most = max(1, int(tuning.PARQUET_BYTES / row_bytes))
    heights = [0]
    for rows in groups:
        pieces = [rows] if rows <= 2 * most else [span.stop - span.start for span in spans(rows, most)]
        for piece in pieces:
            if heights[-1] and heights[-1] + piece > most:
                heights.append(0)
            heights[-1] += piece
    firsts = itertools.accumulate(heights, initial=0)
    return [replace(file, start=start, height=height) for start, height in zip(firsts, heights, strict=False)] * copies
