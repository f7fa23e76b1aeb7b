"""Partitioned Parquet input: time and memory on local threads, and how work spreads over Dask workers. Linux only."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil

from benchmarks.timing import megabytes
from polars_imb.distributed import scan_parquet

FILE_ROWS = 5_000_000
JOBS: dict[str, Callable[[Any], Any]] = {
    "plain copy": lambda rows: rows,
    "smote, to ratio=100": lambda rows: rows.imb.smote("y", ratio=100, seed=0),
    "tomek_links": lambda rows: rows.imb.tomek_links("y"),
    "edited_nn": lambda rows: rows.imb.edited_nn("y"),
    "smote, then Tomek": lambda rows: rows.imb.smote("y", ratio=100, seed=0).imb.tomek_links("y"),
}


def partitions(rows: int, only: str) -> Iterator[str]:
    """Four Float32 features with 0.1% rare, from a folder to a folder, each job in a process of its own."""
    yield "| method | rows | time | against a copy | peak memory |\n|---|--:|--:|--:|--:|"
    with tempfile.TemporaryDirectory() as folder:
        _write(Path(folder), rows, features=4, rare=0.001)
        copy = 0.0
        for name in [name for name in JOBS if name == "plain copy" or any(part in name for part in only.split("|"))]:
            found = _in_process(name, folder, workers=0)
            copy = copy or found["seconds"]
            times = f"{found['seconds']:.1f} s | {found['seconds'] / copy:.1f}×"
            yield f"| {name} | {rows / 1e6:,g}M | {times} | {found['peak']:,.0f} MB |"


def workers() -> Iterator[str]:
    """A job that is mostly search: Tomek links among 4M rows of fourteen features, with 2% rare."""
    yield "| runs on | time | against local threads | client and scheduler CPU | with no tasks to start | bytes moved |"
    yield "|---|--:|--:|--:|--:|--:|"
    with tempfile.TemporaryDirectory() as folder:
        _write(Path(folder), 4_000_000, features=14, rare=0.02)
        size, local = sum(path.stat().st_size for path in Path(folder).iterdir()), 0.0
        for count, name in enumerate(["local threads", "one worker of one thread", "two such workers"]):
            found = _in_process("tomek_links", folder, count)
            local = local or found["seconds"]
            cpu = f"{found['cpu']:.2f} s | {found['idle']:.2f} s"
            moved = f"{cpu} | {found['bytes'] / 1e6:.0f} MB of {size / 1e6:.0f} MB" if count else " | | "
            yield f"| {name} | {found['seconds']:.1f} s | {found['seconds'] / local:.2f}× | {moved} |"


def _write(folder: Path, rows: int, features: int, rare: float) -> None:
    """The rare class is one standard deviation off in each feature."""
    rng = np.random.default_rng(0)
    for start in range(0, rows, FILE_ROWS):
        y = rng.random(min(FILE_ROWS, rows - start), "f4") < rare
        frame = pl.DataFrame({**{f"x{i}": rng.standard_normal(len(y), "f4") + y for i in range(features)}, "y": y})
        frame.write_parquet(folder / f"{start:012}.parquet", compression="uncompressed", row_group_size=250_000)


def _in_process(name: str, folder: str, workers: int) -> dict[str, float]:
    command = [sys.executable, "-m", "benchmarks.cluster", name, folder, str(workers)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def _measure(name: str, folder: str, workers: int) -> None:
    client = None
    if workers:
        from distributed import Client

        client = Client(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        scan_parquet(folder, client=client).imb.ratio("y")  # so that the workers have imported Polars

    def clocks() -> np.ndarray:
        return np.array([time.perf_counter(), time.process_time(), psutil.net_io_counters(True)["lo"].bytes_sent])

    with tempfile.TemporaryDirectory() as output:
        started = clocks()
        JOBS[name](scan_parquet(folder, client=client)).sink_parquet(output, compression="uncompressed")
        seconds, cpu, moved = clocks() - started
    peak, idle = megabytes("VmHWM"), 0.0
    if client is not None:  # what Dask's own heartbeats and monitors take, while the workers are busy for as long
        started = clocks()
        client.gather(client.map(_keep_busy, [seconds] * workers, pure=False))
        idle = (clocks() - started)[1]
        client.close()
    print(json.dumps({"seconds": seconds, "cpu": cpu, "idle": idle, "bytes": moved, "peak": peak}))


def _keep_busy(seconds: float) -> None:
    values, end = np.ones(10**6), time.perf_counter() + seconds
    while time.perf_counter() < end:
        np.sqrt(values, out=values)


if __name__ == "__main__":
    _measure(sys.argv[1], sys.argv[2], int(sys.argv[3]))
