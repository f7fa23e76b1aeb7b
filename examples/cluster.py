"""
Run a chain of samplers on a Dask cluster that this program starts. Needs the `dask` extra.

    python examples/cluster.py [ROWS]    # 2 million by default

For a real cluster, give `Client` its scheduler's address, and use paths that every worker can reach.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from dask.distributed import Client

from polars_imb.distributed import scan_parquet


def write_payments(folder: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    for month in range(1, 5):
        fraud = rng.random(rows // 4) < 0.002
        columns = {
            "amount": rng.normal(60 + 90 * fraud, 40).round(2),
            "hour": rng.integers(24 - 18 * fraud),
            "shop": rng.choice(["web", "till", "phone"], len(fraud)),
            "fraud": fraud,
        }
        pl.DataFrame(columns).write_parquet(folder / f"month={month}" / "0.parquet", mkdir=True)


if __name__ == "__main__":  # the workers import this file too
    cluster = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with tempfile.TemporaryDirectory() as folder, Client(**cluster) as client:
        source, train = Path(folder, "payments"), Path(folder, "train")
        write_payments(source, int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000)

        payments = scan_parquet(source, client=client).map_partitions(lambda rows: rows.filter(pl.col("amount") > 0))
        print("Before:", payments.imb.class_counts("fraud"), sep="\n")
        (
            payments.imb.random_under("fraud", ratio=20, seed=0)
            .imb.smote("fraud", seed=0)
            .imb.tomek_links("fraud")
            .sink_parquet(train)
        )
        print("After:", scan_parquet(train, client=client).imb.class_counts("fraud"), sep="\n")
        print(f"The workers wrote {len(list(train.iterdir()))} parts.")
