"""What type checkers make of the namespace."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT

# Each `<x>` becomes one way of reaching the namespace of x.
CODE = """
from typing import assert_type
import polars as pl

frame, lazy, expr, series = pl.DataFrame(), pl.LazyFrame(), pl.col("y"), pl.Series()
assert_type(<frame>.smote("y"), pl.DataFrame)
assert_type(<lazy>.split("y"), tuple[pl.LazyFrame, pl.LazyFrame])
assert_type(<lazy>.best_threshold("y", "s", max_fpr=0.1), float)
assert_type(<lazy>.best_threshold("y", "s", by="g"), pl.LazyFrame)
assert_type(<expr>.ratio(), pl.Expr)
assert_type(<series>.ratio(), float)
<frame>.smote("y", scale="robust")  # type: ignore[arg-type]
"""


def written(path, before, after, imports="from polars_imb import imb"):
    path.write_text(imports + CODE.replace("<", before).replace(">", after))
    return path


def test_mypy_follows_the_function_and_with_the_plugin_the_attribute(tmp_path):
    files = [written(tmp_path / "by_function.py", "imb(", ")"), written(tmp_path / "by_attribute.py", "", ".imb", "")]
    (tmp_path / "mypy.ini").write_text("[mypy]\nstrict = True\nplugins = polars_imb.mypy\n")
    options = ["--follow-imports=silent", "--cache-dir", tmp_path, "--config-file", tmp_path / "mypy.ini"]
    command = [sys.executable, "-m", "mypy", *options, *files]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(shutil.which("pyright") is None, reason="pyright is not installed; `npm install -g pyright`")
def test_pyright_follows_pipe(tmp_path):
    path = written(tmp_path / "by_pipe.py", "", ".pipe(imb)")
    path.write_text(path.read_text().replace("series.pipe(imb)", "imb(series)"))
    settings = {"extraPaths": [str(ROOT)], "reportUnnecessaryTypeIgnoreComment": "error"}
    (tmp_path / "pyrightconfig.json").write_text(json.dumps(settings))
    command = [shutil.which("pyright"), "--pythonpath", sys.executable, path]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
