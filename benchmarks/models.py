"""Times the tools that fit models, and those that feed them."""

from __future__ import annotations

import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs
from imblearn import ensemble, over_sampling, under_sampling
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.preprocessing import normalize

from benchmarks.timing import Result, best_time
from polars_imb import imb, model

ENSEMBLES = [
    "BalancedRandomForestClassifier",
    "BalancedBaggingClassifier",
    "EasyEnsembleClassifier",
    "RUSBoostClassifier",
]
TARGETS = {
    "bank.parquet": "subscribed",
    "hypothyroid.csv": "diagnosis",
    "german_credit.csv": "credit_risk",
    "car.csv": "acceptability",
    "glass.csv": "type",
    "shuttle.csv": "class",
}
SPARSE = {
    "smote": over_sampling.SMOTE(),
    "borderline_smote": over_sampling.BorderlineSMOTE(),
    "adasyn": over_sampling.ADASYN(),
    "tomek_links": under_sampling.TomekLinks(n_jobs=-1),
    "edited_nn": under_sampling.EditedNearestNeighbours(n_jobs=-1),
    "all_knn": under_sampling.AllKNN(n_jobs=-1, allow_minority=True),
    "neighborhood_cleaning": under_sampling.NeighbourhoodCleaningRule(n_jobs=-1),
}


def ensembles() -> Iterator[Result]:
    x, y = make_classification(200_000, 20, weights=[0.99], flip_y=0, random_state=0)
    for name in ENSEMBLES:
        fits = [best_time(partial(getattr(own, name)(random_state=0).fit, x, y)) for own in (ensemble, model)]
        members = " and ".join(str(len(fitted.estimators_)) for _, fitted in fits) + " members"
        yield Result(name, "200k × 20, 1% rare", fits[0][0], fits[1][0], 2 if "Forest" in name else 1, members)


def ranking(folder: Path) -> Iterator[str]:
    """Mean ROC AUC over three folds, ours and then imbalanced-learn's."""
    yield "| data | " + " | ".join([*ENSEMBLES, "SelfPacedEnsembleClassifier"]) + " |\n|---" + "|--:" * 5 + "|"
    for file, target in TARGETS.items():
        frame = pl.read_csv(folder / file) if file.endswith("csv") else pl.read_parquet(folder / file)
        x = frame.drop(target, "id", strict=False).to_dummies(cs.string()).fill_null(0).to_numpy()
        auc = partial(_mean_auc, x, frame[target].to_numpy())
        cells = [f"{auc(getattr(model, name)):.3f} / {auc(getattr(ensemble, name)):.3f}" for name in ENSEMBLES]
        yield f"| {file} | " + " | ".join(cells) + f" | {auc(model.SelfPacedEnsembleClassifier):.3f} |"


def _mean_auc(x: Any, y: Any, kind: Any) -> float:
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    try:
        return float(cross_validate(kind(random_state=0), x, y, cv=folds, scoring="roc_auc_ovr")["test_score"].mean())
    except ValueError:  # imbalanced-learn's RUSBoost gives up if its first draw is bad
        return float("nan")


def sparse_samplers() -> Iterator[Result]:
    """On rows like TF-IDF, of unit length: 100 words each by Zipf's law, or 20 by chance, so that few are shared."""
    rng, (rows, width) = np.random.default_rng(0), (3000, 200_000)
    yield from _sparse_cases("Zipf", (width ** rng.random((rows, 100))).astype(np.int32) - 1, width)
    yield from _sparse_cases("uniform", rng.integers(width, size=(rows, 20), dtype=np.int32), width)


def _sparse_cases(kind: str, words: Any, width: int) -> Iterator[Result]:
    rows, each = words.shape
    cells = np.arange(rows, dtype=np.int32).repeat(each), words.ravel()
    x = normalize(sparse.csr_matrix((np.log(2 + words.ravel()), cells), (rows, width)))
    y = (np.arange(rows) % 4 == 0).astype(np.int64)
    for name, baseline in SPARSE.items():
        ours = partial(model.Sampler(name).fit_resample, x, y)
        tracemalloc.start()
        ours()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        times = best_time(partial(baseline.fit_resample, x, y))[0], best_time(ours)[0]
        yield Result(name, f"3,000 × 200,000, {kind}", *times, 1, f"{peak / 1e6:.0f} MB of arrays")


def batches() -> Iterator[Result]:
    """Against a plain gather of as many rows, from embeddings with a long tail of classes."""
    rng, rows = np.random.default_rng(0), 200_000
    for width, classes in [(8, 2), (8, 1000), (384, 1000)]:
        labels = (classes + 1) ** rng.random(rows)
        frame = pl.DataFrame({"embedding": rng.random((rows, width), "f4"), "y": labels.astype(np.int64)})
        numbered = imb(frame.select("y").with_row_index()).balanced_batches("y", seed=0)
        positions = [batch["index"] for batch in numbered]
        plain = best_time(partial(_heights, lambda frame=frame, positions=positions: (frame[own] for own in positions)))
        ours = best_time(partial(_heights, partial(imb(frame).balanced_batches, "y", seed=0)))
        yield Result("balanced_batches", f"200k × {width}, {classes:,} classes", plain[0], ours[0], 0.5, "")


def _heights(batches: Any) -> int:
    return sum(batch.height for batch in batches())
