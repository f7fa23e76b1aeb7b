"""Where a partitioned frame begins."""

from __future__ import annotations

from typing import Any

from polars_imb._utils.config import Settings
from polars_imb.distributed._frame import PartitionedFrame
from polars_imb.distributed._parquet import ParquetFiles, Paths


def scan_parquet(
    source: Paths,
    *,
    client: Any = None,
    storage_options: dict[str, Any] | None = None,
    hive_partitioning: bool | None = None,
) -> PartitionedFrame:
    """
    Scan Parquet files for samplers that need no temporary copy, and can run on a cluster.

    The files are listed now, and only their footers are read. Files that arrive later are left out.

    Parameters
    ----------
    source
        A file, folder or glob, or a list of them, as for `pl.scan_parquet`. Every worker must be able to read them.
    client
        A `dask.distributed.Client`. Without one, the work runs on this machine's threads.
    storage_options
        As for `pl.scan_parquet`.
    hive_partitioning
        As for `pl.scan_parquet`.
    """
    if client is not None:
        import polars_imb.distributed._dask  # noqa: F401  (to say at once if Dask is missing)
    files = ParquetFiles(source, hive_partitioning, storage_options)
    settings = Settings().refreshed()
    return PartitionedFrame(files.schema, lambda run: files.partitions(run.executor), files, client, settings)
