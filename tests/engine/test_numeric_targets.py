"""Relevance, SERA, density weights and SMOGN, against their definitions."""

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from denseweight import DenseWeight
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn import metrics

from polars_imb import ImbalanceError, ImbalanceWarning
from tests.helpers import ENGINES, assert_same, real_data

targets = st.builds(
    lambda values, ends: np.array([*values, 0, 1, 2, 3, 4, 5, 6, *ends], float),
    st.lists(st.integers(-9, 20), max_size=30),
    st.sampled_from([[500], [-500], [-500, 400, 500]]),
)


def smooth(t):
    return 3 * np.clip(t, 0, 1) ** 2 - 2 * np.clip(t, 0, 1) ** 3


def box_plot_relevance(y):
    low, median, high = np.quantile(y, [0.25, 0.5, 0.75])
    inside = y[(y >= low - 1.5 * (high - low)) & (y <= high + 1.5 * (high - low))]
    found = np.zeros(len(y))
    for row, value in enumerate(y):
        whisker, end = (inside.max(), y.max()) if value > median else (inside.min(), y.min())
        if value != median and whisker != end:
            found[row] = 1 if whisker == median else smooth((value - median) / (whisker - median))
    return found


def skewed(rows=300, seed=0):
    x = np.random.default_rng(seed).normal(size=(rows, 2))
    return pl.DataFrame({"a": x[:, 0], "b": 100 * x[:, 1], "y": np.sinh(2 * x[:, 0] + x[:, 1] / 5)})


@pytest.mark.parametrize("engine", ENGINES)
@given(y=targets, other=targets)
def test_box_plot_relevance_and_the_metrics(engine, y, other):
    frame = pl.LazyFrame({"g": [0] * len(y) + [None] * len(other), "y": np.append(y, other).astype(int)})
    frame = frame.with_columns(p=pl.col("y") / 2 + 1)
    expected = np.append(box_plot_relevance(y), box_plot_relevance(other))
    for query in (
        frame.imb.with_relevance("y", by="g"),
        frame.select(imb_relevance=pl.col("y").imb.relevance().over("g")),
    ):
        assert query.collect(engine=engine)["imb_relevance"].to_numpy() == pytest.approx(expected)
    p, table = y / 2 + 1, frame.imb.regression_metrics("y", "p", by="g").collect(engine=engine)
    sera = np.sum(box_plot_relevance(y) * (p - y) ** 2)
    figures = [metrics.root_mean_squared_error(y, p), metrics.mean_absolute_error(y, p), metrics.r2_score(y, p), sera]
    assert table.row(0) == pytest.approx((0, *figures))
    assert frame.filter(g=0).collect().imb.regression_metrics("y", "p").row(0) == pytest.approx(figures)
    assert pl.Series(y).imb.sera(pl.Series(p)) == pytest.approx(sera)


def test_sera_is_the_area_under_the_squared_errors_of_rows_above_each_relevance():
    frame = skewed().imb.with_relevance("y").with_columns(p=pl.col("a"))
    errors, relevance = ((frame["p"] - frame["y"]) ** 2).to_numpy(), frame["imb_relevance"].to_numpy()
    area = np.mean([errors[relevance >= t].sum() for t in np.linspace(0, 1, 4001)[1::2]])
    assert frame.select(pl.col("y").imb.sera("p")).item() == pytest.approx(area, rel=1e-4)


def test_relevance_through_given_points():
    found = pl.Series([-5, 0, 1, 4, 9, 14, 99]).imb.relevance({14: 0.5, 0: 1, 4: 0})
    assert found.to_list() == pytest.approx([1, 1, 1 - smooth(0.25), 0, 0.25, 0.5, 0.5])


def test_a_target_that_is_mostly_zero():
    frame = pl.DataFrame({"x": range(100), "y": [0] * 90 + [*range(1, 11)]})
    assert frame.imb.with_relevance("y")["imb_relevance"].to_list() == [0] * 90 + [1] * 10
    assert (frame.imb.smogn("y", seed=0)["y"] > 0).sum() == 90


def exact_density_weights(y, alpha, own):
    deviation = np.sqrt(np.cov(y, aweights=own, ddof=0))
    bandwidth = 1.06 * deviation * (own.sum() ** 2 / np.sum(own**2)) ** -0.2
    density = np.exp(-0.5 * ((y[:, None] - y) / bandwidth) ** 2) @ own
    weights = np.maximum(1 - alpha * (density - density.min()) / np.ptp(density), 1e-6) * own
    return weights / weights.mean()


@given(targets, st.sampled_from([0, 0.5, 1, 2]), st.booleans())
def test_density_weights_are_the_kernel_sums(y, alpha, weighted):
    own = 1.0 + np.arange(len(y)) % 3 * weighted
    frame, options = pl.DataFrame({"y": y, "w": own, "g": 0}), {"scheme": "density", "alpha": alpha}
    options["weight"] = "w" if weighted else None
    expected = pytest.approx(exact_density_weights(y, alpha, own), abs=0.003, rel=0.003)
    assert frame.imb.with_weights("y", **options)["imb_weight"].to_numpy() == expected
    both = pl.concat([frame, frame.with_columns(y=7.0, g=1, w=1.0)]).lazy()
    for query in (
        both.imb.with_weights("y", by="g", **options),
        both.select(imb_weight=pl.col("y").imb.weights(**options).over("g")),
    ):
        found = query.collect()["imb_weight"].to_numpy()
        assert found[: len(y)] == expected
        assert (found[len(y) :] == 1).all()


@pytest.mark.parametrize("alpha", [0.5, 1])
def test_density_weights_are_those_of_their_authors_package(alpha):
    y = np.random.default_rng(0).gamma(2, size=3000)
    assert pl.Series(y).imb.weights(scheme="density", alpha=alpha).to_numpy() == pytest.approx(
        DenseWeight(alpha).fit(y), abs=0.03
    )


@pytest.mark.parametrize("noise", [0, 0.02, 5])
def test_smogn_steps_to_near_neighbours_and_adds_noise_in_place_of_far_ones(noise):
    frame, k = skewed(), 12
    y, values = frame["y"].to_numpy(), frame.to_numpy()
    ranges = np.sign(y - np.median(y)) * (box_plot_relevance(y) >= 0.8)
    new = frame.imb.smogn("y", k=k, noise=noise, clip=False, seed=0, provenance=True)[frame.height :]
    for side in (-1, 1):
        rows, made = np.flatnonzero(ranges == side), new.filter(pl.col("y") * side > 0)
        assert len(rows) + made.height == np.sum(ranges == 0)
        assert made["y"].is_between(y[rows].min(), y[rows].max()).all()
        distances = np.sort(cdist(*[values[rows, :2] / values[:, :2].std(axis=0)] * 2))[:, 1:]
        half = dict(zip(rows, np.median(distances, axis=1) / 2, strict=True))
        kth = dict(zip(rows, distances[:, k - 1], strict=True))
        for *cells, _, base, neighbor in made.drop_nulls("imb_neighbor").rows():
            gaps = (np.array(cells) - values[base]) / (values[neighbor] - values[base])
            assert gaps == pytest.approx([np.clip(gaps[0], 0, 1)] * 3)
            apart = np.linalg.norm((values[neighbor] - values[base])[:2] / values[:, :2].std(axis=0))
            assert ranges[neighbor] == side
            assert apart <= kth[base] + 1e-12
            assert apart < half[base] or noise == 0
        noisy = made.filter(pl.col("imb_neighbor").is_null())
        far = np.mean(distances[:, :k] >= np.array([*half.values()])[:, None]) if noise else 0
        assert noisy.height / made.height == pytest.approx(far, abs=0.08)
        if noise:
            spread = np.array([min(half[base], noise) for base in noisy["imb_row"]])[:, None] * values[rows, :2].std(
                axis=0
            )
            assert ((noisy["a", "b"].to_numpy() - values[noisy["imb_row"], :2]) / spread).std() == pytest.approx(
                1, abs=0.2
            )


def test_only_rare_ranges_grow_and_the_target_is_not_in_the_distance():
    frame, points = skewed(), {-1: 0, 0: 1, 1: 0}
    middle = frame.imb.with_relevance("y", points)["imb_relevance"] >= 0.5
    result = frame.imb.smogn("y", points, threshold=0.5, ratio=1.5, noise=0, seed=0, provenance=True)
    largest = max((frame["y"] < -0.5).sum(), (frame["y"] > 0.5).sum())
    assert result.height - frame.height + middle.sum() == np.ceil(largest / 1.5)
    shuffled = frame.with_columns(y=pl.when(middle).then(-pl.col("y")).otherwise("y"))
    assert_same(
        shuffled.imb.smogn("y", points, threshold=0.5, ratio=1.5, noise=0, seed=0, provenance=True).drop("y"),
        result.drop("y"),
    )


def test_a_range_of_one_row_is_copied():
    with pytest.warns(ImbalanceWarning, match="smogn: a rare range of 'y' has a single row"):
        result = pl.DataFrame({"x": range(4), "y": [0, 0, 0, 9]}).imb.smogn("y")
    assert result[4:].rows() == [(3, 9)] * 2


def test_forest_fires():
    fires = real_data("forest_fires")
    area = fires["area"].to_numpy()
    assert fires["area"].imb.relevance().to_numpy() == pytest.approx(box_plot_relevance(area))
    weights = fires["area"].imb.weights(scheme="density").to_numpy()
    assert weights == pytest.approx(exact_density_weights(area, 1, np.ones(len(area))), abs=0.003, rel=0.003)
    rare, result = box_plot_relevance(area) >= 0.8, fires.imb.smogn("area", seed=0)
    assert (result["area"] >= area[rare].min()).sum() == np.sum(~rare) == result.height / 2
    assert result.select(cs.numeric().min()).equals(fires.select(cs.numeric().min()))
    test = fires.imb.split("area", seed=0)[1]
    assert test.height == round(0.2 * fires.height)
    assert (test["area"] == 0).mean() == pytest.approx(247 / 517, abs=0.01)


@pytest.mark.parametrize(("dtype", "options"), [(pl.Float64, {}), (pl.Int64, {"bins": 10}), (pl.Decimal(9, 1), {})])
def test_a_split_has_its_share_of_every_tenth_of_the_target(dtype, options):
    frame = pl.DataFrame({"y": (np.random.default_rng(0).permutation(500) * 1.5)}).cast(dtype)
    test = frame.imb.split("y", seed=0, **options)[1]
    assert np.bincount((test["y"].cast(pl.Int64) // 75).to_numpy()).tolist() == [10] * 10


def test_whole_floats_are_still_classes():
    frame = pl.DataFrame({"x": range(40), "y": [0] * 38 + [1] * 2})
    assert frame.cast({"y": pl.Float64}).imb.split("y", seed=0)[1]["x"].equals(frame.imb.split("y", seed=0)[1]["x"])


CALLS = {
    "with_relevance": lambda rows: rows.imb.with_relevance("y"),
    "smogn": lambda rows: rows.imb.smogn("y"),
    "regression_metrics": lambda rows: rows.imb.regression_metrics("y", "x"),
    "plot": lambda rows: rows.imb.plot.relevance("y"),
    "density": lambda rows: rows.imb.with_weights("y", scheme="density"),
    "split": lambda rows: rows.imb.split("y", bins=3)[0],
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 0, 0, 1, None, 99], "'y' is null, NaN or infinite in 1 row, .*; drop those rows"),
        ([0, 0, 0, np.nan, np.inf, 99], "'y' is null, NaN or infinite in 2 rows"),
        ([3] * 6, "'y' is constant"),
        (list("abcdef"), "takes a numeric target"),
        (range(6), "no outliers.*`relevance="),
    ],
)
def test_bad_targets(name, y, message):
    frame = pl.DataFrame({"x": range(6), "y": y}, strict=False)
    for rows in (frame, frame.lazy()):
        if "outliers" in message and name in ("density", "split"):
            assert CALLS[name](rows).lazy().collect().height
        else:
            with pytest.raises(ImbalanceError, match=message):
                CALLS[name](rows).lazy().collect()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda imb: imb.smogn("y", {0: 0, 1e9: 1}), "no value of 'y' has a relevance of 0.8 or more"),
        (lambda imb: imb.smogn("y", threshold=0), "every value of 'y' has a relevance"),
        (lambda imb: imb.with_relevance("y", {0: 1}), "two or more values"),
        (lambda imb: imb.with_relevance("y", {0: 1, 1: 2}), "at most 1"),
        (lambda imb: imb.regression_metrics("y", "gaps"), "'gaps' is null, NaN or infinite in 300 rows"),
        (lambda imb: imb.with_weights("y", alpha=0.5), 'applies to scheme="density"'),
        (lambda imb: imb.class_weights("y", scheme="density"), "use `with_weights`"),
        *((lambda imb, name=name: getattr(imb, name)("y"), "use `smogn`") for name in ("smote", "with_weights")),
    ],
)
def test_errors(attempt, message):
    with pytest.raises(ImbalanceError, match=message):
        attempt(skewed().with_columns(gaps=np.nan).imb)


@pytest.mark.parametrize("wild", [[999_999_999], [-1e15, 1e12, 1e12 + 1]])
def test_a_wild_value_does_not_swamp_the_density(wild):
    claims = np.random.default_rng(0).lognormal(7, 1, 20_000)
    weights = pl.Series(np.append(claims, wild)).imb.weights(scheme="density").to_numpy()
    assert weights[len(claims) :].sum() < 0.001 * weights.sum()
    np.testing.assert_allclose(weights[: len(claims)], pl.Series(claims).imb.weights(scheme="density"), atol=0.01)


@pytest.mark.parametrize("lazy", [False, True])
def test_density_weights_of_no_rows(lazy):
    frame = pl.DataFrame(schema={"y": pl.Float64})
    with pytest.raises(ImbalanceError, match="constant or empty"):
        (frame.lazy() if lazy else frame).imb.with_weights("y", scheme="density").lazy().collect()
    with pytest.raises(ImbalanceError, match="constant or empty"):
        (frame.lazy() if lazy else frame).select(pl.col("y").imb.weights(scheme="density")).lazy().collect()


@pytest.mark.parametrize("method", ["smogn", "rose"])
def test_a_value_that_most_rare_rows_share_gets_no_noise(method):
    rng = np.random.default_rng(0)
    y = np.append(rng.random(1300), 5 + rng.random(126))
    frame = pl.DataFrame(rng.normal(size=(1426, 8))).with_columns(
        pool=np.where(np.arange(1426) == 1425, 500.0, 0), y=y if method == "smogn" else y > 2
    )
    new = getattr(frame.imb, method)("y", seed=0)[frame.height :]
    assert 0 < (new["pool"] > 0).mean() < 3 / 126
    assert new["column_0"].n_unique() > 0.9 * new.height


@pytest.mark.parametrize("engine", ["streaming", "in-memory"])
def test_a_group_without_outliers_has_no_relevance_in_an_expression_either(engine):
    frame = pl.LazyFrame({"g": [0] * 8 + [1] * 8 + [2], "y": [*range(7), 99, *range(8), 5], "guess": 1.0})
    relevance = frame.select(pl.col("y").imb.relevance().over("g")).collect(engine=engine)["y"]
    assert relevance.to_list() == frame.imb.with_relevance("y", by="g").collect()["imb_relevance"].to_list()
    sera = frame.group_by("g").agg(pl.col("y").imb.sera("guess")).sort("g").collect(engine=engine)["y"]
    assert sera.to_list() == frame.imb.regression_metrics("y", "guess", by="g").collect()["sera"].to_list()
    with pytest.raises(ImbalanceError, match="no outliers"):
        frame.filter(pl.col("g") > 0).select(pl.col("y").imb.relevance().over("g")).collect(engine=engine)
