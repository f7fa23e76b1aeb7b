"""Time and peak memory from one Parquet file to another, each case in a process of its own."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from benchmarks.timing import megabytes
from polars_imb import imb

FOUR = ["x0", "x1", "x2", "x3"]
SCORE = 1 / (1 + (-pl.col("x0").cast(pl.Float64) - pl.col("x1")).exp())
TEXT = pl.format("the id of a row of class {}", "y")


def _chart(rows: pl.LazyFrame) -> pl.LazyFrame:
    chart = imb(rows.with_columns(score=SCORE)).plot.thresholds("y", "score")
    return pl.LazyFrame({"chart": [chart.to_json()]})


def _chain(rows: pl.LazyFrame) -> pl.LazyFrame:
    fewer = imb(rows).random_under("y", ratio=5, seed=0)
    return imb(imb(fewer).smote("y", features=FOUR, seed=0)).tomek_links("y", features=FOUR)


# The share of rare rows, and the query.
CASES: dict[str, tuple[float, Callable[[pl.LazyFrame], pl.LazyFrame]]] = {
    "plain copy": (0.01, lambda rows: rows),
    "random_under": (0.01, lambda rows: imb(rows).random_under("y", seed=0)),
    "random_over": (0.01, lambda rows: imb(rows).random_over("y", seed=0)),
    "smote": (0.01, lambda rows: imb(rows).smote("y", seed=0)),
    "borderline_smote": (0.001, lambda rows: imb(rows).borderline_smote("y", features=FOUR, seed=0)),
    "adasyn": (0.001, lambda rows: imb(rows).adasyn("y", features=FOUR, seed=0)),
    "tomek_links": (0.001, lambda rows: imb(rows).tomek_links("y", features=FOUR)),
    "random_under, with a text id": (0.001, lambda rows: imb(rows.with_columns(id=TEXT)).random_under("y", seed=0)),
    "under, SMOTE, Tomek": (0.001, _chain),
    "split, the training rows": (0.001, lambda rows: imb(rows).split("y", seed=0)[0]),
    "metrics, with a score": (
        0.001,
        lambda rows: imb(rows.with_columns(guess=SCORE > 0.9, score=SCORE)).metrics("y", "guess", "score"),
    ),
    "plot.thresholds": (0.001, _chart),
}


def run(rows: int, row_group: int, only: str = "") -> Iterator[str]:
    yield "| method | rows | rare | time | against a copy | peak memory |\n|---|--:|--:|--:|--:|--:|"
    with tempfile.TemporaryDirectory() as folder:
        source, written, copy = Path(folder, "in.parquet"), None, 0.0
        for name, (rare, _) in CASES.items():
            if name != "plain copy" and not any(part in name for part in only.split("|")):
                continue
            if written != rare:
                write(source, rows, row_group, written := rare)
            command = [sys.executable, "-m", "benchmarks.files", name, source, Path(folder, "out.parquet")]
            seconds, peak = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
            copy = copy or seconds
            yield f"| {name} | {rows / 1e6:g}M | {rare:.1%} | {seconds:.1f} s | {seconds / copy:.1f}× | {peak:.0f} MB |"


def write(path: Path, rows: int, row_group: int, rare: float) -> None:
    """Ten Float32 features, with the rare class one standard deviation off in each."""
    rng, writer = np.random.default_rng(0), None
    for start in range(0, rows, row_group):
        y = (rng.random(min(row_group, rows - start)) < rare).astype(np.int8)
        table = pl.DataFrame({**{f"x{i}": rng.standard_normal(len(y), "f4") + y for i in range(10)}, "y": y}).to_arrow()
        writer = writer or pq.ParquetWriter(path, table.schema, use_dictionary=False)
        writer.write_table(table, row_group)
    assert writer is not None
    writer.close()


def _measure(name: str, source: str, sink: str) -> None:
    started = time.perf_counter()
    CASES[name][1](pl.scan_parquet(source)).sink_parquet(sink)
    seconds = time.perf_counter() - started
    print(json.dumps([seconds, megabytes("VmHWM")]))


if __name__ == "__main__":
    _measure(*sys.argv[1:])
