"""Parquet files as partitions: runs of row groups, which are read where they are needed."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from polars_imb._execution.executor import Executor
from polars_imb._execution.partitions import Partition
from polars_imb._utils import tuning
from polars_imb._utils.arrays import spans, starts
from polars_imb._utils.columns import col, unused_name
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.progress import steps

Paths: TypeAlias = str | Path | Sequence[str | Path]


@dataclass(frozen=True)
class ParquetPartition:
    path: str
    start: int
    height: int
    schema: pl.Schema  # of the columns in the file
    path_values: pl.DataFrame  # one row, of the columns in its path
    storage_options: dict[str, Any] | None
    in_memory = False

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        scan = pl.scan_parquet(
            self.path, schema=self.schema, glob=False, hive_partitioning=False, storage_options=self.storage_options
        )
        stored = [name for name in columns if name in self.schema] or self.schema.names()[:1]
        rows = scan.slice(self.start, self.height).select(map(col, stored)).collect()
        if rows.height != self.height:
            raise ImbalanceError(f"{self.path} changed while it was being read")
        if stored == columns:
            return rows
        return pl.DataFrame([*rows, *(column.new_from_index(0, self.height) for column in self.path_values)])[
            list(columns)
        ]


@dataclass(frozen=True)
class ParquetFiles:
    """Polars finds the files and their schema, so that globs, folders and Hive partitions are read as it reads them."""

    paths: Paths
    hive_partitioning: bool | None
    storage_options: dict[str, Any] | None

    def scan(self, **options: Any) -> pl.LazyFrame:
        options = {"hive_partitioning": self.hive_partitioning, **options}
        paths: Any = self.paths if isinstance(self.paths, str | Path) else list(self.paths)
        return pl.scan_parquet(paths, storage_options=self.storage_options, **options)

    def partitions(self, executor: Executor) -> list[Partition]:
        schema, stored = self.scan().collect_schema(), self.scan(hive_partitioning=False).collect_schema()
        in_paths, path = [name for name in schema if name not in stored], unused_name("path", schema)
        scan = self.scan(include_file_paths=path)
        # These columns are constant in a file, so their runs come from the footers alone.
        files, *runs = (scan.select(col(name).rle().alias("run")).unnest("run").collect() for name in [path, *in_paths])
        firsts = starts(files["len"].cast(pl.Int64).to_numpy())
        columns = [
            own["value"].gather(own["len"].cast(pl.Int64).cum_sum().search_sorted(firsts, "right")) for own in runs
        ]
        values = pl.DataFrame(dict(zip(in_paths, columns, strict=True)))
        in_file = pl.Schema({name: schema[name] for name in stored})
        whole = [
            ParquetPartition(self._located(name), 0, height, in_file, values[place : place + 1], self.storage_options)
            for place, (height, name) in enumerate(files.select("len", "value").rows())
        ]
        return [part for parts in steps(executor.map(_cut, whole), "reading footers", len(whole)) for part in parts]

    @staticmethod
    def _located(path: str) -> str:
        """Workers may have another working folder."""
        return path if is_remote(path) else str(Path(path).absolute())


def is_remote(path: str | Path) -> bool:
    return "://" in str(path)


def _cut(file: ParquetPartition) -> list[ParquetPartition]:
    """Join small row groups and cut huge ones. In object storage, Polars does not say where they lie."""
    cells = sum(math.prod(getattr(dtype, "shape", ())) for dtype in file.schema.values())
    groups, row_bytes, copies = [file.height], 8.0 * cells, 1
    if not is_remote(file.path):
        import pyarrow.parquet as pq

        footer = pq.read_metadata(file.path)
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
