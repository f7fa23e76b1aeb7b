"""Times this checkout against another, each in a process of its own, through the public interface alone."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import files
from benchmarks.data import Data, load, real_table
from benchmarks.timing import Result

_SCRIPT = """
import json, runpy, sys, warnings, polars as pl, polars_imb
warnings.simplefilter("ignore")
best_time, rows = runpy.run_path(sys.argv[1])["best_time"], pl.read_parquet(sys.argv[2]).rechunk()
calls = json.loads(sys.argv[3])
def work(frame):
    for method, options in calls:
        frame = getattr(frame.imb, method)("y", **options)
print(best_time(lambda: work(rows))[0])
"""
_GROUPS_SCRIPT = """
import runpy, sys, numpy as np, polars as pl, polars_imb
rng = np.random.default_rng(0)
y = np.arange(10**6) % 20 < 4
score = 1 / (1 + np.exp(1 - 2 * y - rng.normal(size=len(y))))
rows = pl.DataFrame({"y": y, "score": score, "guess": score > 0.5, "group": np.arange(len(y)) // 20})
rows = rows.with_columns(weight=rng.random(len(y))).sample(fraction=1, shuffle=True, seed=0)
print(runpy.run_path(sys.argv[1])["best_time"](eval("lambda: rows." + sys.argv[2]))[0])
"""
GROUPED_CALLS = {
    "best_threshold": 'imb.best_threshold("y", "score", by="group")',
    "best_threshold, with costs": 'imb.best_threshold("y", "score", costs={(True, False): 5}, by="group")',
    "best_threshold, weighted": 'imb.best_threshold("y", "score", weight="weight", by="group")',
    "best_threshold, expression": 'group_by("group").agg(pl.col("score").imb.best_threshold("y"))',
    "threshold_curve": 'imb.threshold_curve("y", "score", by="group")',
    "metrics": 'imb.metrics("y", "guess", by="group")',
    "metrics, with a score": 'imb.metrics("y", "guess", score="score", by="group")',
    "with_weights": 'imb.with_weights("y", by="group")',
    "weights, expression": 'select(pl.col("y").imb.weights().over("group"))',
}
_FILE_SCRIPT = """
import sys, time, polars as pl, polars_imb
started = time.perf_counter()
pl.scan_parquet(sys.argv[1] + "/in.parquet").imb.smote("y", seed=0).sink_parquet(sys.argv[1] + "/out.parquet")
print(time.perf_counter() - started)
"""
_SMOTE, _TOMEK, _ENN = ("smote", {"seed": 0}), ("tomek_links", {}), ("edited_nn", {})
_BY = {"by": "group"}
# The calls, the data and the target.
CASES = [
    ([_ENN], "flights", 30),
    ([_TOMEK], "flights", 12),
    ([_SMOTE, _TOMEK], "flights", 25),
    ([("edited_nn", {"metric": "manhattan"})], "every 20th flight, Manhattan", 50),
    ([_SMOTE], Data(500_000, 10, "30% minority"), 5),
    ([_TOMEK], Data(500_000, 10, "30% minority"), 8),
    ([("adasyn", {"seed": 0})], Data(10**6, 10), 3),
    *(([(method, _BY)], "10,000 groups of 20", 1) for method in ("random_under", "smote", "tomek_links", "edited_nn")),
]


def run(release: Path, folder: Path, only: str) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "rows.parquet")
        for calls, data, target in CASES:
            name = " + ".join(method for method, _ in calls)
            if only in name:
                _rows(data, folder).write_parquet(path)
                times = [_time(checkout, path, calls) for checkout in (release, Path(__file__).parent.parent)]
                yield Result(name, str(data), *times, target, "")


def small_groups(release: Path, only: str) -> Iterator[Result]:
    checkouts, timing = (release, Path(__file__).parent.parent), Path(__file__).with_name("timing.py")
    for name, call in GROUPED_CALLS.items():
        if only in name:
            times = [_python(checkout, _GROUPS_SCRIPT, timing, call) for checkout in checkouts]
            yield Result(name, "50,000 groups of 20, shuffled", *times, 1, "")


def large_file(release: Path, rows: int) -> Iterator[Result]:
    """SMOTE from one Parquet file to another, as in the `files` suite."""
    with tempfile.TemporaryDirectory() as scratch:
        files.write(Path(scratch, "in.parquet"), rows, 250_000, 0.01)
        checkouts = release, Path(__file__).parent.parent
        times = [_python(checkout, _FILE_SCRIPT, scratch) for checkout in checkouts]
        yield Result("smote", f"a file of {rows / 1e6:g}M × 10", *times, 4, "")


def _rows(data: Data | str, folder: Path) -> pl.DataFrame:
    if isinstance(data, Data):
        return load(data)[2]
    if "flight" in data:
        return real_table(folder, "flights").gather_every(1 if data == "flights" else 20)
    place = pl.int_range(pl.len())
    rows = pl.DataFrame(np.random.default_rng(0).normal(size=(200_000, 4)))
    return rows.with_columns(y=place % 20 < 4, group=place // 20)


def _time(checkout: Path, path: Path, calls: object) -> float:
    return _python(checkout, _SCRIPT, Path(__file__).with_name("timing.py"), path, json.dumps(calls))


def _python(checkout: Path, script: str, *arguments: str | Path) -> float:
    command, environment = [sys.executable, "-P", "-c", script, *arguments], {"PYTHONPATH": str(checkout.resolve())}
    return float(subprocess.run(command, env=os.environ | environment, check=True, stdout=subprocess.PIPE).stdout)
