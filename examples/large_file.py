"""
Resample a Parquet file without ever holding it in memory. The file is made up here, and removed afterwards.

    python examples/large_file.py [ROWS]    # 10 million by default, about 400 MB
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import polars_imb

ROWS = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000
PART = 250_000


def write_parts(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for start in range(0, ROWS, PART):
        ids = np.arange(start, min(start + PART, ROWS))
        fraud = rng.random(len(ids)) < 0.001
        features = {f"x{i}": rng.standard_normal(len(ids), "f4") + fraud for i in range(8)}
        pl.DataFrame({"id": ids, **features, "fraud": fraud}).write_parquet(folder / f"part-{start:012}.parquet")


with tempfile.TemporaryDirectory() as folder, polars_imb.Config(memory_budget="100MB", temp_dir=folder):
    write_parts(Path(folder))
    payments, result = pl.scan_parquet(Path(folder, "part-*.parquet")), Path(folder, "train.parquet")
    print(payments.imb.class_counts("fraud").collect())

    started = time.perf_counter()
    (
        payments.imb.random_under("fraud", ratio=10, seed=0)
        .imb.smote("fraud", seed=0)
        .imb.tomek_links("fraud")
        .sink_parquet(result)
    )
    print(f"Resampled {ROWS:,} rows in {time.perf_counter() - started:.1f} s")
    print(pl.scan_parquet(result).imb.class_counts("fraud").collect())
