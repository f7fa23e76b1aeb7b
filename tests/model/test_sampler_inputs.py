"""What `Sampler` takes beyond frames and plain arrays."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.utils.estimator_checks import estimator_checks_generator
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from polars_imb import ImbalanceError
from polars_imb.model import BalancedBaggingClassifier, ResampledClassifier, Sampler, TunedClassifier
from polars_imb.model._balancing.sparse_input import SPARSE_SAMPLERS
from tests.helpers import blobs, point_sets, samplers, takes

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

X, Y = blobs([40, 12, 8])
X = np.maximum(X, 0)
DENSE_ONLY = [name for name in samplers(taking="features") if name not in SPARSE_SAMPLERS]


def seeded(method, **options):
    return Sampler(method, **options, **({"seed": 0} if takes(method, "seed") else {}))


@pytest.mark.parametrize("method", ["random_over", "random_under", "smote", "tomek_links", "edited_nn", "near_miss"])
def test_imbalanced_learns_checks(method):
    sampler = seeded(method)
    checks = {check.func.__name__: (own, check) for own, check in estimator_checks_generator(sampler)}
    assert len(checks) >= 16
    if method in DENSE_ONLY:  # the one that fails on purpose
        own, check = checks.pop("check_samplers_pandas_sparse")
        with pytest.raises(ImbalanceError, match="needs dense data"):
            check(own)
    for own, check in checks.values():
        check(own)


@pytest.mark.parametrize("method", ["random_over", "random_under"])
def test_the_random_samplers_take_anything_that_can_be_indexed(method):
    numbers, sampler = np.arange(len(Y)), seeded(method)
    kinds = [
        lambda rows: [f"text {row}" for row in rows],
        lambda rows: tuple({"row": row} for row in rows),
        lambda rows: [[0] * row for row in rows],
        lambda rows: rows[:, None, None] * np.ones((2, 3), np.uint8),
        lambda rows: pd.Series(rows.astype(str)),
        lambda rows: pl.Series(rows),
        lambda rows: sparse.coo_matrix(X[rows]),
        lambda rows: sparse.csc_array(X[rows]),
        lambda rows: pd.DataFrame(X[rows]).astype({0: "Sparse[float]"}),
    ]
    for kind in kinds:
        found, labels = sampler.fit_resample(kind(numbers), Y)
        expected = kind(sampler.sample_indices_)
        assert type(found) is type(expected)
        assert len(set(np.bincount(labels))) == 1
        if sparse.issparse(found):
            found, expected = found.toarray(), expected.toarray()
        assert found == expected if isinstance(found, list | tuple) else np.array_equal(found, expected)


@pytest.mark.parametrize("method", SPARSE_SAMPLERS)
@settings(max_examples=10)
@given(points=point_sets(), scale=st.sampled_from([None, "standard", "minmax"]), dtype=st.sampled_from("fdi"))
def test_sparse_rows_give_what_dense_ones_do(sizes_of_work, method, points, scale, dtype):
    x, y = points
    x = np.column_stack([np.maximum(x, 0) * 3, x[:, 0] > 0.5]).astype(dtype)
    expected, labels = seeded(method, scale=scale).fit_resample(x, y)
    found, found_labels = seeded(method, scale=scale).fit_resample(sparse.csr_array(x), y)
    assert (type(found), found.dtype) == (sparse.csr_array, x.dtype)
    np.testing.assert_array_equal(found_labels, labels)
    np.testing.assert_allclose(found.toarray(), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("x", "options"),
    [
        (np.column_stack([X, 1e9 + np.arange(len(X))]), {"scale": None}),  # products alone would lose these differences
        (np.where(X > 1, 0, X) + np.eye(60, 3, -5), {"scale": None, "metric": "cosine"}),
    ],
)
def test_sparse_distances_are_exact(x, options):
    x = x[(np.count_nonzero(x, axis=1) > 1) | (np.arange(len(x)) == 0)]
    x[0, :3], y = 0, Y[: len(x)]
    sampler = seeded("smote", **options)
    np.testing.assert_allclose(
        sampler.fit_resample(sparse.csc_matrix(x), y)[0].toarray(), sampler.fit_resample(x, y)[0]
    )


def test_a_wide_matrix_is_never_dense_and_is_left_as_it_was():
    rng = np.random.default_rng(0)
    x = sparse.csr_array((rng.random(12_000), rng.integers([600, 200_000], size=(12_000, 2)).T), (600, 200_000))
    y, before = np.arange(600) < 100, x.copy()
    tracemalloc.start()
    for method in SPARSE_SAMPLERS:
        seeded(method).fit_resample(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * 200_000 * 8 / 2
    assert (x != before).nnz == 0


def test_sparse_columns_beside_dense_ones_in_pandas():
    x = pd.DataFrame(X).astype({0: pd.SparseDtype(float, 0)})
    found, _ = seeded("smote").fit_resample(x, Y)
    assert found.dtypes.equals(x.dtypes)
    np.testing.assert_array_equal(found, seeded("smote").fit_resample(X, Y)[0])


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_array, np.ndarray.tolist])
def test_one_hot_labels_go_in_and_come_back(kind):
    y = np.eye(3, dtype=np.int8)[Y]
    found = seeded("smote").fit_resample(X, kind(y))[1]
    assert type(found) is type(kind(y))
    found = found.toarray() if sparse.issparse(found) else np.asarray(found)
    np.testing.assert_array_equal(found, np.eye(3)[seeded("smote").fit_resample(X, Y)[1]])
    np.testing.assert_array_equal(
        ResampledClassifier(DecisionTreeClassifier(), "random_over").fit(X, kind(y)).predict(X[X.any(axis=1)]),
        y[X.any(axis=1)],
    )


@pytest.mark.parametrize("categorical", [[1], 1, [False, True, False], np.array([-2]), "column_1"])
def test_columns_by_position_or_mask(categorical):
    x = np.column_stack([X[:, 0], np.arange(len(X)) % 2 * 10, X[:, 1]])
    assert set(seeded("smote", categorical=categorical).fit_resample(x, Y)[0][:, 1]) == {0, 10}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: ResampledClassifier(model, "random_over"),
        lambda model: BalancedBaggingClassifier(model, 3),
        lambda model: TunedClassifier(model, ["random_under", "smote"], cv=2),
    ],
)
def test_classifiers_take_texts_and_sparse_matrices(wrap):
    texts, y = [f"{'prize' if row % 5 == 0 else 'lunch'} on day{row}" for row in range(60)], np.arange(60) % 5 == 0
    for x, model in [
        (texts, make_pipeline(TfidfVectorizer(), LogisticRegression())),
        (TfidfVectorizer().fit_transform(texts), LogisticRegression()),
    ]:
        np.testing.assert_array_equal(wrap(model).fit(x, y).predict(x), y)


@pytest.mark.parametrize(
    ("sampler", "x", "y", "message"),
    [
        *((Sampler(name), sparse.csr_array(X), Y, f"`{name}` needs dense data") for name in DENSE_ONLY),
        (Sampler("smote", metric="manhattan"), sparse.csr_array(X), Y, "the others need dense data"),
        (Sampler("smote", categorical=[0]), sparse.csr_array(X), Y, "`categorical` names columns"),
        (Sampler("smote"), sparse.csr_array(np.where(X > 1, np.nan, X)), Y, "no NaN"),
        (Sampler("smote", features=[7]), X, Y, "X has 3 columns"),
        (Sampler("smote"), ["text"] * 60, Y, "only the random samplers"),
        (Sampler("random_over"), X, X > 0, "several labels to a row"),
    ],
)
def test_errors(sampler, x, y, message):
    with pytest.raises(ImbalanceError, match=message):
        sampler.fit_resample(x, y)


@pytest.mark.parametrize("method", ["smote", "tomek_links", "edited_nn"])
def test_sparse_rows_that_share_no_column_all_tie(sizes_of_work, method):
    rng = np.random.default_rng(0)
    x, sampler = (
        np.eye(400)[rng.integers(400, size=len(Y))] * rng.integers(1, 3, (len(Y), 1)),
        seeded(method, scale=None),
    )
    np.testing.assert_allclose(sampler.fit_resample(sparse.csr_array(x), Y)[0].toarray(), sampler.fit_resample(x, Y)[0])


@pytest.mark.parametrize("method", ["smote", "rose", "svm_smote", "cluster_centroids", "edited_nn"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
def test_a_matrix_gives_the_rows_of_its_columns_in_any_memory_order(sizes_of_work, method, dtype):
    x = np.column_stack([X * 20, X[:, :2] > 0.5, X[:, 0] * 7, Y == 1]).astype(dtype)
    expected = seeded(method).fit_resample(pl.DataFrame(x), Y)[0].to_numpy()
    for given_x in (x, np.asfortranarray(x), pd.DataFrame(x)):
        found = seeded(method).fit_resample(given_x, Y)[0]
        np.testing.assert_array_equal(found, expected, strict=True)
        assert not np.shares_memory(found, given_x)
    assert seeded(method).fit_resample(x, Y)[0].flags.writeable


def test_a_bad_value_in_a_matrix_is_named_by_its_place():
    with pytest.raises(ImbalanceError, match="'X' has an infinite value at place 1"):
        seeded("smote").fit_resample(np.where(np.arange(X.shape[1]) == 1, np.inf, X), Y)


@pytest.mark.parametrize("options", [{}, {"metric": "cosine", "scale": None}])
@pytest.mark.parametrize("method", ["smote", "tomek_links"])
def test_sparse_rows_may_be_unsorted_and_repeat_a_column_and_stay_so(method, options):
    plain = sparse.csr_array(np.round(X * 4))
    order = np.concatenate([np.tile(row[::-1], 2) for row in np.split(np.arange(plain.nnz), plain.indptr[1:-1])])
    given_x = sparse.csr_array((plain.data[order] / 2, plain.indices[order], plain.indptr * 2), plain.shape)
    found, expected = (seeded(method, **options).fit_resample(x, Y)[0] for x in (given_x, plain))
    np.testing.assert_array_equal(found.toarray(), expected.toarray())
    np.testing.assert_array_equal(given_x.data, plain.data[order] / 2)
    np.testing.assert_array_equal(given_x.indices, plain.indices[order])


@pytest.mark.parametrize("method", ["smote", "tomek_links"])
def test_a_sparse_matrix_of_nothing_but_zeros(method):
    found, expected = (seeded(method).fit_resample(x, Y)[0] for x in (sparse.csr_array(X * 0), X * 0))
    np.testing.assert_array_equal(found.toarray(), expected)


def test_options_are_attributes():
    sampler = Sampler("smote", k=3)
    sampler.ratio = 2
    assert (sampler.k, sampler.scale, repr(sampler)) == (3, "standard", "Sampler('smote', k=3, ratio=2)")
    assert len(sampler.fit_resample(X, Y)[1]) == 80
    assert not hasattr(sampler, "m")


AMOUNTS = np.exp(2 * X[:, 0]).round(1)


@pytest.mark.parametrize("kind", [np.asarray, pl.Series, pd.Series, list, pd.DataFrame, pl.DataFrame])
def test_smogn_gives_the_frame_methods_rows_and_targets(kind):
    expected = pl.DataFrame(X).with_columns(y=AMOUNTS).imb.smogn("y", k=3, seed=0).to_numpy()
    x, y = seeded("smogn", k=3).fit_resample(X, kind(AMOUNTS))
    assert type(y) is type(kind(AMOUNTS))
    np.testing.assert_array_equal(np.column_stack([x, np.asarray(y)]), expected)
    assert len(expected) > len(X)


INDICATORS = (X > [0.2, 1, 2]).astype(np.int64)
TOPICS = [[str(label) for label in np.flatnonzero(row)] for row in INDICATORS]


@pytest.mark.parametrize("method", ["multilabel_over", "multilabel_under", "multilabel_smote"])
def test_multilabel_samplers_take_lists_and_indicator_matrices(method):
    expected = getattr(pl.DataFrame(X).with_columns(y=pl.Series(TOPICS)).imb, method)("y", seed=0)
    lists = expected["y"].to_list()
    indicators = [[int(label in labels) for label in "012"] for labels in lists]
    for y in (
        TOPICS,
        pl.Series(TOPICS),
        pd.Series(TOPICS),
        INDICATORS,
        pd.DataFrame(INDICATORS),
        sparse.csr_array(INDICATORS),
    ):
        x, found = seeded(method).fit_resample(X, y)
        assert type(found) is type(y)
        np.testing.assert_array_equal(x, expected.drop("y").to_numpy())
        if np.ndim(found if hasattr(found, "shape") else 0) == 2:
            np.testing.assert_array_equal(found.toarray() if sparse.issparse(found) else found, indicators)
        else:
            assert [list(labels) for labels in found] == lists


def test_samplers_of_other_targets_are_refused_where_classes_are_needed():
    with pytest.raises(ImbalanceError, match="not one class to a row"):
        ResampledClassifier(LogisticRegression(), "smogn").fit(X, Y)
    with pytest.raises(ImbalanceError, match="only 0 and 1"):
        seeded("multilabel_over").fit_resample(X, INDICATORS * 2)
