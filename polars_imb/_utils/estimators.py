"""Runs scikit-learn's estimators so that they repeat at any thread count and give way to Ctrl-C."""

from __future__ import annotations

import copy
import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from polars_imb._utils import constants, tuning
from polars_imb._utils.arrays import Floats
from polars_imb._utils.threads import SharedContext, in_background, native_pools, serial_blas

R = TypeVar("R")


@SharedContext
@contextmanager
def kept_warning_filters() -> Iterator[None]:
    """
    For any use of scikit-learn off the user's thread. It swaps the filters as it works, and fits that overlap would
    leave them changed. Duplicate rows may leave k-means with empty clusters, which is no fault here.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Number of distinct clusters")
        yield


def learn(work: Callable[[], R], matrix: Floats, stage: str) -> R:
    """Do some work on a matrix with native thread pools held at one, since their sums depend on their size."""

    def serially() -> R:
        with kept_warning_filters(), serial_blas(), native_pools("openmp").limit(limits=1):
            return work()

    return serially() if len(matrix) < tuning.BACKGROUND_FIT_ROWS else in_background(serially, stage)


def unfitted(estimator: Any) -> Any:
    """A fresh copy of an estimator."""
    from sklearn.base import clone

    try:
        return clone(estimator)
    except RuntimeError:  # CatBoost copies an option that is a list or a dict, and `clone` takes that for a fault.
        return copy.deepcopy(estimator)


def seeded(estimator: Any, rng: np.random.Generator) -> Any:
    """A fresh copy of an estimator, with a seed wherever it lacks one."""
    model = unfitted(estimator)
    options = model.get_params()
    unset = [name for name, value in options.items() if name.endswith("random_state") and value is None]
    parts = {"": model} | {f"{name}__": part for name, part in options.items()}
    unset += [f"{prefix}random_state" for prefix, part in parts.items() if _has_unlisted_seed(part)]
    return model.set_params(**{name: int(rng.integers(2**31)) for name in unset}) if unset else model


def _has_unlisted_seed(part: Any) -> bool:
    """CatBoost lists only the options that are set, and has two names for its seed."""
    if isinstance(part, type) or not hasattr(part, "get_params"):
        return False
    is_listed = {"random_state", "random_seed"} & part.get_params(deep=False).keys()
    return not is_listed and "random_state" in inspect.signature(type(part)).parameters


def kmeans(matrix: Floats, clusters: int, rng: np.random.Generator) -> Any:
    """Fit k-means, by mini-batches if the matrix is large."""
    from sklearn.cluster import KMeans, MiniBatchKMeans

    seed = int(rng.integers(2**31))
    if len(matrix) > max(constants.MINI_BATCH_ROWS, 20 * clusters):
        model = MiniBatchKMeans(clusters, batch_size=max(1024, 8 * clusters), random_state=seed)
    else:
        model = KMeans(clusters, random_state=seed)
    return learn(lambda: model.fit(matrix), matrix, "clustering")
