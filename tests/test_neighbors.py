"""Every backend gives the answer of a full sort by distance and position."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polars_imb._neighbors import Distance, Index, Rows, farthest, juries, nearest_others, neighbor_positions
from polars_imb._neighbors.backends.exhaustive import ExhaustiveSearch
from polars_imb._neighbors.backends.gemm import GemmSearch
from tests.helpers import blobs

SHAPES = {
    "gaussian": lambda x, rng: x,
    "grid": lambda x, rng: np.rint(x),
    "duplicates": lambda x, rng: x[rng.integers(len(x) // 10 + 1, size=len(x))],
    "identical": lambda x, rng: x * 0 + 0.1,
    "far clusters": lambda x, rng: x + 1e6 * rng.integers(3, size=(len(x), 1)),
    "far grids": lambda x, rng: np.rint(x) + 1e9 * rng.integers(2, size=(len(x), 1)),
    "outlier": lambda x, rng: np.vstack([x[1:], np.full(x.shape[1], 1e30)]),
    "tiny": lambda x, rng: x * 1e-30,
}
BACKENDS = {
    "chosen": Index.backend,
    "exhaustive": lambda index, *_, **__: ExhaustiveSearch(index.metric, index.points),
    "tree": lambda index, *_, **__: index.tree,
    "products": lambda index, *_, **__: index.products,
}


@st.composite
def problems(draw, backend, rows=(2, 400)):
    seed, width = draw(st.integers(0, 1000)), draw(st.sampled_from([1, 2, 5, 40]))
    rng, count = np.random.default_rng(seed), draw(st.integers(*rows))
    x, y = blobs([count - count // 9 - 1, count // 9, 1], width, draw(st.sampled_from([0, 3])), seed)
    x = SHAPES[draw(st.sampled_from(list(SHAPES)))](x, rng)
    levels = draw(st.lists(st.sampled_from([2, 5] if backend == "tree" else [2, 5, 40, 10**6]), max_size=2))
    points = np.column_stack([x, *(rng.integers(level, size=count) for level in levels)])
    power = 2 if backend == "products" else draw(st.sampled_from([2, 2, 1, np.inf]))
    weights = rng.uniform(0.1, 3, width) if draw(st.booleans()) else np.ones(width)
    return Distance(weights, power), Rows(np.arange(count), y, points)


def all_distances(metric, rows):
    table = np.array([metric.between(rows.points, point) for point in rows.points])
    np.fill_diagonal(table, np.inf)
    return table


@pytest.mark.parametrize("backend", BACKENDS)
@given(data=st.data(), k=st.sampled_from([1, 3, 20]), block=st.sampled_from([37, 150, 1000]), own=st.booleans())
@pytest.mark.usefixtures("sizes_of_work")
def test_neighbors_are_exact_in_one_index_or_many(backend, data, k, block, own):
    metric, rows = data.draw(problems(backend))
    indexes = [Index(metric, rows[start : start + block]) for start in range(0, len(rows), block)]
    with mock.patch.object(Index, "backend", BACKENDS[backend]):
        found = nearest_others(metric, indexes, rows, k, own_class_first=own)
    table = all_distances(metric, rows)
    expected = np.lexsort((own & (rows.label[:, None] != rows.label), table))[:, : min(k, len(rows) - 1)]
    np.testing.assert_array_equal(found.position, expected)
    np.testing.assert_array_equal(found.label, rows.label[expected])
    np.testing.assert_array_equal(found.distance, np.take_along_axis(table, expected, axis=1))


@given(problem=problems("chosen"), k=st.sampled_from([1, 5]), part=st.sampled_from([7, 100]))
def test_asking_in_parts_changes_nothing(problem, k, part):
    metric, rows = problem
    which = np.random.default_rng(0).permutation(len(rows))[: len(rows) // 2]
    with mock.patch("polars_imb._utils.tuning.QUERY_ROWS", part):
        found = neighbor_positions(Index(metric, rows), which, k)
    expected = np.argsort(all_distances(metric, rows), axis=1, kind="stable")[which, : min(k, len(rows) - 1)]
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("backend", ["tree", "products"])
@given(data=st.data(), k=st.sampled_from([1, 3, 10]))
def test_a_jury_has_the_classes_of_the_true_neighbors(backend, data, k):
    metric, rows = data.draw(problems(backend, rows=(2100, 2300)))
    with mock.patch.object(Index, "backend", BACKENDS[backend]):
        jury = juries(Index(metric, rows), rows.position, k)
    assert (np.diff(np.sort(np.column_stack([jury, rows.position]), axis=1), axis=1) > 0).all()
    for row in range(0, len(rows), 7):
        distance = metric.between(rows.points, rows.points[row])
        distance[row] = np.inf
        if (jury[row] != np.argsort(distance, kind="stable")[:k]).any():
            assert distance[jury[row]].max() < distance[rows.label != rows.label[row]].min()


@given(problem=problems("exhaustive", rows=(2, 100)))
def test_distances_follow_their_definition_and_round_alike_in_any_batch(problem):
    metric, rows = problem
    numeric, (a, b) = len(metric.weights), rows.points[:2]
    terms = [*(abs(a - b)[:numeric] ** (2 if metric.power == 2 else 1) * metric.weights), *(a != b)[numeric:] * 1.0]
    assert metric.between(a, b) == pytest.approx(max(terms) if metric.power == np.inf else sum(terms), rel=1e-12)
    table = metric.between(rows.points[:, None], rows.points)
    np.testing.assert_array_equal(table, table.T)
    np.testing.assert_array_equal(table[0], [metric.between(a[None], other[None])[0] for other in rows.points])


@given(problem=problems("exhaustive", rows=(2, 100)), k=st.integers(1, 5))
def test_farthest(problem, k):
    metric, rows = problem
    expected = np.sort(metric.between(rows.points[:, None], rows.points), axis=1)[:, -k:]
    np.testing.assert_allclose(farthest(metric, rows.points, rows.points, k), expected, rtol=1e-12)


def test_products_are_exact_over_many_blocks_and_nominate_few_in_far_clusters():
    x, y = blobs([9000, 100], width=20)
    rows, metric = Rows(np.arange(len(y)), y, x + 1e6 * (np.arange(len(y)) % 2)[:, None]), Distance(np.ones(20))
    index, queries = Index(metric, rows), rows.points[:256]
    pairs = {
        pair
        for batch in GemmSearch(index.embedding, rows.points).candidates(queries, 5)
        for pair in zip(*batch, strict=True)
    }
    truth = np.argsort([metric.between(rows.points, query) for query in queries], axis=1)[:, :5]
    assert pairs >= {(query, row) for query, near in enumerate(truth) for row in near}
    assert len(pairs) < 4 * truth.size


def test_duplicates_are_searched_once():
    points = np.repeat([[0.0, 0.0], [1.0, 1.0]], 100_000, axis=0)
    rows, metric = Rows(np.arange(len(points)), np.zeros(len(points), int), points), Distance(np.ones(2))
    index = Index(metric, rows)
    assert len(index.points) == 2
    found = nearest_others(metric, [index], rows, 2).position
    assert found[[0, 1, 5, 100_000, -1]].tolist() == [[1, 2], [0, 2], [0, 1], [100_001, 100_002], [100_000, 100_001]]
