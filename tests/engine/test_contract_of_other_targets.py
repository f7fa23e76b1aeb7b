"""The promises of `test_contract` that apply to numeric targets, and to several labels in a row."""

import tempfile
from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import polars_imb
from polars_imb import ImbalanceError
from polars_imb._utils import constants
from polars_imb.distributed import scan_parquet
from polars_imb.testing import DTYPES, imbalanced_frames
from tests.helpers import ENGINES, PROVENANCE, SHRUNK, assert_same, call, cut_at_random, quick_cases, source, takes

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

NUMBERS = [pl.Float64, pl.Float32, pl.Int64, pl.UInt16, pl.Decimal(9, 2)]
LABELS = [pl.Int8, pl.Int64, pl.String, pl.Categorical, pl.Enum(list("3210"))]
METHODS = ["smogn", "multilabel_over", "multilabel_under", "multilabel_smote"]
seeds = st.integers(0, 2**64)
fewer = quick_cases(10)


@st.composite
def frames(draw, numeric):
    """Mixed columns with nulls and an id, in two groups. Each has a target that is rare in its first rows."""
    frame = draw(imbalanced_frames(classes=2, ratio=(1, 3), smallest=(10, 14), dtypes=DTYPES, nulls=True))
    rng, rows = np.random.default_rng(draw(st.integers(0, 1000))), frame.height
    rare = np.arange(rows) < draw(st.integers(2, 4))
    if numeric:
        target = pl.Series(rng.uniform(1, 9, rows) + rare * rng.uniform(900, 999, rows)).cast(
            draw(st.sampled_from(NUMBERS))
        )
    else:
        lists = [
            ["3", "0", "3"] if first else ["0", "1"][: rng.integers(3)] + ["2"] * (n % 5 > 0)
            for n, first in enumerate(rare)
        ]
        target = pl.Series(lists).cast(pl.List(draw(st.sampled_from(LABELS))))
    return frame.with_columns(label=target, row_id=pl.int_range(rows), group=pl.int_range(rows) % 2)


def frame_for(method, data):
    return data.draw(frames(method == "smogn"))


@pytest.mark.parametrize("method", METHODS)
@fewer
@given(data=st.data(), seed=seeds, metric=st.sampled_from(["euclidean", "manhattan", "cosine", "mahalanobis"]))
@pytest.mark.usefixtures("sizes_of_work")
def test_schema_rows_order_and_provenance(method, data, seed, metric):
    frame, options = frame_for(method, data), {"metric": metric} if takes(method, "metric") else {}
    traced = call(frame, method, seed=seed, provenance=True, **options)
    result, old = traced.drop(PROVENANCE), traced["imb_origin"] == "original"
    assert_same(call(frame, method, seed=seed, **options), result)
    assert result.schema == frame.schema
    assert old.is_sorted(descending=True)
    assert traced.filter(old)["imb_row"].is_sorted()
    assert old.all() if method == "multilabel_under" else old.sum() == frame.height
    bases, unchanged = frame[traced["imb_row"]], traced["imb_origin"] != "synthetic"
    assert_same(result.filter(unchanged), bases.filter(unchanged))
    assert result["row_id"].equals(bases["row_id"])
    assert traced.filter(unchanged)["imb_neighbor"].is_null().all()
    assert (traced["imb_neighbor"] != traced["imb_row"]).all()


@pytest.mark.parametrize("method", METHODS)
@fewer
@given(data=st.data(), seed=seeds, chunk=st.integers(1, 20), by=st.sampled_from([None, "group"]))
def test_every_way_of_running_gives_the_same_rows(method, data, seed, chunk, by):
    frame, options = frame_for(method, data).with_columns(imb_weight=1.0), {"seed": seed, "provenance": True, "by": by}
    with mock.patch.multiple(constants, **SHRUNK[constants]):
        expected = call(frame, method, **options)
        with polars_imb.Config(memory_budget=0):
            lazy = call(source(list(frame.iter_slices(chunk))), method, **options)
        assert lazy.collect_schema() == expected.schema
        for engine in ENGINES:
            assert_same(lazy.collect(engine=engine), expected)
    with cut_at_random(seed), tempfile.TemporaryDirectory() as folder:
        assert_same(call(frame, method, **options), expected)
        frame.write_parquet(f"{folder}/0.parquet", row_group_size=5)
        assert_same(call(scan_parquet(folder), method, **options).collect(), expected)
    assert expected["imb_weight"].sum() == pytest.approx(frame.height)


@pytest.mark.parametrize("method", METHODS)
@fewer
@given(data=st.data())
def test_each_group_is_treated_as_a_frame_of_its_own(method, data):
    frame = frame_for(method, data).drop(
        pl.selectors.by_dtype(pl.Int64, pl.UInt64) - pl.selectors.by_name("label", "group")
    )
    frame = frame.with_columns(pl.col("group").replace(0, None), x=pl.int_range(pl.len()) % 7)
    result = call(frame, method, by="group")
    for (key,), rows in frame.partition_by("group", as_dict=True).items():
        assert_same(result.filter(pl.col("group").eq_missing(key)), call(rows, method, by="group"))


@pytest.mark.parametrize("method", METHODS)
@quick_cases(2)
@given(data=st.data())
def test_names_are_never_patterns_and_added_rows_bar_a_split(method, data):
    frame, names = frame_for(method, data), {"label": "^l.*$", "group": "class"}
    result = call(frame, method, by="group")
    assert_same(call(frame.rename(names).lazy(), method, "^l.*$", by="class").collect(), result.rename(names))
    if result.height > frame.height:
        with pytest.raises(ImbalanceError, match="split first"):
            result.imb.split("label")


@pytest.mark.parametrize("numeric", [True, False])
@fewer
@given(data=st.data(), fraction=st.floats(0.1, 0.9), groups=st.sampled_from([None, "pair"]), seed=seeds)
def test_halves_are_disjoint_and_complete_whatever_order_the_rows_come_in(numeric, data, fraction, groups, seed):
    frame = data.draw(frames(numeric)).with_columns(pair=(pl.col("row_id") // 2).replace(3, None))
    options = {"test_fraction": fraction, "groups": groups, "seed": seed, "bins": 10 if numeric else None}
    with mock.patch.multiple(constants, **SHRUNK[constants]):
        train, test = (half.collect() for half in source([frame], [frame.reverse()]).imb.split("label", **options))
    assert_same(pl.concat([train, test]).sort("row_id"), frame)
    with cut_at_random(seed):
        assert_same(frame.imb.split("label", **options)[0], train)
    assert set(train["pair"]) & set(test["pair"]) <= {None} if groups else test.height == round(fraction * frame.height)
    assert frame.imb.split("label", time="row_id", bins=options["bins"])[1]["row_id"].min() > 0.7 * frame.height
