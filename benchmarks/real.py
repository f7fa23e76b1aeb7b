"""
Times five samplers on real tables against imbalanced-learn, called in the quicker of two ways.

Those are its defaults on raw arrays, and all cores on scaled ones. Scaling and one-hot encoding are not in its time.
"""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from benchmarks.baselines import PAIRINGS
from benchmarks.data import peer_arrays, real_table
from benchmarks.samplers import resample
from benchmarks.timing import Result, best_time, duration

CHAINS = ["smote", "adasyn", "tomek_links", "edited_nn", "smote + tomek_links"]
# Among many columns the baseline compares all pairs of rows, and on the large tables its cleaning takes many minutes.
NARROW_TABLES = {
    "bank, numbers": CHAINS,
    "bank": CHAINS,
    "shuttle": CHAINS,
    "flights, numbers": CHAINS,
    "flights": CHAINS[:2],
}
WIDE_TABLES = {
    "creditcard": CHAINS[:2],
    "diabetes, numbers": CHAINS,
    "diabetes": CHAINS[:1],
    "wide integers": CHAINS[:1],
}
# The search was first tuned to the tables above, and then measured on these.
LATER_TABLES = {
    **{f"{name}, numbers": CHAINS[:4] for name in ("kick", "motor_claims", "natality", "travel_claims")},
    **dict.fromkeys(("kick", "motor_claims", "travel_claims"), CHAINS[:1]),
}
TABLES = NARROW_TABLES | WIDE_TABLES | LATER_TABLES
SMOTE_TARGETS = {"creditcard": 2.5, "wide integers": 2}


def load_kernels(folder: Path) -> None:
    """By a large search, so that no case waits for the compiler. The `smote` suite times a first search too."""
    run_chain("edited_nn", real_table(folder, "flights"))


def run(folder: Path, only: str) -> Iterator[Result | str]:
    load_kernels(folder)
    of_quicker, of_scaled = [], []
    for name, chains in TABLES.items():
        frame = real_table(folder, name)
        for chain in [chain for chain in chains if only in f"{chain}, {name}"]:
            ours = best_time(partial(run_chain, chain, frame))[0]
            raw, scaled = (baseline_time(chain, *peer_arrays(frame, scaled=way), way) for way in (False, True))
            of_quicker.append(min(raw, scaled) / ours)
            of_scaled += [scaled / ours] if name in NARROW_TABLES else []
            both = f"raw {duration(raw)}, scaled {duration(scaled)}"
            yield Result(chain, name, min(raw, scaled), ours, SMOTE_TARGETS.get(name, 4), both)
    yield f"\nGeometric mean: {statistics.geometric_mean(of_quicker):.1f}×"
    if of_scaled:
        yield f"On bank, shuttle and flights, against scaled arrays: {statistics.geometric_mean(of_scaled):.1f}×"


def run_chain(chain: str, frame: Any) -> Any:
    for method in chain.split(" + "):
        frame = resample(PAIRINGS[method], frame)
    return frame


def baseline_time(chain: str, x: Any, y: np.ndarray, all_cores: bool) -> float:
    return best_time(partial(_baseline, chain, x, y, all_cores))[0]


def _baseline(chain: str, x: Any, y: np.ndarray, all_cores: bool) -> None:
    for place, method in enumerate(chain.split(" + ")):
        sampler = clone(PAIRINGS[method].baseline) if all_cores else type(PAIRINGS[method].baseline)()
        x, y = (sampler.set_params(sampling_strategy="all") if place else sampler).fit_resample(x, y)
