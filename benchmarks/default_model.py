"""
The default model on raw tables, beside a release of this project, plain LightGBM, CatBoost and FLAML.

Each fit has a process and one thread. The peers' predictions are kept in `output/`, since they take half an hour.
"""

from __future__ import annotations

import os
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.raw_tables import TABLES, Table, table

OURS, RELEASE, PEERS = "ours", "release", ("LightGBM", "CatBoost", "FLAML")

_ROOT = Path(__file__).parent.parent
_KEPT = _ROOT / "output" / "default_model"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
_FLAML_SECONDS, _CATBOOST_TREES, _REPLICATES = 20, 500, 100


def fitted(model: str, data: Table, seed: int) -> tuple[Any, Any]:
    """The model, and the test rows as it takes them."""
    if model in (OURS, RELEASE):
        from polars_imb.model import TunedClassifier

        return TunedClassifier(random_state=seed, **data.options).fit(data.train, data.target), data.test
    x, y = data.for_peers(data.train), data.labels(data.train)
    if model == "LightGBM":
        from lightgbm import LGBMClassifier

        peer = LGBMClassifier(verbose=-1, random_state=seed)
    elif model == "CatBoost":
        from catboost import CatBoostClassifier

        categories, threads = list(x.select_dtypes("category")), int(os.environ.get("OMP_NUM_THREADS", -1))
        options = {"verbose": 0, "allow_writing_files": False, "thread_count": threads, "random_seed": seed}
        peer = CatBoostClassifier(_CATBOOST_TREES, cat_features=categories, **options)
    else:
        from flaml import AutoML

        peer = AutoML(task="classification", metric="ap", time_budget=_FLAML_SECONDS, n_jobs=1, seed=seed, verbose=0)
    peer.fit(x, y)
    return peer, data.for_peers(data.test)


def python(checkout: Path, script: Path, *arguments: object) -> list[str]:
    """The command that runs a script of these benchmarks with the package of some checkout."""
    first = f"import sys; sys.path.insert(0, {str(checkout)!r}); import polars_imb; sys.path[0] = {str(_ROOT)!r}"
    code = f"{first}; import runpy; runpy.run_path({str(script)!r}, run_name='__main__')"
    return [sys.executable, "-c", code, *map(str, arguments)]


def predict_all(folder: Path, release: Path, jobs: Sequence[tuple[str, str, int]]) -> None:
    """Run each (model, table, split) whose predictions are not kept. Ours are always run again."""

    def run(job: tuple[str, str, int]) -> None:
        if job[0] == OURS or not _path(*job).exists():
            command = python(release if job[0] == RELEASE else _ROOT, Path(__file__), folder, *job)
            subprocess.run(command, env=os.environ | _ONE_THREAD, check=job[0] != RELEASE)

    _KEPT.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(run, jobs))


def run(folder: Path, release: Path, splits: Sequence[int], only: str) -> Iterator[str]:
    names = [name for name in TABLES if only in name]
    models = {name: [OURS, RELEASE, *(() if name == "bird_strikes" else PEERS)] for name in names}
    predict_all(folder, release, [(model, name, split) for name in names for split in splits for model in models[name]])
    yield f"| table | {' | '.join([OURS, RELEASE, *PEERS])} | ours - release, with its 95% interval |"
    yield "|---|" + "--:|" * (len(PEERS) + 3)
    precisions, seconds = [], []
    for name in names:
        ran = [split for split in splits if _path(RELEASE, name, split).exists()]  # A release may crash on a table.
        tables = [table(folder, name, split) for split in ran]
        labels = [data.labels(data.test) for data in tables]
        kept = {model: [dict(np.load(_path(model, name, split))) for split in ran] for model in models[name]}
        means = [
            np.mean([_ranking(y, run["scores"]) for y, run in zip(labels, runs, strict=True)]) for runs in kept.values()
        ]
        if len(means) > 2:
            precisions.append(means)
            seconds.append([np.mean([run["seconds"] for run in runs]) for runs in kept.values()])
        cells = [f"{mean:.3f}" for mean in means] + [""] * (2 + len(PEERS) - len(means))
        margin = 1.96 * np.mean(
            [_paired_error(*parts) for parts in zip(labels, kept[OURS], kept[RELEASE], strict=True)]
        )
        yield f"| {name} | {' | '.join(cells)} | {means[0] - means[1]:+.3f} ± {margin:.3f} |"
    for title, figures in [("geometric mean, over the release", precisions), ("seconds to fit, likewise", seconds)]:
        ratios = np.exp(np.log(np.array(figures) / np.array(figures)[:, 1:2]).mean(axis=0)) if figures else []
        yield f"| {title} | " + " | ".join(f"{ratio:.2f}" for ratio in ratios) + " | |"


def _ranking(y: np.ndarray, scores: np.ndarray) -> float:
    """The average precision of the rarer class of two, or the mean of those of more."""
    classes = [np.bincount(y).argmin()] if scores.shape[1] == 2 else np.unique(y)
    return float(np.mean([average_precision_score(y == code, scores[:, code]) for code in classes]))


def _paired_error(y: np.ndarray, ours: dict[str, Any], theirs: dict[str, Any]) -> float:
    """The standard error of the difference in one split, by the bootstrap. Splits share rows, so it is not pooled."""
    draws = np.random.default_rng(0).integers(len(y), size=(_REPLICATES, len(y)))
    return float(
        np.std([_ranking(y[rows], ours["scores"][rows]) - _ranking(y[rows], theirs["scores"][rows]) for rows in draws])
    )


def _path(model: str, name: str, split: int) -> Path:
    return _KEPT / f"{name}-{split}-{model}.npz"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    _folder, _model, _name, _split = sys.argv[1:]
    _data, _started = table(Path(_folder), _name, int(_split)), time.process_time()
    _fitted, _test = fitted(_model, _data, int(_split))
    _seconds = time.process_time() - _started
    np.savez(_path(_model, _name, int(_split)), scores=_fitted.predict_proba(_test), seconds=_seconds)
