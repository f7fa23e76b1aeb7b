"""Ways to call any sampler, and data to call it on."""

import inspect
import os
import pickle
import subprocess
import sys
import warnings
from contextlib import contextmanager
from itertools import islice, pairwise
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from polars.io.plugins import register_io_source
from polars.testing import assert_frame_equal
from sklearn.tree import DecisionTreeClassifier

from polars_imb import Config, FrameNamespace, ImbalanceWarning
from polars_imb._execution.partitions import MemoryPartition, renamed
from polars_imb._execution.sources import PartitionedSource
from polars_imb._namespace.samplers import SAMPLERS
from polars_imb._utils import constants, tuning

ROOT = Path(__file__).parent.parent
ENGINES = ["streaming", "in-memory"]
PROVENANCE = ["imb_origin", "imb_row", "imb_neighbor"]


def quick_cases(count):
    """Settings for a heavy test: this many cases under the default profile, and all of them under any other."""
    return settings(max_examples=count) if settings.get_current_profile_name() == "quick" else settings()


def takes(method, option):
    return option in inspect.signature(getattr(FrameNamespace, method)).parameters


def samplers(*kinds, taking=None):
    return [name for name, kind in SAMPLERS.items() if kind in (kinds or [kind]) and takes(name, taking or "target")]


def call(frame, method, target="label", seed=0, **options):
    """Call a sampler, with a seed if it takes one, and a quick model if it needs one."""
    if takes(method, "seed"):
        options["seed"] = seed
    if method == "instance_hardness":
        options = {"estimator": DecisionTreeClassifier(), "cv": 2, **options}
    return getattr(frame.imb, method)(target, **options)


def run(frame, method, target="label", **options):
    """Like `call`, but collected, and silent about fallbacks."""
    with warnings.catch_warnings(action="ignore", category=ImbalanceWarning):
        return call(frame, method, target, **options).lazy().collect()


def kept(frame, method, **options):
    return run(frame, method, provenance=True, **options)["imb_row"].to_list()


def counts(frame, target="label"):
    return dict(frame.lazy().collect()[target].value_counts().iter_rows())


def assert_same(left, right):
    assert_frame_equal(left, right, check_exact=True)


def frame_of(x, y):
    x = np.asarray(x).reshape(len(y), -1)
    return pl.DataFrame({f"x{i}": column for i, column in enumerate(x.T)}).with_columns(label=pl.Series(y))


def blobs(sizes, width=3, apart=1.0, seed=0):
    """Overlapping Gaussian classes in shuffled order, as (x, y)."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return rng.normal(size=(len(y), width)) + apart * y[:, None] / np.sqrt(width), y


@st.composite
def point_sets(draw):
    """(x, y) for comparison with a reference: on a small grid that is full of ties, or free of them."""
    sizes = draw(st.lists(st.integers(1, 30), min_size=2, max_size=4))
    x, y = blobs(sizes, draw(st.integers(1, 4)), draw(st.sampled_from([0, 1, 3])), draw(st.integers(0, 1000)))
    return np.rint(x * draw(st.sampled_from([1, 3]))) if draw(st.booleans()) else x, y


def source(*readings, log=None):
    """A lazy frame that gives the next list of pieces each time it is read, and then starts over."""
    log = [] if log is None else log

    def scan(columns, predicate, limit, batch_size):
        assert predicate is None
        assert limit is None
        log.append(columns)
        for piece in readings[(len(log) - 1) % len(readings)]:
            yield piece if columns is None else piece[columns]

    return register_io_source(scan, schema=readings[0][0].schema)


def python(code, folder=ROOT, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def real_data(name):
    path = next((ROOT.parent / "shared" / "data").glob(f"{name}.*"), None)
    if path is None:
        pytest.skip(f"{name} is not part of the project, and is not in ../shared/data")
    return pl.read_csv(path) if path.suffix == ".csv" else pl.read_parquet(path)


# Small enough that a few dozen rows take the paths of a large input.
SHRUNK = {
    tuning: {
        "PARTITION_CELLS": 24,
        "SERIAL_CELLS": 0,
        "PARQUET_BYTES": 1500,
        "PIECE_BYTES": 100,
        "WIDE_ROW_BYTES": 0,
        "SLICE_BYTES": 1000,
        "BATCH_BYTES": 100,
        "OPEN_SOURCES": 2,
        "FEW_CLASSES": 2,
        "GUESS_LABELS_ROWS": 4,
        "COUNT_TABLES": 2,
        "HASHED_ROWS": 16,
        "ENCODE_CELLS": 16,
        "ENCODE_ROWS": 1,
        "HELD_ROWS": 4,
        "HELD_BUDGETS": 1,
        "CHECKED_BYTES": 1000,
        "INDEX_BYTES": 2000,
        "REMOTE_QUERY_ROWS": 4,
        "DOUBTFUL_ROWS": 12,
        "GROUP_BYTES": 400,
        "EAGER_SEARCH_BYTES": 0,
        "SORT_PAIRS": 0,
        "DEDUPLICATE_ROWS": 2,
        "DUPLICATE_SHARE": 0,
        "DISTANCE_CELLS": 64,
        "QUERY_ROWS": 16,
        "MIN_INDEX_ROWS": 8,
        "INDEX_ROWS_PER_QUERY": 0,
        "PREFILTER_ROWS": 8,
        "LOAD_KERNELS_NANOSECONDS": 0,
        "KERNEL_BUILD_NANOSECONDS": -20_000,
        "KERNEL_COLUMNS": 30,
        "KERNEL_RIVAL_SHARE": 1,
        "MIN_BUILD_LEAVES": 1,
        "MAX_BUILD_LEAVES": 2,
        "AXIS_LEVELS": 3,
        "TREE_BUILD_NANOSECONDS": -20_000,
        "ORDERED_QUERY_ROWS": 4,
        "BACKGROUND_TREE_ROWS": 30,
        "TREE_HITS": 64,
        "GEMM_BUILD_NANOSECONDS": 0,
        "SCORE_CELLS": 256,
        "SPARSE_SCORE_CELLS": 100,
        "DENSE_COLUMN_SHARE": 0.6,
        "FACTOR_CELLS": 64,
        "COLUMN_GROUP_CELLS": 35,
        "POOLED_BYTES": 64,
        "SAMPLED_DUPLICATE_ROWS": 30,
        "SPARSE_NEW_ROWS": 7,
        "SERIAL_GATHER_CELLS": 40,
        "MANY_GROUPS": 1,
        "SMALL_GROUP_ROWS": 40,
        "GROUP_MATRIX_CELLS": 30,
        "SHARED_ARRAY_BYTES": 100,
        "NEW_PARTITION_ROWS": 25,
        "MAPPED_ROWS": 70,
        "WALKED_NODES": 2000,
        "SCORED_ROWS": 50,
        "EXPLAINED_CELLS": 3000,
        "CURVE_ROWS": 4,
        "BACKGROUND_FIT_ROWS": 30,
    },
    constants: {
        "MOMENT_CELLS": 0,
        "MIN_MOMENT_ROWS": 16,
        "MAX_DRAW_ROWS": 11,
        "SHUFFLED_ROWS": 2,
        "UNDER_SAMPLE_ROWS": 8,
        "BATCH_ROWS": 20,
        "BATCH_ROWS_PER_CLASS": 1,
        "MEDIAN_PAIRS": 16,
        "MIN_MEDIAN_ROWS": 3,
        "CONDENSE_ROWS": 4,
        "CHART_THRESHOLDS": 5,
    },
}


@contextmanager
def shrunk_thresholds():
    sizes = mock.patch.multiple(tuning, **SHRUNK[tuning]), mock.patch.multiple(constants, **SHRUNK[constants])
    with sizes[0], sizes[1], Config(memory_budget=0):
        yield


def weights_are_not_rows(_):
    """The estimator checks that our classifiers fail on purpose, as scikit-learn's own forests and bagging do."""
    reason = "draws and folds count rows, so a weight of 2 is not two rows"
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


class ShuffledExecutor:
    """Runs a few tasks at a time in random order, each as a copy that has been through pickle, as is its result."""

    workers, remote = 3, True

    def __init__(self, rng):
        self._rng = rng

    def memory(self):
        return 10**9

    def map(self, function, items, *shared):
        sent, remaining = pickle.dumps((function, shared)), iter(items)
        while wave := [pickle.dumps(item) for item in islice(remaining, 4)]:
            results = {}
            for place in self._rng.permutation(len(wave)):
                task, arguments = pickle.loads(sent)
                results[place] = pickle.dumps(task(pickle.loads(wave[place]), *arguments))
            yield from (pickle.loads(results[place]) for place in range(len(wave)))


@contextmanager
def cut_at_random(seed):
    """Run eager frames as random partitions on that executor, with the thresholds shrunk."""
    rng = np.random.default_rng(seed)

    def source_of(frame, names, width, settings):
        cuts = pairwise([0, *sorted(rng.integers(frame.height + 1, size=4).tolist()), frame.height])
        partitions = [MemoryPartition(renamed(frame[start:stop], names)) for start, stop in cuts]
        return PartitionedSource(partitions, ShuffledExecutor(rng), budget=0)

    with shrunk_thresholds(), mock.patch("polars_imb._engine.delivery.frame_source", source_of):
        yield
