"""Temporary files, the memory budget, progress bars, Ctrl-C and threads."""

import errno
import os
import signal
import stat
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

import polars as pl
import polars.selectors as cs
import pytest

from polars_imb import Config, ImbalanceError
from polars_imb._execution import memory
from polars_imb._execution.batches import read_batches
from polars_imb._execution.executor import ThreadExecutor
from polars_imb._utils import progress as _progress
from polars_imb._utils import threads, tuning
from polars_imb._utils.config import Settings
from tests.helpers import ROOT, SHRUNK, assert_same, blobs, call, frame_of, shrunk_thresholds, source

FRAME = frame_of(*blobs([900, 100]))
PIECES = list(FRAME.iter_slices(100))


@pytest.fixture
def opened(tmp_path):
    """The temporary files made under a budget of nothing, each with its permissions."""
    files, real = [], tempfile.TemporaryFile

    def spy(**options):
        assert options["dir"] == str(tmp_path)
        file = real(**options)
        files.append((file, stat.S_IMODE(os.fstat(file.fileno()).st_mode)))
        return file

    with mock.patch("tempfile.TemporaryFile", spy), Config(memory_budget=0, temp_dir=tmp_path):
        yield files
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("finish", [lambda f: f, lambda f: f.head(1)])
def test_temporary_files_are_private_and_closed_afterwards(opened, finish):
    query = finish(source(PIECES).imb.smote("label").imb.tomek_links("label"))
    query.collect()
    assert [file.closed for file, _ in opened] == [True, True]
    assert os.name != "posix" or {mode for _, mode in opened} == {0o600}


def test_temporary_files_are_closed_when_polars_abandons_the_source(opened):
    FRAME.lazy().imb.smote("label").filter(label=1).head(1).collect()
    # A limit behind a filter is not pushed down. Polars just drops the source, and lets go of it at a later call.
    for _ in range(200):
        if FRAME["label"].sum() and opened[0][0].closed:
            break
        time.sleep(0.05)
    assert [file.closed for file, _ in opened] == [True]


def test_temporary_files_are_closed_after_an_error(opened):
    with pytest.raises(ImbalanceError, match="infinite"):
        FRAME.lazy().with_columns(bad=float("inf")).imb.smote("label").collect()
    assert [file.closed for file, _ in opened] == [True]


def test_random_under_and_eager_frames_write_nothing(opened):
    source(PIECES).imb.random_under("label").collect()
    FRAME.imb.smote("label")
    assert opened == []


def test_a_full_disk_names_the_folder_and_the_setting(tmp_path):
    full = mock.patch("pickle.dump", side_effect=OSError(errno.ENOSPC, "No space left on device"))
    with full, Config(memory_budget=0, temp_dir=tmp_path), pytest.raises(OSError, match="temp_dir") as caught:
        FRAME.lazy().imb.smote("label").collect()
    assert caught.value.errno == errno.ENOSPC
    assert tmp_path.name in str(caught.value)


def test_every_dtype_survives_the_temporary_file(opened):
    tags = pl.Categorical(pl.Categories("tags"))
    frame = FRAME.with_columns(record=pl.struct("x0"), tag=pl.col("label").cast(pl.String).cast(tags), nothing=None)
    assert_same(frame.lazy().imb.smote("label", seed=0).collect(), frame.imb.smote("label", seed=0))
    assert len(opened) == 1


def test_config_nests_and_checks_its_arguments(tmp_path):
    with Config(memory_budget="1.5GB", progress=False):
        with Config(memory_budget="2 MiB", temp_dir=tmp_path):
            assert Settings().refreshed() == Settings(2**21, str(tmp_path), False)
        assert Settings().refreshed() == Settings(1_500_000_000, None, False)
    assert Settings().refreshed() == Settings()
    for options in ({"memory_budget": -1}, {"memory_budget": "lots"}, {"temp_dir": tmp_path / "absent"}):
        with pytest.raises(ImbalanceError, match=next(iter(options))):
            Config(**options)


@pytest.mark.parametrize(
    ("progress", "terminal", "slow", "shown"),
    [
        (None, True, True, True),
        (None, False, True, False),
        (None, True, False, False),
        (False, True, True, False),
        (True, False, True, True),
    ],
)
def test_when_a_progress_bar_is_shown(progress, terminal, slow, shown, capsys):
    delay = mock.patch.object(_progress, "QUIET_SECONDS", 0 if slow else 1000)
    with delay, mock.patch.object(sys.stderr, "isatty", return_value=terminal), Config(progress=progress):
        source(PIECES).imb.smote("label").collect()
    assert ("smote: writing" in capsys.readouterr().err) == shown


def python(script, *arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-c", script, *arguments], cwd=ROOT, text=True, stdout=subprocess.PIPE, **options
    )


ENDLESS = """
import sys, numpy as np, polars as pl, polars_imb
from polars_imb._neighbors.index import Index
search = Index._measure
Index._measure = lambda *a, **k: print("searching\\n", end="", flush=True) or search(*a, **k)
x = np.random.default_rng(0).random((600_000, 20), "f4")
frame = pl.DataFrame(x).with_columns(y=x[:, 0] > 0.6)
polars_imb.Config(memory_budget=0, temp_dir=sys.argv[1])
(frame.lazy() if sys.argv[2] == "lazy" else frame).imb.tomek_links("y", metric="manhattan").lazy().collect()
"""


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize("kind", ["eager", "lazy"])
def test_ctrl_c_stops_a_search_that_would_take_an_hour(kind, tmp_path):
    with python(ENDLESS, str(tmp_path), kind, stderr=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == "searching\n"
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert list(tmp_path.iterdir()) == []


EVERY_SAMPLER = """
import hashlib
from tests.helpers import *
frame = frame_of(*blobs([6000, 300], width=12, apart=2)).lazy()
for method in samplers():
    rows = run(frame.imb.random_under("label", ratio=19, seed=0), method)
    print(method, hashlib.sha256(rows.to_numpy().tobytes()).hexdigest())
"""


def test_results_do_not_depend_on_the_thread_count():
    outputs = []
    for count in ("1", "3"):
        pools = dict.fromkeys(["POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], count)
        with python(EVERY_SAMPLER, env=os.environ | pools) as process:
            outputs.append(process.communicate(timeout=300)[0])
        assert process.returncode == 0
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize(
    "script",
    [
        """
rows = pl.DataFrame({"x": np.arange(3_000_000)}).with_columns(y=pl.col("x") % 3 == 0).lazy()
assert rows.imb.random_under("y").filter(pl.col("x") > 5).head(1).collect().height == 1
""",
        """
rows = pl.LazyFrame({"x": range(100), "y": [0] * 90 + [1] * 10})
assert {part.height for part in pl.collect_all(rows.imb.balanced_subsets("y", n=600))} == {20}
chains = [rows.imb.random_under("y", ratio=2).sort("x").imb.random_over("y") for _ in range(40)]
assert pl.concat(chains).collect().height == 40 * 40
""",
        """
from threadpoolctl import threadpool_info, threadpool_limits
import scipy.spatial
x = np.random.default_rng(0).random((20_000, 20))
rows, before = pl.LazyFrame(x).with_columns(y=x[:, 0] > 0.95), threadpool_info()
for _ in range(4):
    pl.collect_all([rows.imb.edited_nn("y"), rows.imb.edited_nn("y", k=5)])
assert threadpool_info() == before
with threadpool_limits(1):
    assert {pool["num_threads"] for pool in threadpool_info()} == {1}
""",
    ],
    ids=["exit under a running source", "hundreds of sources at once", "BLAS gets its threads back"],
)
def test_the_process_is_left_in_order(script):
    with python(f"import numpy as np, polars as pl, polars_imb{script}", stderr=subprocess.PIPE) as process:
        try:
            errors = process.communicate(timeout=120)[1]
            assert process.returncode == 0, errors
        finally:
            process.kill()


def test_sources_that_are_needed_together_do_not_wait_for_each_other():
    parts = [source(PIECES).imb.random_over("label").select(pl.col("x0").alias(str(n))) for n in range(5)]
    with shrunk_thresholds():
        assert pl.concat(parts, how="horizontal").collect().shape == (1800, 5)


def test_pieces_are_sized_in_bytes():
    narrow = pl.LazyFrame({"x": range(300_000)}).cast(pl.Int32)
    assert [piece.height for piece in read_batches(narrow)] == [300_000]
    assert (
        max(piece.height for piece in read_batches(narrow.with_columns(text=pl.col("x").cast(pl.String) + "a" * 100)))
        <= 100_000
    )


def test_every_size_threshold_is_shrunk_in_the_tests():
    assert set(SHRUNK[tuning]) == {name for name in vars(tuning) if name.isupper()}


def test_blocks_of_config_on_two_threads_may_end_in_any_order():
    with ThreadPoolExecutor(1) as other:
        with Config(memory_budget=1):
            late = other.submit(lambda: Config(progress=False).__enter__()).result()
            Config(memory_budget=2)
        assert Settings().refreshed() == Settings(progress=False)
        other.submit(late.__exit__).result()
    assert Settings().refreshed() == Settings()


@pytest.mark.parametrize("method", ["cluster_centroids", "instance_hardness"])
def test_fits_that_overlap_leave_the_warning_filters_as_they_were(method):
    rows = FRAME.with_columns(cs.float().sign()).lazy()  # so few distinct rows that k-means has empty clusters
    call(rows, method).collect()
    before = list(warnings.filters)
    for _ in range(3):
        pl.collect_all([call(rows, method, seed=seed) for seed in range(8)])
        assert warnings.filters == before


class PerThreadBlas(threading.local):
    """As MKL is, and an OpenMP build of OpenBLAS."""

    num_threads = 4
    lib_controllers = property(lambda self: [self])

    @contextmanager
    def limit(self, limits):
        before, self.num_threads = self.num_threads, limits
        yield
        self.num_threads = before


def test_each_task_has_one_blas_thread_where_the_limit_is_kept_by_thread():
    blas = PerThreadBlas()
    with mock.patch.object(threads, "native_pools", return_value=blas):
        assert threads.in_parallel(lambda _: blas.num_threads, range(8), "testing", blas=True) == [1] * 8
        with threads.serial_blas():
            assert blas.num_threads == 1
    assert blas.num_threads == 4


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/pod/job", {"pod/memory.max": 900, "pod/memory.current": 500, "pod/memory.stat": "inactive_file 100"}),
        (
            "3:cpu:/\n4:memory:/hidden",
            {
                "memory/memory.limit_in_bytes": 900,
                "memory/memory.usage_in_bytes": 500,
                "memory/memory.stat": "cache 300\ntotal_inactive_file 100",
            },
        ),
    ],
)
def test_the_free_memory_is_within_a_containers_limit(membership, files, tmp_path):
    unlimited = {"pod/job/memory.max": "max", "pod/job/memory.current": 1, "pod/job/memory.stat": ""}
    for name, text in {"cgroup": membership, **unlimited, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n".lstrip())
    with mock.patch.multiple(memory, _MEMBERSHIPS=tmp_path / "cgroup", _CGROUPS=tmp_path):
        assert ThreadExecutor().memory() == 500
