"""Lazy queries: what is read and when, what later steps may change, and every kind of source."""

import numpy as np
import polars as pl
import polars.selectors as cs
import pyarrow as pa
import pyarrow.dataset
import pytest

from polars_imb import ImbalanceError, imb
from tests.helpers import ENGINES, assert_same, blobs, call, counts, frame_of, run, samplers, source

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

FRAME = frame_of(*blobs([300, 30]))


def chain(frame):
    return frame.imb.random_under("label", ratio=5, seed=0).imb.smote("label", seed=0).imb.tomek_links("label")


@pytest.mark.parametrize("method", [*samplers(), "with_regions"])
def test_a_call_reads_nothing_and_a_collect_reads_once_or_twice(method):
    log = []
    lazy = call(source([FRAME], log=log), method)
    assert set(lazy.collect_schema()) >= set(FRAME.schema)
    assert f"imb.{method}" in lazy.explain()
    assert log == []
    lazy.collect()
    assert len(log) == (2 if method == "random_under" else 1)


def test_a_chain_reads_its_source_twice_and_the_first_time_only_the_labels():
    log = []
    assert_same(chain(source([FRAME], log=log)).collect(), chain(FRAME))
    assert len(log) == 2
    assert log[0] == ["label"]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("method", ["random_under", "smote", "tomek_links", "with_regions"])
@pytest.mark.parametrize(
    "later",
    [
        lambda f: f.filter(pl.col("x0") > 0),
        lambda f: f.filter(label=1).select("x1"),
        lambda f: f.select("x2", "x0"),
        lambda f: f.head(7),
        lambda f: f.head(0),
        lambda f: f.tail(7),
        lambda f: f.slice(20, 320),
        lambda f: f.head(40).filter(label=1),
        lambda f: f.filter(label=1).head(5),
        lambda f: f.sort("x0").head(5),
        lambda f: f.select(pl.len()),
        lambda f: f.filter(pl.col("x0").map_batches(lambda s: s > 0, pl.Boolean, is_elementwise=True)),
        lambda f: pl.concat([f, f]),
        lambda f: f.join(f.select("x0", again="x1"), on="x0", maintain_order="left"),
    ],
)
def test_later_steps_never_change_the_sample(later, method, engine):
    lazy = call(source(list(FRAME.iter_slices(50))), method)
    assert_same(later(lazy).collect(engine=engine), later(call(FRAME, method)))


def test_pushdowns_on_columns_named_like_patterns():
    frame = FRAME.rename({"x0": "*", "x1": "^x.*$"})
    later = frame.lazy().imb.smote("label", seed=0).filter(cs.by_name("*").as_expr() > 0).select(cs.by_name("^x.*$"))
    assert (
        later.collect().to_series().to_list()
        == FRAME.imb.smote("label", seed=0).filter(pl.col("x0") > 0)["x1"].to_list()
    )


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "earlier",
    [lambda f: f.group_by("id").agg(pl.all().first()), lambda f: f.unique(), lambda f: f.join(f.select("id"), on="id")],
)
def test_chains_after_steps_that_lose_the_order(earlier, engine):
    frame = frame_of(*blobs([30_000, 500])).with_row_index("id")
    under = earlier(frame.lazy()).imb.random_under("label", ratio=3)
    result = under.imb.smote("label", features=cs.float(), provenance=True).collect(engine=engine)
    assert counts(result) == {0: 1500, 1: 1500}
    real = result.filter(imb_origin="original").select(frame.columns)
    assert real["id"].n_unique() == 2000
    assert_same(real, frame[real["id"]])


def test_only_counts_carry_over_between_two_readings():
    result = source([FRAME], [FRAME.reverse()]).imb.random_under("label", seed=0).collect()
    assert_same(result, FRAME.reverse().imb.random_under("label", seed=0))


@pytest.mark.parametrize(
    "second",
    [
        FRAME[1:],
        FRAME.vstack(FRAME[:1]),
        FRAME.with_columns(label=pl.col("label") * 2),
        FRAME.with_columns(pl.col("label").replace(1, None)),
    ],
)
def test_a_source_that_changes_between_readings_is_an_error(second):
    with pytest.raises(ImbalanceError, match="counts of 'label' changed"):
        source([FRAME], [second]).imb.random_under("label").collect()


@pytest.mark.parametrize("kind", ["parquet", "csv", "ipc", "many files", "pyarrow dataset"])
def test_scan_to_sink(kind, tmp_path):
    parts = tmp_path / "parts"
    parts.mkdir()
    if kind in ("parquet", "csv", "ipc"):
        getattr(FRAME, f"write_{kind}")(parts / "rows")
        scan = getattr(pl, f"scan_{kind}")(parts / "rows")
    else:
        for number, piece in enumerate(FRAME.iter_slices(70)):
            piece.write_parquet(parts / f"{number}.parquet")
        scan = pl.scan_parquet(parts) if kind == "many files" else pl.scan_pyarrow_dataset(pa.dataset.dataset(parts))
    chain(scan).sink_parquet(tmp_path / "out.parquet")
    assert_same(pl.read_parquet(tmp_path / "out.parquet"), chain(FRAME))


@pytest.mark.parametrize("method", ["random_under", "smote", "tomek_links"])
def test_a_pyarrow_table_gives_a_table_of_the_same_schema(method):
    words = np.where(FRAME["x0"] > 0, "up", "down")
    table = (
        FRAME.to_arrow()
        .append_column("word", pa.array(words))
        .append_column("level", pa.array(words).dictionary_encode())
    )
    table = table.append_column("second", pa.array(range(330), pa.timestamp("s"))).replace_schema_metadata(
        {"unit": "m"}
    )
    result = getattr(imb(table), method)("label", **({} if method == "tomek_links" else {"seed": 0}))
    assert result.schema.equals(table.schema, check_metadata=True)
    assert_same(pl.DataFrame(result), run(pl.DataFrame(table), method).with_columns(pl.col("second").dt.truncate("1s")))
    assert imb(table).class_counts("label")["count"].to_pylist() == [300, 30]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "query",
    [
        lambda f: f.join(f, on="x0", how="anti"),
        lambda f: f.filter(label=0).join(f.filter(label=1), on="x0"),
        lambda f: f.imb.with_threshold("x0", 0).imb.metrics("label", "imb_prediction", "x0", costs={(1, 0): 2}),
        lambda f: f.imb.with_threshold("x0", 0).imb.confusion("label", "imb_prediction"),
        lambda f: f.imb.with_threshold("x0", 0).imb.report("label", "imb_prediction"),
        lambda f: f.with_columns(g=0).imb.best_threshold("label", "x0", by="g"),
    ],
)
def test_a_sampler_that_a_query_uses_twice_runs_once(query, engine):
    log = []
    query(source([FRAME], log=log).imb.smote("label")).collect(engine=engine)
    assert len(log) == 1


@pytest.mark.parametrize("engine", ENGINES)
def test_a_sample_has_no_row_that_it_lacks_itself(engine):
    sampled = frame_of(*blobs([19_000, 1000])).with_row_index("id").lazy().unique().imb.random_under("label", ratio=3)
    assert sampled.join(sampled, on="id", how="anti").collect(engine=engine).height == 0
