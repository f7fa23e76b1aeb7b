"""The default model's time to fit and to score, beside a release and one plain LightGBM. Each has all the cores."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.default_model import OURS, RELEASE, fitted, python
from benchmarks.raw_tables import FRESH_SPLITS, TABLES, table
from benchmarks.timing import best_time, duration
from polars_imb import imb
from polars_imb.distributed import scan_parquet

_ROOT, _SPLIT, _ROWS = Path(__file__).parent.parent, FRESH_SPLITS[0], 10**6
_RELEASE_ROWS = 100_000  # The release takes up to a minute for a million rows, so its time for these is multiplied.


def run(folder: Path, release: Path, only: str) -> Iterator[str]:
    yield "| table | fit | release | a million rows | release | LightGBM | one row | release |\n|---|" + "--:|" * 7
    found = []
    for name in (name for name in TABLES if only in name and name != "bird_strikes"):
        checkouts = {OURS: _ROOT, RELEASE: release, "LightGBM": _ROOT}
        ours, old, plain = (_finished(_started(checkout, folder, model, name)) for model, checkout in checkouts.items())
        found.append([ours[0], old[0], ours[1], old[1], plain[1], ours[2], old[2]])
        yield f"| {name} | " + " | ".join(map(duration, found[-1])) + " |"
    yield "| geometric mean | " + " | ".join(map(duration, np.exp(np.log(found).mean(axis=0)))) + " |"


def two_at_once(folder: Path, release: Path) -> Iterator[str]:
    yield "| table | model | one fit | each of two at once | ratio |\n|---|---|--:|--:|--:|"
    for name, model in [("bank", OURS), ("kick", OURS), ("lending_club", OURS), ("bank", RELEASE)]:
        start = partial(_started, _ROOT if model == OURS else release, folder, model, name, "fit only")
        alone, together = _finished(start())[0], max(_finished(process)[0] for process in [start(), start()])
        yield f"| {name} | {model} | {duration(alone)} | {duration(together)} | {together / alone:.1f} |"


def each_call(folder: Path) -> Iterator[str]:
    """Every way to score kick."""
    data = table(folder, "kick", _SPLIT)
    model, rows = fitted(OURS, data, _SPLIT)[0], data.test.sample(_ROWS, with_replacement=True, seed=0)
    alerts = imb(rows).with_predictions(model).filter(imb_prediction=1).head(10_000)
    yield "| call | time |\n|---|--:|"
    with tempfile.TemporaryDirectory() as scratch:
        rows.write_parquet(path := Path(scratch, "rows.parquet"))
        calls = {
            "`predict`, a dict": partial(model.predict, rows.row(0, named=True)),
            "`predict`, one row": partial(model.predict, rows[0]),
            "`predict`, 1,000 rows": partial(model.predict, rows[:1000]),
            "`predict`, a million": partial(model.predict, rows),
            "`with_predictions`, eager": partial(imb(rows).with_predictions, model),
            "lazy, from Parquet": imb(pl.scan_parquet(path)).with_predictions(model).collect,
            "partitioned": scan_parquet(path).imb.with_predictions(model).collect,
            "`with_reasons`, 10,000 alerts": partial(imb(alerts).with_reasons, model),
        }
        yield from (f"| {name} | {duration(best_time(call)[0])} |" for name, call in calls.items())


def _started(checkout: Path, *arguments: object) -> subprocess.Popen[bytes]:
    return subprocess.Popen(python(checkout, Path(__file__), *arguments), stdout=subprocess.PIPE)


def _finished(process: subprocess.Popen[bytes]) -> list[float]:
    return json.loads(process.communicate()[0])


def _seconds(folder: str, model_name: str, name: str, fit_only: str = "") -> list[float]:
    """To fit, to score a million rows, and to score one. LightGBM gets a pandas frame that is ready."""
    data, started = table(Path(folder), name, _SPLIT), time.perf_counter()
    model, test = fitted(model_name, data, _SPLIT)
    fit = time.perf_counter() - started
    if fit_only:
        return [fit]
    height = _RELEASE_ROWS if model_name == RELEASE else _ROWS
    rows = np.random.default_rng(0).integers(len(test), size=height)
    many = test.iloc[rows] if model_name == "LightGBM" else test[rows]
    one = best_time(partial(model.predict_proba, many[:1]))[0]
    model.predict_proba(many[: height // 50])
    started = time.perf_counter()
    model.predict_proba(many)
    return [fit, (time.perf_counter() - started) * _ROWS / height, one]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(_seconds(*sys.argv[1:])))
