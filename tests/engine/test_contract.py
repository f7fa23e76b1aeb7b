"""What every sampler promises. The samplers are found by themselves."""

import tempfile
from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import polars_imb
from polars_imb._utils import constants
from polars_imb.distributed import scan_parquet
from polars_imb.testing import DTYPES, LABEL_DTYPES, assert_ratio, assert_rows_from, assert_rows_kept, imbalanced_frames
from tests.helpers import (
    ENGINES,
    PROVENANCE,
    SHRUNK,
    assert_same,
    blobs,
    call,
    counts,
    cut_at_random,
    frame_of,
    quick_cases,
    run,
    samplers,
    shrunk_thresholds,
    source,
    takes,
)

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

frames = imbalanced_frames(ratio=(1, 6), smallest=(1, 6), dtypes=DTYPES, label_dtypes=LABEL_DTYPES, nulls=True)
# Where a column spans more than 2**53, float64 tells its values apart less finely than in one group alone.
narrow = [dtype for dtype in DTYPES if dtype not in (pl.Int64, pl.UInt64)]
frames_within_float64 = imbalanced_frames(
    ratio=(1, 6), smallest=(1, 6), dtypes=narrow, label_dtypes=LABEL_DTYPES, nulls=True
)
ratios = st.sampled_from([1, 1.1, 1.5, 2, 7 / 3]) | st.floats(1, 5)
seeds = st.integers(0, 2**64)
# Each of these tests runs for every sampler, and the samplers share one engine.
fewer, fewest = quick_cases(10), quick_cases(4)

# These may leave the segment between two parents, or have just one.
UNBOUNDED = {"svm_smote", "rose"}


@pytest.mark.parametrize("method", samplers("over", "under"))
@fewer
@given(frame=frames, ratio=ratios, seed=seeds)
@pytest.mark.usefixtures("sizes_of_work")
def test_the_ratio_is_met_by_the_least_change_and_then_nothing_changes(method, frame, ratio, seed):
    result = call(frame, method, ratio=ratio, seed=seed)
    assert_ratio(result, ratio=ratio)
    before = counts(frame)
    largest, smallest = max(before.values()), min(before.values())
    if method in samplers("over"):
        least = min(n for n in range(1, largest + 1) if largest / n <= ratio)
        assert counts(result) == {label: max(n, least) for label, n in before.items()}
    else:
        most = max(n for n in range(1, largest + 1) if n / smallest <= ratio)
        assert counts(result) == {label: min(n, most) for label, n in before.items()}
    assert_same(call(result, method, ratio=ratio), result)


@pytest.mark.parametrize("method", samplers("over", "under"))
@fewer
@given(frame=frames, data=st.data())
def test_counts_are_exact_and_leave_other_classes_alone(method, frame, data):
    before = counts(frame)
    label = data.draw(st.sampled_from(sorted(before)))
    final = data.draw(st.integers(before[label], 50) if method in samplers("over") else st.integers(1, before[label]))
    result = call(frame, method, counts={label: final})
    assert counts(result) == {**before, label: final}
    assert_same(result.filter(pl.col("label") != label), frame.filter(pl.col("label") != label))


@pytest.mark.parametrize("method", samplers())
@fewer
@given(frame=frames, seed=seeds)
@pytest.mark.usefixtures("sizes_of_work")
def test_schema_rows_order_and_provenance(method, frame, seed):
    frame = frame.with_columns(carried=pl.struct(id=pl.int_range(pl.len())))
    traced = call(frame, method, seed=seed, provenance=True)
    result = traced.drop(PROVENANCE)
    assert_same(call(frame, method, seed=seed), result)
    assert result.schema == frame.schema
    assert set(counts(result)) == set(counts(frame))

    old = traced["imb_origin"] == "original"
    assert old.is_sorted(descending=True)
    assert_rows_from(frame, result.filter(old))
    if method in samplers("over"):
        assert_rows_kept(frame, result)
    bases, unchanged = frame[traced["imb_row"]], traced["imb_origin"] != "synthetic"
    assert_same(result.filter(unchanged), bases.filter(unchanged))
    assert_same(result.select("carried", "label"), bases.select("carried", "label"))
    assert traced.filter(unchanged)["imb_neighbor"].is_null().all()


@pytest.mark.parametrize("method", sorted(set(samplers("over", taking="features")) - UNBOUNDED))
@given(frame=frames, seed=seeds)
@pytest.mark.usefixtures("sizes_of_work")
def test_new_rows_lie_between_their_parents(method, frame, seed):
    new = call(frame, method, seed=seed, provenance=True).filter(imb_origin="synthetic")
    bases, others = frame[new["imb_row"]], frame[new["imb_neighbor"]]
    assert bases["label"].equals(others["label"])
    for name, dtype in frame.drop("label").schema.items():
        if dtype in (pl.String, pl.Categorical, pl.Enum):
            assert set(new[name]) <= set(frame[name])
            continue
        columns = [rows[name].reshape((-1,)) if dtype == pl.Array else rows[name] for rows in (new, bases, others)]
        for value, a, b in zip(*(column.to_physical() for column in columns), strict=True):
            if a is None or b is None or a != a or b != b:
                assert repr(value) in (repr(a), repr(b))
            else:
                assert min(a, b) <= value <= max(a, b)


@pytest.mark.parametrize("method", samplers("clean"))
@fewer
@given(frame=frames, data=st.data())
def test_cleaning_drops_only_from_the_classes_allowed(method, frame, data):
    before = counts(frame)
    smallest = [label for label in before if before[label] == min(before.values())]
    after = counts(call(frame, method))
    assert len(smallest) == len(before) or all(after[label] == before[label] for label in smallest)
    classes = data.draw(st.lists(st.sampled_from(sorted(before)), unique=True))
    after = counts(call(frame, method, classes=classes))
    assert all(after[label] == before[label] for label in before if label not in classes)


@pytest.mark.parametrize("method", samplers())
@fewest
@given(frame=frames, seed=seeds, chunk=st.integers(1, 20), budget=st.sampled_from([0, 300, 10**9]), by=st.booleans())
@pytest.mark.usefixtures("sizes_of_work")
def test_eager_and_lazy_agree_on_both_engines_at_any_chunking_and_budget(method, frame, seed, chunk, budget, by):
    frame = frame.with_columns(group=pl.int_range(pl.len()) % 2)
    options = {"seed": seed, "provenance": True, "by": "group" if by else None}
    expected, pieces = call(frame, method, **options), list(frame.iter_slices(chunk))
    assert_same(call(pl.concat(pieces, rechunk=False), method, **options), expected)
    with polars_imb.Config(memory_budget=budget):
        lazy = call(source(pieces), method, **options)
    assert lazy.collect_schema() == expected.schema
    for engine in ENGINES:
        assert_same(lazy.collect(engine=engine), expected)


@pytest.mark.parametrize("method", samplers())
@fewest
@given(frame=frames_within_float64, data=st.data())
@pytest.mark.usefixtures("sizes_of_work")
def test_each_group_is_treated_as_a_frame_of_its_own(method, frame, data):
    keys = data.draw(st.lists(st.sampled_from(["a", "b", None]), min_size=frame.height, max_size=frame.height))
    frame = frame.with_columns(group=pl.Series(keys, dtype=pl.String))
    traced = call(frame, method, by="group", provenance=True)
    paired = traced.drop_nulls("imb_neighbor")
    assert frame["group"][paired["imb_neighbor"]].equals(paired["group"])
    assert_rows_from(frame, traced.filter(imb_origin="original").drop(PROVENANCE))
    for (key,), rows in frame.partition_by("group", as_dict=True).items():
        result = traced.filter(pl.col("group").eq_missing(key)).drop(PROVENANCE)
        alone = call(rows.drop("group"), method) if len(counts(rows)) > 1 else rows.drop("group")
        if method not in samplers(taking="seed") or len(counts(rows)) == 1:
            assert_same(result.drop("group"), alone)
        else:  # its key goes into a group's draws, and nothing else of the frame does
            assert_same(result, call(rows, method, by="group"))
            assert method in samplers("clean") or counts(result) == counts(alone)


@pytest.mark.parametrize("method", samplers(taking="metric"))
@fewer
@given(
    frame=frames,
    metric=st.sampled_from(["manhattan", "chebyshev", "cosine", "mahalanobis"]),
    scale=st.sampled_from(["standard", "minmax", None]),
)
@pytest.mark.usefixtures("sizes_of_work")
def test_every_metric_takes_mixed_data(method, frame, metric, scale):
    result = call(frame, method, metric=metric, scale=scale)
    assert_rows_kept(frame, result) if method in samplers("over") else assert_rows_from(frame, result)


@pytest.mark.parametrize("method", samplers())
def test_column_names_are_never_patterns(method):
    rng = np.random.default_rng(0)
    plain = pl.DataFrame(
        {
            "a": rng.normal(size=40),
            "b": rng.choice(["x", "y"], 40),
            "c": rng.integers(9, size=40),
            "g": [0, 1] * 20,
            "label": [0] * 30 + [1] * 10,
        }
    )
    names = dict(zip(plain.columns, ["*", "^.*$", " ", "c0", "^l.*$"], strict=True))
    expected = run(plain, method, by="g").rename(names)
    for frame in (plain.rename(names), plain.rename(names).lazy()):
        assert_same(run(frame, method, "^l.*$", by="c0"), expected)


@pytest.mark.parametrize("method", samplers(taking="seed"))
def test_the_seed_is_drawn_at_the_call_through_polars(method):
    frame = pl.LazyFrame({"x": np.random.default_rng(0).normal(size=120), "label": [0] * 100 + [1] * 20})
    pl.set_random_seed(7)
    first, *others = (call(frame, method, seed=None) for _ in range(4))
    pl.set_random_seed(7)
    assert_same(call(frame, method, seed=None).collect(), first.collect())
    assert_same(first.collect(), first.collect())
    assert not all(first.collect().equals(other.collect()) for other in others)


@pytest.mark.parametrize("method", samplers())
@fewer
@given(frame=frames, by=st.sampled_from([None, "group"]), dtype=st.sampled_from([pl.Int8, pl.Float64]))
def test_the_total_weight_of_each_class_holds(method, frame, by, dtype):
    frame = frame.with_columns(group=pl.int_range(pl.len()) % 2, imb_weight=pl.col("label").rank("dense").cast(dtype))
    result = call(frame.lazy(), method, by=by).collect()
    assert_same(result.drop("imb_weight"), call(frame.drop("imb_weight"), method, by=by))
    keys = ["label", *([by] if by else [])]
    before, after = (rows.group_by(keys).agg(pl.col("imb_weight").sum()).sort(keys) for rows in (frame, result))
    assert after["imb_weight"].to_list() == pytest.approx(before["imb_weight"].to_list())


@pytest.mark.parametrize("method", [*samplers(), "with_regions", "split"])
@fewer
@given(frame=frames, seed=seeds, by=st.booleans(), metric=st.sampled_from(["euclidean", "cosine", "mahalanobis"]))
def test_any_partitions_on_any_executor_give_the_same_rows(method, frame, seed, by, metric):
    frame = frame.with_columns(group=pl.int_range(pl.len()) % 2, imb_weight=1.0)
    wanted = {"by": "group" if by else None, "metric": metric, "provenance": True}
    options = {name: value for name, value in wanted.items() if takes(method, name)}
    with mock.patch.multiple(constants, **SHRUNK[constants]):
        expected = call(frame, method, seed=seed, **options)
    with cut_at_random(seed):
        result = call(frame, method, seed=seed, **options)
    assert_same(*((pl.concat(result), pl.concat(expected)) if method == "split" else (result, expected)))


@pytest.mark.parametrize("method", ["smote", "rose", "random_over", "random_under"])
def test_the_rows_of_one_class_do_not_depend_on_the_goal_of_another(method):
    frame, change = frame_of(*blobs([30, 20, 10])), -5 if method == "random_under" else 5
    both, one = (call(frame, method, counts={1: 20 + change, **other}) for other in ({0: 30 + change}, {}))
    assert_same(both.filter(label=1), one.filter(label=1))


@pytest.mark.parametrize("method", samplers())
@fewest
@given(frame=frames, seed=seeds, files=st.integers(1, 4), by=st.booleans())
def test_parquet_partitions_give_the_rows_of_the_lazy_query(method, frame, seed, files, by):
    frame, options = frame.with_columns(group=pl.int_range(pl.len()) % 2), {"seed": seed, "provenance": True}
    options["by"] = "group" if by else None
    with tempfile.TemporaryDirectory() as folder, shrunk_thresholds():
        for number, piece in enumerate(frame.iter_slices(frame.height // files + 1)):
            piece.write_parquet(f"{folder}/{number}.parquet", row_group_size=5)
        assert_same(*(call(scan(folder), method, **options).collect() for scan in (scan_parquet, pl.scan_parquet)))
