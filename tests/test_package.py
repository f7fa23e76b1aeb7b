"""Imports, layers and types."""

import ast
import gc
import subprocess
import sys
import weakref
from importlib.metadata import version

import numpy as np
import polars as pl
import pytest

import polars_imb
from polars_imb import imb
from polars_imb._namespace.samplers import SAMPLERS, Samplers
from tests.helpers import ROOT

PACKAGE = ROOT / "polars_imb"
LAYERS = [
    *(
        "_utils",
        "_neighbors",
        "_execution",
        "_features",
        "_engine",
        "_splitting",
        "_samplers",
        "_queries",
        "_namespace",
    ),
    *("model", "_model_methods", "distributed", "testing", "plot", "_accessor", "mypy"),
]


def python(code):
    return subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=False)


def imports(path):
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    return [node.module for node in nodes if isinstance(node, ast.ImportFrom)] + [
        alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names
    ]


def test_importing_loads_no_heavy_package():
    heavy = "{'scipy', 'sklearn', 'altair', 'hypothesis', 'pandas', 'pyarrow', 'tqdm', 'numba', 'dask'}"
    assert python(f"import sys, polars_imb; print({heavy} & set(sys.modules))").stdout == "set()\n"


@pytest.mark.parametrize(
    ("package", "use", "extra"),
    [("altair", "pl.DataFrame().imb.plot", "`plot` extra"), ("hypothesis", "polars_imb.testing", "`testing` extra")],
)
def test_a_missing_extra_is_named(package, use, extra):
    assert (
        extra in python(f"import sys; sys.modules['{package}'] = None; import polars as pl, polars_imb; {use}").stderr
    )


@pytest.mark.parametrize("path", sorted(PACKAGE.rglob("*.py")), ids=lambda path: str(path.relative_to(PACKAGE)))
def test_imports_run_one_way(path):
    own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    above = [] if own == "__init__" else LAYERS[LAYERS.index(own) + 1 :] if own in LAYERS else LAYERS
    banned = [
        "imblearn",
        *(f"polars_imb.{layer}" for layer in above),
        *["polars"] * (own in ("_neighbors", "_samplers")),
    ]
    assert [name for name in imports(path) for ban in banned if f"{name}.".startswith(f"{ban}.")] == []


def test_using_the_namespace_does_not_keep_a_frame_alive():
    gc.disable()
    try:
        frame = pl.DataFrame({"x": [1, 2, 3, 4, 5], "y": [0, 0, 0, 1, 1]})
        frame.imb.smote("y")
        alive = weakref.ref(frame)
        del frame
        assert alive() is None
    finally:
        gc.enable()


def test_imb_refuses_other_types():
    with pytest.raises(TypeError, match="expected a Polars frame"):
        imb([1, 2])


def test_the_namespace_is_registered_with_polars():
    assert all("imb" in kind._accessors for kind in (pl.DataFrame, pl.LazyFrame, pl.Expr, pl.Series))
    assert pl.DataFrame.imb.smote.__doc__.startswith("Add rows")


def test_the_version_is_that_of_the_package():
    assert polars_imb.__version__ == version("polars-imb")


def test_every_sampler_is_listed():
    assert set(SAMPLERS) == {name for name in dir(Samplers) if not name.startswith("_")}


def test_numba_waits_for_a_large_search_and_needs_no_cache():
    code = """
import sys, numpy as np, polars as pl, polars_imb
x = np.random.default_rng(0).normal(size=(100_000, 8))
frame = pl.DataFrame(x).with_columns(y=x[:, 0] > 0.5)
frame.head(2000).imb.smote("y").imb.edited_nn("y")
assert "numba" not in sys.modules
from numba.core import caching
caching.CacheImpl._locator_classes = []  # as where no folder can be written
print(frame.imb.tomek_links("y").height, "polars_imb._neighbors.backends._box_search" in sys.modules)
"""
    x = np.random.default_rng(0).normal(size=(100_000, 8))
    height = pl.DataFrame(x).with_columns(y=x[:, 0] > 0.5).imb.tomek_links("y").height
    done = python(code)
    assert (done.stdout, done.stderr) == (f"{height} True\n", "")
