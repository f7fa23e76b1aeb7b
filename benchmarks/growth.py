"""How our time and memory grow when each of the core cases gets ten times the rows."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.baselines import PAIRINGS
from benchmarks.data import Data, load
from benchmarks.samplers import CORE, resample
from benchmarks.timing import best_time, duration, megabytes


def run(only: str = "") -> Iterator[str]:
    yield "| method | data | time | with 10× the rows | extra memory | with 10× the rows |\n|---|---|--:|--:|--:|--:|"
    for name, data, _ in CORE:
        if only in name:
            command = [sys.executable, "-m", "benchmarks.growth", name, str(data.features)]
            (time, memory), (later, more) = (
                json.loads(subprocess.run([*command, str(rows)], check=True, stdout=subprocess.PIPE).stdout)
                for rows in (data.rows, 10 * data.rows)
            )
            yield f"| {name} | {data} | {duration(time)} | {duration(later)} | {memory:,.0f} MB | {more:,.0f} MB |"


def _measure(name: str, features: str, rows: str) -> None:
    work = partial(resample, PAIRINGS[name], load(Data(int(rows), int(features)))[2])
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak of making the data
    before = megabytes("VmRSS")
    work()
    extra = megabytes("VmHWM") - before
    print(json.dumps([best_time(work)[0], extra]))


if __name__ == "__main__":
    _measure(*sys.argv[1:])
