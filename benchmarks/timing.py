"""One rule for timing both sides, and the record of a case."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Result:
    method: str
    data: str
    baseline_seconds: float
    our_seconds: float
    target: float
    check: str

    @property
    def speedup(self) -> float:
        return self.baseline_seconds / self.our_seconds

    HEADER = "| method | data | baseline | polars_imb | faster by | target | check |\n|---|---|--:|--:|--:|--:|---|"

    def __str__(self) -> str:
        target = f"{self.target:.3g}×" + (" **missed**" if self.speedup < self.target else "")
        if math.isnan(self.baseline_seconds):
            return f"| {self.method} | {self.data} | refuses | {duration(self.our_seconds)} | | | {self.check} |"
        times = f"{duration(self.baseline_seconds)} | {duration(self.our_seconds)}"
        return f"| {self.method} | {self.data} | {times} | {self.speedup:,.1f}× | {target} | {self.check} |"


def best_time(work: Callable[[], T]) -> tuple[float, T]:
    """The quickest of as many runs as fit in two seconds: 50 at most, and two at least if one takes under ten."""
    times: list[float] = []
    while True:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
        if sum(times) > (2 if len(times) > 1 else 10) or len(times) == 50:
            return min(times), result
        del result


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def megabytes(field: str) -> float:
    """This process's "VmRSS" or its peak, "VmHWM". Linux only: `getrusage` would count the parent's memory too."""
    return int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
