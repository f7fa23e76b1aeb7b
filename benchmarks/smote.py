"""SMOTE on real tables: against the speed of memory, as a process's first search, and through `Sampler`."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from imblearn.over_sampling import SMOTE

from benchmarks.data import peer_arrays, real_table
from benchmarks.real import TABLES, load_kernels, run_chain
from benchmarks.timing import best_time, duration
from polars_imb.model import Sampler


def run(folder: Path, only: str) -> Iterator[str]:
    yield "| table | `smote` | against a read and a write | first search | `Sampler`, NumPy | `Sampler`, pandas |"
    yield "|---|--:|--:|--:|--:|--:|"
    load_kernels(folder)
    for name in [name for name in TABLES if only in name]:
        frame = real_table(folder, name)
        ours, result = best_time(partial(run_chain, "smote", frame))
        cells = [duration(ours), "", f"{_first_call(folder, name, 'peer') / _first_call(folder, name, 'ours'):.1f}×"]
        if not any(dtype == pl.String for dtype in frame.drop("y").dtypes):
            cells[1] = f"{ours / best_time(partial(_read_and_write, frame, result.height - frame.height))[0]:.1f}"
            numbers = frame.drop("y").select(pl.all().to_physical()).fill_null(strategy="mean")  # as the peer needs
            tables = peer_arrays(frame, scaled=False), (numbers.to_pandas(), frame["y"].to_pandas())
            cells += [f"{_against_peer(*table):.1f}×" for table in tables]
        yield f"| {name} | " + " | ".join(cells) + " |" * (6 - len(cells))


def _against_peer(x: object, y: object) -> float:
    peer, ours = (best_time(partial(sampler.fit_resample, x, y))[0] for sampler in (SMOTE(), Sampler("smote")))
    return peer / ours


def _read_and_write(frame: pl.DataFrame, new_rows: int) -> object:
    """The least that SMOTE must do: look at every value, and fill the new rows. The old rows are not copied."""
    return frame.drop("y").max(), [np.full(new_rows, 1.0) for _ in frame.columns]


def _first_call(folder: Path, name: str, side: str) -> float:
    """The best of three fresh processes."""
    command = [sys.executable, "-W", "ignore", "-m", "benchmarks.smote", str(folder), name, side]
    return min(float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout) for _ in range(3))


def _time_once(folder: str, name: str, side: str) -> float:
    frame = real_table(Path(folder), name)
    work = partial(run_chain, "smote", frame)
    if side == "peer":
        work = partial(SMOTE().fit_resample, *peer_arrays(frame, scaled=False))
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


if __name__ == "__main__":
    print(_time_once(*sys.argv[1:]))
