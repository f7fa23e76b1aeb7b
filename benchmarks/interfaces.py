"""Times the other ways of calling a sampler against the eager one, on a small table and on large ones."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.baselines import PAIRINGS
from benchmarks.data import real_table
from benchmarks.real import LATER_TABLES
from benchmarks.samplers import resample
from benchmarks.timing import best_time, duration
from polars_imb.model import Sampler


def run(folder: Path) -> Iterator[str]:
    yield "| method | data | eager | lazy | `Sampler`, Polars | `Sampler`, pandas |\n|---|---|--:|--:|--:|--:|"
    tables = {"bank, 1,000 rows": real_table(folder, "bank").gather_every(45), "flights": real_table(folder, "flights")}
    tables |= {name: real_table(folder, name) for name in LATER_TABLES}
    for name, frame in tables.items():
        for method in ("random_under", "smote", "tomek_links", "edited_nn")[: 4 if frame.width < 20 else 2]:
            eager, *others = _times(method, frame)
            yield f"| {method} | {name} | {duration(eager)} | " + " | ".join(f"{t / eager:.1f}×" for t in others) + " |"


def _times(method: str, frame: pl.DataFrame) -> list[float]:
    pairing, x, y = PAIRINGS[method], frame.drop("y"), frame["y"]
    sampler = Sampler(method, **pairing.options)
    calls = [
        partial(resample, pairing, frame),
        resample(pairing, frame.lazy()).collect,
        partial(sampler.fit_resample, x, y),
        partial(sampler.fit_resample, x.to_pandas(), y.to_pandas()),
    ]
    return [best_time(call)[0] for call in calls]
