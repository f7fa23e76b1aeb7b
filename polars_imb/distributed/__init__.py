"""Parquet files of any size, on this machine's threads or on a Dask cluster."""

from polars_imb.distributed._frame import PartitionedFrame
from polars_imb.distributed._scan import scan_parquet

__all__ = ["PartitionedFrame", "scan_parquet"]
