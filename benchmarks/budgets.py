"""How much of an alert budget a blend uses on new rows, with and without each constant of its correction."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import nullcontext
from unittest import mock

import numpy as np
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.ensemble import ExtraTreesClassifier

from polars_imb.model import TunedClassifier
from polars_imb.model._selection import budgets

MODELS = {
    "forest": ExtraTreesClassifier(8, min_samples_leaf=3),
    "boosted": LGBMClassifier(n_estimators=20, learning_rate=0.3, verbose=-1, n_jobs=1),
}
VARIANTS = {
    "as shipped": {},
    "no correction": {"_MOST_SHARE": 0},
    "no thinning": {"_THINNING": 0},
    "no window": {"_WINDOW": 1},
    "no least alarms": {"_LEAST_ALARMS": 1},
}
SEEDS = 10


def table(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 6))
    return x, rng.random(rows) < expit(1.3 * x[:, 0] + 0.7 * x[:, 1] * x[:, 2] - 4.2)


def run() -> Iterator[str]:
    """The mean share of the budget that is used, over models of 5,000 rows."""
    yield "| model | budget | " + " | ".join(VARIANTS) + " |\n|---|--:|" + "--:|" * len(VARIANTS)
    new = table(50_000, SEEDS)[0]
    for (name, estimator), budget in itertools.product(MODELS.items(), (0.002, 0.01, 0.05)):
        used = np.zeros((len(VARIANTS), SEEDS))
        for (place, constants), seed in itertools.product(enumerate(VARIANTS.values()), range(SEEDS)):
            model = TunedClassifier(estimator, [], "recall", max_flag_rate=budget, random_state=seed)
            with mock.patch.multiple(budgets, **constants) if constants else nullcontext():
                used[place, seed] = model.fit(*table(5000, seed)).predict(new).mean() / budget
        yield f"| {name} | {budget:.1%} | " + " | ".join(f"{share:.0%}" for share in used.mean(axis=1)) + " |"
