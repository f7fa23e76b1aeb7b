"""Whatever happens to Numba or its cache, a search gives the right rows."""

import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from polars_imb import Config
from polars_imb._neighbors.backends import _box_search, _box_tree, compiled
from polars_imb._utils import jit
from polars_imb._utils.threads import in_parallel
from tests.helpers import ROOT, assert_same, blobs, frame_of, python, shrunk_thresholds


def test_each_metric_has_files_of_its_own():
    assert len({_box_search._walker(power)._cache._impl.filename_base for power in (1.0, 2.0, np.inf)}) == 3


def test_a_change_to_a_file_that_is_only_inlined_compiles_anew(tmp_path):
    shutil.copytree(ROOT / "polars_imb", tmp_path / "polars_imb", ignore=shutil.ignore_patterns("__pycache__"))
    backends = tmp_path / Path(compiled.__file__).parent.relative_to(ROOT)
    (backends / "outer.py").write_text(
        "from polars_imb._utils.jit import kernel\nfrom .inner import part\nwhole = kernel(lambda: part())"
    )
    for value in ("1", "22"):
        (backends / "inner.py").write_text(f"from polars_imb._utils.jit import inline\npart = inline(lambda: {value})")
        assert python(f"from {compiled.__package__}.outer import whole; print(whole())", tmp_path) == value
    assert len(list(backends.rglob("outer*.nbc"))) == 2


def test_a_cache_that_cannot_be_written_or_read_only_costs_time(tmp_path):
    def doubling():
        return jit.kernel(lambda x: 2 * x)

    with mock.patch("numba.config.CACHE_DIR", str(tmp_path)):
        with mock.patch("os.replace", side_effect=OSError("disk full")):
            assert doubling()(2) == 4
        assert doubling()(3) == 6
        for path in (files := list(tmp_path.rglob("*.nbc"))):
            path.write_bytes(b"cut short")
        assert (len(files), doubling()(4)) == (1, 8)
        for path in tmp_path.rglob("*.nbi"):
            path.write_bytes(path.read_bytes()[:-9])
        first, second = doubling(), doubling()
        assert (first(5), second(6), sum(second.stats.cache_hits.values())) == (10, 12, 1)


def test_without_a_compiler_the_other_backends_serve():
    code = """
from tests.helpers import *
with mock.patch.multiple(tuning, LOAD_KERNELS_NANOSECONDS=0):
    print(frame_of(*blobs([20_000, 2000])).imb.tomek_links("label").height)
"""
    assert int(python(code, NUMBA_DISABLE_JIT="1")) == frame_of(*blobs([20_000, 2000])).imb.tomek_links("label").height


@pytest.mark.parametrize(("module", "name"), [(_box_tree, "_encode"), (_box_search, "_walker")])
def test_kernels_that_fail_to_compile_leave_the_work_to_the_others(module, name):
    frame = frame_of(*blobs([600, 100]))
    expected, failing = frame.imb.edited_nn("label"), mock.patch.object(module, name, side_effect=RuntimeError("LLVM"))
    afresh = mock.patch.object(compiled, "_kernels_run", compiled._kernels_run.__wrapped__)
    with shrunk_thresholds(), failing as tried, afresh:
        assert_same(frame.imb.edited_nn("label"), expected)
    assert tried.called


@pytest.mark.parametrize("progress", [True, False])
def test_compiling_shows_progress_whichever_thread_meets_it(progress, capsys):
    with mock.patch("polars_imb._utils.progress.QUIET_SECONDS", 0), Config(progress=progress):
        assert in_parallel(compiled._kernels_run.__wrapped__, [2, 2], "searching") == [True, True]
    assert ("compiling the search" in capsys.readouterr().err) == progress
