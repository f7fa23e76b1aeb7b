"""Wide Parquet rows are read in slices only where that gives the query's rows, once each."""

import re
from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polars_imb import ImbalanceError
from polars_imb._execution.batches import read_batches
from polars_imb._utils import tuning, unstable
from tests.helpers import ROOT, assert_same

HEIGHT = 6000
WIDE = pl.DataFrame({"id": np.random.default_rng(0).permutation(HEIGHT)}).with_columns(
    label=pl.col("id") % 5 == 0, text=pl.col("id").cast(pl.String) + "a" * 500
)
ROW_WISE = {
    "with_columns": lambda rows: rows.with_columns(double=pl.col("id") * 2),
    "select": lambda rows: rows.select("text", "id", "label"),
    "cast": lambda rows: rows.cast({"id": pl.Int32}),
    "head": lambda rows: rows.head(5000),
    "slice": lambda rows: rows.slice(1, 4000),
}
# These keep a known set of ids, whatever order they come in.
OTHER_STEPS = {
    "unique": lambda rows: rows.unique("id"),
    "group_by": lambda rows: rows.group_by("id").agg(pl.all().first()),
    "sort by ties": lambda rows: rows.sort("label"),
    "shuffle": lambda rows: rows.select(pl.struct(pl.all()).shuffle().alias("row")).unnest("row"),
    "filter": lambda rows: rows.filter(pl.col("id") % 7 > 0),
    "join": lambda rows: rows.join(WIDE.lazy().select("id"), on="id"),
    "reverse": lambda rows: rows.reverse(),
    "odd name": lambda rows: rows.with_columns(pl.lit(1).alias("a\nSLICE: Positive { offset: 1, len: 1 }")),
}
ANYWHERE = {name: step for name, step in (ROW_WISE | OTHER_STEPS).items() if name not in ("head", "slice")}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("wide") / "rows.parquet"
    WIDE.write_parquet(path, row_group_size=700)
    return path


def steps_from(steps):
    return st.lists(st.sampled_from(list(steps)), max_size=3)


def assert_reads_each_row_once(query):
    expected = query.collect()["id"].sort()
    same_counts = dict(query.collect()["label"].value_counts().rows())
    halves = [half.collect() for half in query.imb.split("label", seed=0)]
    sampled = [query.imb.random_over("label", counts=same_counts), query.imb.random_under("label", counts=same_counts)]
    for rows in [pl.concat(halves), *pl.collect_all(sampled)]:
        assert rows["id"].sort().equals(expected)


def test_a_slice_of_the_user_is_not_taken_for_ours(path):
    assert_reads_each_row_once(pl.scan_parquet(path).head(5000).unique("id"))


@settings(max_examples=2 * settings().max_examples)
@given(first=steps_from(ROW_WISE), then=steps_from(ANYWHERE))
def test_any_plan_gives_its_rows_once_each(first, then, path):
    query = pl.scan_parquet(path)
    for name in first + then:
        query = (ROW_WISE | OTHER_STEPS)[name](query)
    with mock.patch.object(tuning, "SLICE_BYTES", 500_000):
        assert_reads_each_row_once(query)


@pytest.mark.parametrize("name", ROW_WISE | OTHER_STEPS)
def test_which_plans_are_read_in_slices(name, path):
    query = (ROW_WISE | OTHER_STEPS)[name](pl.scan_parquet(path).head(5500))
    assert unstable.is_row_wise_scan(query) == (name in ROW_WISE)


def test_slices_are_of_a_bounded_size(path):
    with mock.patch.object(tuning, "SLICE_BYTES", 200_000):
        pieces = list(read_batches(pl.scan_parquet(path)))
    assert_same(pl.concat(pieces), WIDE)
    assert max(piece.estimated_size() for piece in pieces) < 210_000


def test_a_plan_that_is_not_recognised_takes_the_safe_path(path):
    with mock.patch.object(pl.LazyFrame, "explain", return_value="a plan in new words"):
        assert not unstable.is_row_wise_scan(pl.scan_parquet(path))
        assert not unstable.is_row_wise(pl.col("id") + 1, WIDE.schema)


def test_a_file_that_changes_between_slices_is_named(tmp_path):
    for name in "abc":
        WIDE.write_parquet(tmp_path / f"{name}.parquet")
    pieces = read_batches(pl.scan_parquet(tmp_path))
    next(pieces)
    WIDE.reverse().write_parquet(tmp_path / "c.parquet")
    with pytest.raises(ImbalanceError, match=r"c\.parquet has changed"):
        list(pieces)


def test_one_module_has_the_unstable_calls():
    calls = re.compile(r"\.explain\(|register_io_source|(?<!unstable)\.collect_batches|scan_lines|pipe_with_dtype|_ldf")
    files = [path.name for path in (ROOT / "polars_imb").rglob("*.py") if calls.search(path.read_text("utf-8"))]
    assert files == ["unstable.py"]
