"""Scaling, the named metrics, and how categories and nulls count, as seen in who is whose neighbour."""

from datetime import datetime
from decimal import Decimal
from unittest import mock

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from scipy.spatial.distance import cdist

import polars_imb
from polars_imb._utils import tuning
from tests import reference
from tests.helpers import assert_same, blobs, frame_of, kept, run, samplers


def nearest_rows(frame, **options):
    """Each row's nearest neighbour in class 0: SMOTE with k=1 uses every row once."""
    size = frame.filter(label=0).height
    new = run(frame, "smote", k=1, counts={0: 2 * size}, provenance=True, **options)[frame.height :]
    return new["imb_neighbor"].to_list()


def expected_rows(d, y):
    class_rows = reference.members(y, 0)
    return [reference.neighbors(d, row, 1, class_rows)[0] for row in class_rows]


@pytest.mark.parametrize("size", [30, 400])
@pytest.mark.parametrize("scale", ["standard", "minmax", None])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine", "mahalanobis"])
@pytest.mark.usefixtures("sizes_of_work")
def test_metrics_match_scipy(metric, scale, size):
    x, y = blobs([size, 20], width=4)
    x = x @ np.random.default_rng(1).normal(size=(4, 4)) * [1, 10, 100, 0.1] + 5
    scaled = {"standard": (x - x.mean(0)) / x.std(0), "minmax": (x - x.min(0)) / np.ptp(x, 0), None: x}[scale]
    name = metric.replace("manhattan", "cityblock")
    d = cdist(scaled, scaled, name, **({"VI": np.linalg.inv(np.cov(scaled.T))} if metric == "mahalanobis" else {}))
    assert nearest_rows(frame_of(x, y), metric=metric, scale=scale) == expected_rows(d, y)


@pytest.mark.parametrize("levels", [3, 60])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.usefixtures("every_backend")
def test_a_mismatch_counts_one_and_nulls_are_the_mean_or_a_level(metric, levels):
    x, y = blobs([400, 20], width=2)
    rng = np.random.default_rng(0)
    x[rng.choice(420, 30), 0], codes = np.nan, rng.integers(levels, size=420)
    frame = frame_of(x, y).with_columns(kind=pl.Series([f"k{code}" if code else None for code in codes]))
    frame = frame.with_columns(x0=pl.when(pl.int_range(420) < 200).then(pl.col("x0").fill_nan(None)).otherwise("x0"))
    z = np.nan_to_num((x - np.nanmean(x, 0)) / np.nanstd(x, 0))
    terms = np.dstack([np.abs(z[:, None] - z), codes[:, None] != codes])
    d = {"euclidean": (terms**2).sum(2), "manhattan": terms.sum(2), "chebyshev": terms.max(2)}[metric]
    assert nearest_rows(frame, metric=metric) == expected_rows(d, y)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.usefixtures("sizes_of_work")
def test_an_id_mismatches_in_every_pair(metric):
    x, y = blobs([60, 10])
    frame = frame_of(x, y).with_columns(code=pl.int_range(70).cast(pl.String))
    terms = np.dstack([np.abs(x[:, None] - x), np.ones((70, 70))])
    d = np.linalg.norm(terms, {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}[metric], axis=2)
    assert nearest_rows(frame, metric=metric, scale=None) == expected_rows(d, y)
    closest = sorted(reference.members(y, 0), key=lambda row: np.sort(d[row, y == 1])[:3].sum())[:30]
    expected = sorted(closest + reference.members(y, 1))
    assert kept(frame, "near_miss", ratio=3, metric=metric, scale=None) == expected


def test_an_id_beside_categories_does_not_make_all_rows_tie():
    frame = pl.DataFrame({"kind": ["a"] * 100_000 + ["b"] * 100_000, "label": [0] * 199_000 + [1] * 1000})
    assert kept(frame.with_columns(code=pl.int_range(200_000).cast(pl.String)), "tomek_links") == kept(
        frame, "tomek_links"
    )


def test_vdm_compares_levels_by_their_class_shares():
    rng = np.random.default_rng(0)
    codes, y = rng.integers(9, size=(300, 3)), rng.integers(3, size=300)
    frame = frame_of(codes, y).with_columns(pl.col("x0", "x1").replace(0, None).cast(pl.String), pl.col("x2") > 4)
    codes[:, 2] = codes[:, 2] > 4
    shares = [[[np.mean(y[column == level] == c) for c in range(3)] for level in column] for column in codes.T]
    found, d = nearest_rows(frame, metric="vdm"), reference.distances(np.hstack(shares))
    class_rows = reference.members(y, 0)
    assert d[class_rows, found] == pytest.approx(d[class_rows, expected_rows(d, y)], abs=1e-12)


def test_under_cosine_a_zero_vector_is_at_a_right_angle_to_all_others():
    frame = frame_of([[0.0, 0], [1, 0], [1, 5], [-1, 0], [0, 0], [1, 1]], [0, 0, 0, 0, 0, 1])
    assert nearest_rows(frame, metric="cosine", scale=None) == [4, 2, 1, 0, 0]


def test_mahalanobis_ignores_columns_that_add_nothing():
    frame = frame_of(*blobs([60, 10]))
    padded = frame.with_columns(twice=2 * pl.col("x0"), constant=0.1)
    assert nearest_rows(padded, metric="mahalanobis") == nearest_rows(frame, metric="mahalanobis")


@pytest.mark.parametrize("seconds", [1, 60, 86_400])
def test_mahalanobis_keeps_a_small_direction_that_is_real(seconds):
    rng = np.random.default_rng(0)
    y = rng.random(2000) < 0.1
    start = pl.Series(rng.integers(3 * 365 * 86_400 * 10**3, size=2000) + 17 * 10**11).cast(pl.Datetime("ms"))
    duration = pl.Series((rng.integers(1000, size=2000) + 5000 * y) * seconds).cast(pl.Duration("ms"))
    frame = pl.DataFrame({"start": start, "end": start + duration, "label": y})
    assert frame.imb.edited_nn("label", metric="mahalanobis").height == 2000


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_mahalanobis_takes_rounding_for_no_direction(dtype):
    frame = frame_of(*blobs([60, 10])).with_columns(cs.float().cast(dtype) + 100)
    padded = frame.with_columns(total=pl.col("x0") * 0.3 + pl.col("x1"))
    assert nearest_rows(padded, metric="mahalanobis") == nearest_rows(frame, metric="mahalanobis")


def test_near_miss_averages_the_cosine_distance_and_not_its_root():
    angles = np.radians([0, 90, 0, 45, 180, 200])
    frame = frame_of(np.column_stack([np.cos(angles), np.sin(angles)]), [1, 1, 0, 0, 0, 0])
    assert kept(frame, "near_miss", k=2, metric="cosine", scale=None, counts={0: 1}) == [0, 1, 3]


@pytest.mark.parametrize(
    "column",
    [
        pl.Series(range(9)),
        pl.Series([2**62 + i for i in range(9)]),
        pl.Series([2**64 - 1 - i for i in range(9)], dtype=pl.UInt64),
        pl.Series([Decimal(i) / 10 for i in range(9)]),
        pl.Series([datetime(2026, 1, 1)] * 9, dtype=pl.Datetime("ns")) + pl.Series(range(9)).cast(pl.Duration("ns")),
    ],
    ids=lambda column: str(column.dtype),
)
@pytest.mark.parametrize("scale", ["standard", "minmax", None])
def test_of_equally_distant_rows_the_earlier_wins_after_scaling(column, scale):
    frame = pl.DataFrame({"x": column, "label": [0] * 8 + [1]})
    assert nearest_rows(frame, scale=scale) == [1, 0, 1, 2, 3, 4, 5, 6]


def test_a_huge_sentinel_does_not_blur_the_other_values():
    frame = pl.DataFrame({"x": [2**63 - 1, 0, 10, 9, 1], "label": [1, 0, 0, 0, 0]})
    assert nearest_rows(frame) == [4, 3, 2, 1]


def test_ties_across_columns_of_equal_spread_survive_scaling():
    rng = np.random.default_rng(0)
    x = rng.permutation(np.indices((7, 7, 7)).reshape(3, -1).T) + np.array([0, 100, 12345])
    frame = frame_of(x, rng.random(len(x)) < 0.2)
    assert kept(frame, "edited_nn", k=4) == kept(frame, "edited_nn", k=4, scale=None)


def test_unscaled_decimals_count_by_their_value():
    frame = pl.DataFrame(
        {"a": [Decimal("0.00"), Decimal("0.50"), 0, 9], "b": [0, 0, 1, 9], "label": [0, 0, 0, 1]}, strict=False
    )
    assert nearest_rows(frame, scale=None)[0] == 1


@pytest.mark.parametrize("method", samplers(taking="scale"))
def test_units_do_not_matter_and_an_embedding_is_its_columns(method):
    x, y = blobs([80, 20])
    expected = kept(frame_of(x, y), method)
    assert kept(frame_of(x * [1, 1024, 1 / 64], y), method) == expected
    assert kept(pl.DataFrame({"embedding": x, "label": y}), method) == expected


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "mahalanobis"])
@pytest.mark.parametrize("method", ["tomek_links", "borderline_smote", "adasyn"])
def test_streaming_rows_past_the_rare_ones_changes_nothing(method, metric):
    x, y = blobs([3000, 40], apart=2)
    rng = np.random.default_rng(0)
    text = {
        "few": rng.choice(["a", "b", "c"], 3040, p=[0.6, 0.39, 0.01]),
        "many": rng.integers(500, size=3040).astype(str),
    }
    frame = frame_of(np.rint(3 * x), y).with_columns(**text)
    for features in (["x0", "x1", "few"], None):
        expected = run(frame, method, metric=metric, features=features)
        with mock.patch.object(tuning, "MIN_INDEX_ROWS", 500), polars_imb.Config(memory_budget=0):
            assert_same(run(frame.lazy(), method, metric=metric, features=features), expected)
