"""What the cells of a new row hold, by dtype, and how provenance describes it."""

from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polars_imb.testing import DTYPES, assert_rows_from, imbalanced_frames
from tests import reference
from tests.helpers import PROVENANCE, assert_same, blobs, frame_of, kept, point_sets, real_data, run, samplers

INTERPOLATORS = ["smote", "borderline_smote", "adasyn", "kmeans_smote"]


def from_two_parents(column, method="smote", **options):
    """2,000 children of two rows. The float column `gap` says how far each is from the first."""
    frame = pl.DataFrame({"x": column.gather([0, 1, 0]), "gap": [0.0, 1, 0.5], "label": [1, 1, 0]})
    result = run(frame, method, counts={1: 2002}, **options)
    assert result.schema == frame.schema
    return result[3:]


@pytest.mark.parametrize("method", INTERPOLATORS)
@pytest.mark.parametrize(
    "column",
    [
        pl.Series([0, 1]),
        pl.Series([False, True]),
        pl.Series([20, 10], dtype=pl.UInt8),
        pl.Series([-128, 127], dtype=pl.Int8),
        pl.Series([2**53 + 1, 2**53 + 7]),
        pl.Series([2**64 - 1, 2**64 - 4], dtype=pl.UInt64),
        pl.Series([2**120, 2**120 + 3], dtype=pl.Int128),
        pl.Series([Decimal("99999999.95"), Decimal("99999999.99")], dtype=pl.Decimal(10, 2)),
        pl.Series([date(2025, 12, 30), date(2026, 1, 2)]),
        pl.Series([1_700_000_000_000_000_001, 1_700_000_000_000_000_004]).cast(pl.Datetime("ns", "Europe/Paris")),
        pl.Series([-3, 3]).cast(pl.Duration("ms")),
        pl.Series([5, 9]).cast(pl.Time),
    ],
    ids=lambda column: str(column.dtype),
)
def test_whole_numbers_are_rounded_to_nearest(method, column):
    new, (a, b) = from_two_parents(column, method), map(int, column.to_physical())
    assert new["gap"].mean() == pytest.approx(0.5, abs=0.05)
    assert all(
        abs(value - a - gap * (b - a)) <= 0.5 for value, gap in zip(new["x"].to_physical(), new["gap"], strict=True)
    )


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([None, 4]),
        pl.Series([np.nan, 4]),
        pl.Series([None, np.nan]),
        pl.Series([None, True]),
        pl.Series([None, "a"]),
        pl.Series([None, [1.0, 2.0]], dtype=pl.Array(pl.Float64, 2)),
        pl.Series([[None, 1], [5, None]], dtype=pl.Array(pl.Int8, 2)),
    ],
    ids=lambda column: str(column.to_list()),
)
def test_a_missing_cell_gives_the_nearer_parents(column):
    new = from_two_parents(column)
    assert_same(new.select("x"), column.gather((new["gap"] > 0.5).cast(int)).to_frame("x"))


@pytest.mark.parametrize("dtype", [pl.Float16, pl.Float32, pl.Float64])
def test_embeddings_of_any_shape_are_interpolated(dtype):
    ends = np.array([[[0, 1], [2, 3]], [[4, 3], [2, 1]]], float)
    new = from_two_parents(pl.Series(ends).cast(pl.Array(dtype, (2, 2))))
    expected = ends[0] + new["gap"].to_numpy()[:, None, None] * (ends[1] - ends[0])
    np.testing.assert_allclose(new["x"].to_numpy(), expected, atol=2e-3)


@given(point_sets(), st.integers(1, 5), st.data())
def test_categories_are_the_vote_of_the_base_and_its_neighbors(points, k, data):
    x, y = points
    levels = np.array(data.draw(st.lists(st.sampled_from("abc"), min_size=len(y), max_size=len(y))))
    d = reference.distances(x) + (levels[:, None] != levels)
    new = run(frame_of(x, y).with_columns(kind=levels), "smote", k=k, categories="vote", scale=None, provenance=True)[
        len(y) :
    ]
    for base, kind in new.select("imb_row", "kind").rows():
        voters = [base, *reference.neighbors(d, base, k, reference.members(y, y[base]))]
        assert kind == reference.winner(levels[voters].tolist())


@pytest.mark.parametrize(
    "limits",
    [
        pl.Series([0, 255], dtype=pl.UInt8),
        pl.Series([-(2**63), 2**63 - 1]),
        pl.Series([Decimal("-9.99"), Decimal("9.99")], dtype=pl.Decimal(3, 2)),
        pl.Series([0, 24 * 3600 * 10**9 - 1]).cast(pl.Time),
        pl.Series(np.array([np.finfo("f4").min, np.finfo("f4").max])),
    ],
    ids=lambda column: str(column.dtype),
)
def test_noise_stops_at_the_limits_of_the_dtype(limits):
    values = from_two_parents(limits, "rose", clip=False)["x"]
    assert values.is_in(limits.implode()).mean() > 0.4
    assert values.n_unique() > 100
    assert values.sort().gather([0, -1]).equals(limits)


def test_extrapolation_is_clipped_and_never_wraps():
    frame = pl.DataFrame(
        {"x": pl.Series([0, 20, 40, 60, *range(200, 220)], dtype=pl.UInt8), "label": [1] * 4 + [0] * 20}
    )
    new = run(frame, "svm_smote", m=2, clip=False, counts={1: 500})[24:]["x"]
    assert new.min() == 0
    assert 60 < new.max() <= 120


@pytest.mark.parametrize("method", [*samplers("over"), "cluster_centroids"])
@pytest.mark.parametrize("dtype", [pl.UInt8, pl.Float32, pl.Float64])
def test_one_hot_columns_stay_valid(method, dtype):
    credit = real_data("german_credit")
    names = credit.select(cs.string()).columns
    result = run(credit.to_dummies(names).cast({pl.UInt8: dtype}), method, "credit_risk")
    assert set(result.select(cs.contains("_A")).to_numpy().ravel()) == {0, 1}
    for name in names:
        assert set(result.select(pl.sum_horizontal(cs.starts_with(f"{name}_A"))).to_series()) == {1}


@pytest.mark.parametrize("method", samplers())
def test_large_ids_and_other_carried_columns_are_untouched(method):
    x, y = blobs([40, 10])
    ids = pl.Series([2**53 + 1 + 2 * i for i in range(50)])
    carried = {"id": ids, "blob": ids.cast(pl.String).cast(pl.Binary), "tags": pl.Series([["a"]] * 50), "none": None}
    frame = frame_of(x, y).with_columns(**carried)
    options = {"features": cs.exclude("id")} if method in samplers(taking="features") else {}
    result = run(frame, method, provenance=True, **options)
    assert_same(result.select(*carried), frame.select(*carried)[result["imb_row"]])
    assert_rows_from(frame, run(frame, method, provenance=True).filter(imb_origin="original").drop(PROVENANCE))


def test_features_default_to_all_but_the_target_and_our_own_columns():
    frame = frame_of(*blobs([80, 20]))
    expected = kept(frame, "edited_nn")
    assert kept(frame.imb.with_weights("label").imb.with_regions("label"), "edited_nn") == expected
    for features in (cs.numeric(), cs.all(), ["x0", cs.by_name("x1", "x2")], pl.exclude("label")):
        assert kept(frame, "edited_nn", features=features) == expected
    assert kept(frame, "edited_nn", features="x0") == kept(frame.select("x0", "label"), "edited_nn") != expected


@pytest.mark.parametrize("lazy", [False, True])
def test_provenance_names_rows_of_the_frame_where_it_began(lazy):
    x, y = blobs([300, 20])
    frame = frame_of(x, y)
    result = (
        (frame.lazy() if lazy else frame)
        .imb.random_under("label", ratio=8, seed=0, provenance=True)
        .imb.smote("label", ratio=2, seed=0)
        .imb.random_over("label", seed=0, provenance=True)
        .imb.tomek_links("label")
        .lazy()
        .collect()
    )
    assert result.columns == [*frame.columns, *PROVENANCE]
    assert set(result["imb_origin"]) == {"original", "copy", "synthetic"}
    real, made = result.filter(pl.col("imb_origin") != "synthetic"), result.filter(imb_origin="synthetic")
    assert_same(real.drop(PROVENANCE), frame[real["imb_row"]])
    bases, others = x[made["imb_row"]], x[made["imb_neighbor"]]
    gaps = (made.select(cs.float()).to_numpy() - bases) / (others - bases)
    np.testing.assert_allclose(gaps, gaps[:, [0, 0, 0]], atol=1e-9)


def test_provenance_is_kept_up_after_a_round_trip_through_csv():
    traced = frame_of(*blobs([30, 10])).imb.random_under("label", ratio=2, seed=0, provenance=True)
    result = pl.read_csv(traced.write_csv().encode()).imb.smote("label", seed=0)
    assert_same(
        result.select(PROVENANCE).cast(pl.String), traced.imb.smote("label", seed=0).select(PROVENANCE).cast(pl.String)
    )


@pytest.mark.parametrize("method", samplers("over", taking="categories"))
def test_categories_and_flags_are_all_the_nearer_parents(method):
    x, y = blobs([200, 40])
    rng = np.random.default_rng(0)
    extra = {
        "a": rng.choice(list("abc"), 240),
        "b": rng.choice(list("xyz"), 240),
        "flag": rng.integers(2, size=240) / 1,
    }
    frame = frame_of(x, y).with_columns(**extra)
    new = run(frame, method, provenance=True, **({"clip": False} if method == "svm_smote" else {}))[240:]
    base, other = new["imb_row"].to_numpy(), new["imb_neighbor"].to_numpy()
    gap = (new["x0"].to_numpy() - x[base, 0]) / (x[other, 0] - x[base, 0])
    assert_same(new.select(*extra), frame.select(*extra)[np.where(gap > 0.5, other, base)])


def test_categories_are_voted_on_where_no_feature_is_numeric():
    frame = real_data("car")
    assert_same(run(frame, "smote", "acceptability"), run(frame, "smote", "acceptability", categories="vote"))
    assert not run(frame, "smote", "acceptability").equals(run(frame, "smote", "acceptability", categories="nearest"))


def test_a_measurement_is_no_flag_for_being_0_or_1_in_the_rare_class():
    frame = pl.DataFrame({"x": [0.0, 1.0, 0.3, 0.4, 0.5, 0.6], "label": [1, 1, 0, 0, 0, 0]})
    assert run(frame, "smote")[6:]["x"].is_between(0, 1, closed="none").all()


@pytest.mark.parametrize("method", ["rose", "svm_smote", "cluster_centroids"])
@given(frame=imbalanced_frames(dtypes=DTYPES, nulls=True), grouped=st.booleans())
def test_new_values_stay_within_the_range_of_their_column(method, frame, grouped):
    frame = frame.with_columns(group=pl.int_range(pl.len()) % 2 * grouped)
    result = run(frame, method, by="group" if grouped else None)
    for name in frame.select(cs.starts_with("x") - cs.string(include_categorical=True) - cs.enum()).columns:
        value = pl.col(name).arr.first() if frame[name].dtype == pl.Array else pl.col(name)
        low, high = (
            value.to_physical().drop_nans().min().alias("low"),
            value.to_physical().drop_nans().max().alias("high"),
        )
        before, after = (rows.group_by("group").agg(low, high).sort("group") for rows in (frame, result))
        assert not ((after["low"] < before["low"]) | (after["high"] > before["high"])).any()


def test_without_clipping_rose_leaves_the_range():
    frame = frame_of(*blobs([50, 20], apart=3))
    assert run(frame, "rose", clip=False, counts={1: 2000})["x0"].max() > frame["x0"].max()
