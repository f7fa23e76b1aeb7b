"""A lazy result cannot be written over a file that it is made from."""

import polars as pl
import pytest
from sklearn.dummy import DummyClassifier

from tests.helpers import ENGINES, blobs, call, frame_of, samplers

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

FRAME = frame_of(*blobs([60, 12]))
CALLS = {
    **{method: lambda rows, method=method: call(rows, method) for method in [*samplers(), "with_regions"]},
    "train": lambda rows: rows.imb.split("label")[0],
    "test": lambda rows: rows.imb.split("label")[1],
    "with_folds": lambda rows: rows.imb.with_folds("label"),
    "balanced_subsets": lambda rows: rows.imb.balanced_subsets("label")[0],
    "compare": lambda rows: rows.imb.compare("label", DummyClassifier(), methods=[], max_rows=None),
    "provenance": lambda rows: rows.imb.smote("label", provenance=True),
    "chain": lambda rows: rows.imb.random_under("label", ratio=2).sort("x0").imb.smote("label"),
    "then head": lambda rows: rows.imb.smote("label").head(1),
    "then tail": lambda rows: rows.imb.smote("label").tail(3),
    "then filter": lambda rows: rows.imb.smote("label").filter(label=1).select("x0"),
    "then new column": lambda rows: rows.imb.with_regions("label").select("imb_region"),
    "then count": lambda rows: rows.imb.smote("label").select(pl.len()),
}


def assert_refused(name, kind, engine, path):
    getattr(FRAME, f"write_{kind}")(path)
    before, query = path.read_bytes(), CALLS[name](getattr(pl, f"scan_{kind}")(path))
    with pytest.raises(pl.exceptions.InvalidOperationError, match="also reads from this file"):
        getattr(query, f"sink_{kind}")(path, engine=engine)
    assert path.read_bytes() == before


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", CALLS)
def test_every_lazy_call_refuses(name, engine, tmp_path):
    assert_refused(name, "parquet", engine, tmp_path / "rows")


@pytest.mark.parametrize("kind", ["csv", "ipc", "ndjson"])
@pytest.mark.parametrize("name", ["smote", "random_under", "train"])
def test_every_format_refuses(name, kind, tmp_path):
    assert_refused(name, kind, "streaming", tmp_path / "rows")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", ["smote", "train", "compare", "then head", "then tail", "then filter", "then count"])
def test_the_check_does_not_run_the_query_again(name, engine):
    runs = []
    costly = FRAME.lazy().map_batches(lambda rows: runs.append(rows.height) or rows).sort("x0")
    CALLS[name](costly).collect(engine=engine)
    assert runs == [FRAME.height]


def test_columns_of_objects_pass_through():
    frame = FRAME.with_columns(pl.Series("thing", [object()] * FRAME.height, pl.Object))
    assert frame.lazy().imb.smote("label").collect()["thing"].to_list() == [frame["thing"][0]] * 120


@pytest.mark.parametrize("engine", ENGINES)
def test_the_input_may_be_used_again_in_the_same_query(engine):
    def query(rows):
        rows = rows.join(rows.select("x0"), on="x0", maintain_order="left")
        both = pl.concat([rows.imb.random_over("label", seed=0), rows])
        return pl.concat([both.filter(label=0), both.filter(label=1)]).imb.random_under("label", seed=0)

    assert query(FRAME.lazy()).collect(engine=engine).equals(query(FRAME))
