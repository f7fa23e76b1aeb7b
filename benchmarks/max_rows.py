"""Fitting a file that is larger than memory, and what its sample costs where all the rows fit too."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

from benchmarks import files
from benchmarks.raw_tables import FRESH_SPLITS, table
from benchmarks.timing import megabytes
from polars_imb import imb
from polars_imb.model import TunedClassifier

_OPTIONS = {"metric": "recall", "max_flag_rate": 0.002, "random_state": 0}
_NEW_ROWS = 4_000_000


def large_file(rows: int) -> Iterator[str]:
    """With 0.1% rare rows. The last rows of the file are new to the model."""
    with tempfile.TemporaryDirectory() as folder:
        files.write(path := Path(folder, "rows.parquet"), rows + _NEW_ROWS, 250_000, 0.001)
        command = [sys.executable, "-m", "benchmarks.max_rows", str(path), str(rows)]
        seconds, peak, flagged, mean = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        scan, started = pl.scan_parquet(path).head(rows), time.perf_counter()
        for _ in scan.collect_batches():
            pass
        read = time.perf_counter() - started
        rare = scan.select(pl.col("y").sum()).collect().item()
        sample = imb(scan).random_under("y", max_count=2_000_000 - rare, weights=True, seed=0).collect()
        started = time.perf_counter()
        TunedClassifier(**_OPTIONS).fit(sample, "y")
        fit = time.perf_counter() - started
    yield "| rows | fit | one read | a fit of the sample | peak | budget used | mean probability / prevalence |"
    yield "|--:|--:|--:|--:|--:|--:|--:|"
    times = f"{seconds:.0f} s | {read:.0f} s | {fit:.0f} s"
    yield f"| {rows / 1e6:g}M | {times} | {peak:.0f} MB | {flagged:.0%} | {mean:.2f} |"


def sample_cost(folder: Path) -> Iterator[str]:
    """Average precision, as a mean over three splits."""
    yield "| table | all rows | a quarter | a tenth |\n|---|--:|--:|--:|"
    for name in ("creditcard", "flights", "travel_claims"):
        found = []
        for split in FRESH_SPLITS:
            data = table(folder, name, split)
            for share in (1, 0.25, 0.1):
                model = TunedClassifier(max_rows=int(share * data.train.height), random_state=split, **data.options)
                scored = imb(data.test).with_predictions(model.fit(data.train, data.target))
                found.append(average_precision_score(scored[data.target] == model.positive_, scored["imb_probability"]))
        yield f"| {name} | " + " | ".join(f"{mean:.3f}" for mean in np.reshape(found, (-1, 3)).mean(axis=0)) + " |"


if __name__ == "__main__":
    _scan, _rows, _started = pl.scan_parquet(sys.argv[1]), int(sys.argv[2]), time.perf_counter()
    _model = TunedClassifier(**_OPTIONS).fit(_scan.head(_rows), "y")
    _seconds, _peak = time.perf_counter() - _started, megabytes("VmHWM")
    _new = imb(_scan.slice(_rows)).with_predictions(_model).select("imb_prediction", "imb_probability", "y")
    _flagged, _mean, _prevalence = _new.mean().collect().row(0)
    print(json.dumps([_seconds, _peak, _flagged / _OPTIONS["max_flag_rate"], _mean / _prevalence]))
