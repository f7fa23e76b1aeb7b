"""Every backend gives the answer of a full sort by distance and position."""

from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polars_imb._execution.executor import SerialExecutor
from polars_imb._neighbors import backends
from polars_imb._neighbors.backends import CompiledSearch, ExhaustiveSearch, GemmSearch, KDTreeSearch
from polars_imb._neighbors.coordinates import References
from polars_imb._neighbors.distance import Distance
from polars_imb._neighbors.farthest import farthest
from polars_imb._neighbors.index import Index
from polars_imb._neighbors.prefilter import neighbors_or_witnesses
from polars_imb._neighbors.rows import Neighbors, Rows
from polars_imb._neighbors.search import Queries, search_blocks
from polars_imb._utils import tuning
from tests.helpers import blobs

SHAPES = {
    "gaussian": lambda x, rng: x,
    "grid": lambda x, rng: np.rint(x),
    "duplicates": lambda x, rng: x[rng.integers(len(x) // 10 + 1, size=len(x))],
    "identical": lambda x, rng: x * 0 + 0.1,
    "far clusters": lambda x, rng: x + 1e6 * rng.integers(3, size=(len(x), 1)),
    "far grids": lambda x, rng: np.rint(x) + 1e9 * rng.integers(2, size=(len(x), 1)),
    "times and zeros": lambda x, rng: np.where(rng.random((len(x), 1)) < 0.6, 0, np.rint(x * 1e6) + 1.7e12) / 1e12,
    "outlier": lambda x, rng: np.vstack([x[1:], np.full(x.shape[1], 1e30)]),
    "huge": lambda x, rng: x * 1e25,
    "tiny": lambda x, rng: x * 1e-30,
}


class ForcedCompiledSearch(CompiledSearch):
    def cost(self, queries, k, *, to_beat, rivals):
        return 0


BACKENDS = {
    "chosen": backends.BACKENDS,
    "exhaustive": [ExhaustiveSearch],
    "tree": [KDTreeSearch],
    "products": [GemmSearch],
    "compiled": [ForcedCompiledSearch, ExhaustiveSearch],
}


@st.composite
def problems(draw, backend, rows=(2, 400)):
    seed, width = draw(st.integers(0, 1000)), draw(st.sampled_from([1, 2, 5, 40]))
    rng, count = np.random.default_rng(seed), draw(st.integers(*rows))
    x, y = blobs([count - count // 9 - 1, count // 9, 1], width, draw(st.sampled_from([0, 3])), seed)
    x = SHAPES[draw(st.sampled_from(list(SHAPES)))](x, rng)
    levels = draw(st.lists(st.sampled_from([2, 3] if backend == "tree" else [2, 5, 40, 10**6]), max_size=2))
    points = np.column_stack([x, *(rng.integers(level, size=count) / level for level in levels)])
    power = 2 if backend == "products" else draw(st.sampled_from([2, 2, 1, np.inf]))
    weights = rng.uniform(0.1, 3, width) if draw(st.booleans()) else np.ones(width)
    return Distance(weights, power), Rows(np.arange(count), y, points)


def all_distances(metric, rows):
    table = np.array([metric.between(rows.points, point) for point in rows.points])
    np.fill_diagonal(table, np.inf)
    return table


@pytest.mark.parametrize("backend", BACKENDS)
@given(data=st.data(), k=st.sampled_from([1, 3, 20]), block=st.sampled_from([37, 150, 1000]), own=st.booleans())
def test_neighbors_are_exact_in_one_index_or_many(backend, data, k, block, own):
    metric, rows = data.draw(problems(backend))
    indexes = [Index(metric, rows[start : start + block]) for start in range(0, len(rows), block)]
    with mock.patch.object(backends, "BACKENDS", BACKENDS[backend]):
        found = Neighbors.empty(len(rows), min(k + 1, len(rows)), rows.code.dtype)
        blocks = [SimpleNamespace(load=lambda index=index: index) for index in indexes]
        search_blocks(blocks, Queries(rows.points, rows.code if own else None, None), found, SerialExecutor().map, 1)
    found = found.without(rows.position)
    table = all_distances(metric, rows)
    expected = np.lexsort((own & (rows.code[:, None] != rows.code), table))[:, : min(k, len(rows) - 1)]
    np.testing.assert_array_equal(found.row, expected)
    np.testing.assert_array_equal(found.code, rows.code[expected])
    np.testing.assert_array_equal(found.distance, np.take_along_axis(table, expected, axis=1))


@pytest.mark.parametrize("backend", ["compiled", "products"])
@given(data=st.data(), k=st.sampled_from([1, 3, 10]))
def test_witnesses_have_the_classes_of_the_true_neighbors(backend, data, k):
    metric, rows = data.draw(problems(backend, rows=(2100, 2300)))
    with mock.patch.object(backends, "BACKENDS", BACKENDS[backend]):
        found = neighbors_or_witnesses(Index(metric, rows), rows.position, k, own_class_first=False)
    assert (np.diff(np.sort(np.column_stack([found, rows.position]), axis=1), axis=1) > 0).all()
    for row in range(0, len(rows), 7):
        distance = metric.between(rows.points, rows.points[row])
        distance[row] = np.inf
        if (found[row] != np.argsort(distance, kind="stable")[:k]).any():
            assert distance[found[row]].max() < distance[rows.code != rows.code[row]].min()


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
    queries = rows.points[:256]
    pairs = {
        pair
        for batch in GemmSearch(References(metric, rows.points)).candidates(queries, 5, None)
        for pair in zip(*batch, strict=True)
    }
    truth = np.argsort([metric.between(rows.points, query) for query in queries], axis=1)[:, :5]
    assert pairs >= {(query, row) for query, near in enumerate(truth) for row in near}
    assert len(pairs) < 4 * truth.size


def test_duplicates_are_searched_once():
    points = np.repeat([[0.0, 0.0], [1.0, 1.0]], 100_000, axis=0)
    rows, metric = Rows(np.arange(len(points)), np.zeros(len(points), int), points), Distance(np.ones(2))
    index = Index(metric, rows)
    assert len(index.references.points) == 2
    found = index.own_neighbors(rows, 2).row
    assert found[[0, 1, 5, 100_000, -1]].tolist() == [[1, 2], [0, 2], [0, 1], [100_001, 100_002], [100_000, 100_001]]


@pytest.mark.parametrize("power", [1, 2, np.inf])
@pytest.mark.parametrize(("levels", "weight"), [(3, 0.01), (700, 0.01), (700, 5)])
def test_the_compiled_tree_is_exact_through_three_levels_and_prunes_by_categories(power, levels, weight):
    """Under the greater weight, some neighbours are of other levels, however far apart the codes lie."""
    rng = np.random.default_rng(0)
    points = np.column_stack(
        [rng.normal(size=(20_000, 2)).round(1), rng.random(levels)[rng.integers(levels, size=20_000)]]
    )
    metric, rows = Distance(weight * np.array([1, 2]), power), Rows(np.arange(20_000), np.zeros(20_000, int), points)
    with mock.patch.object(backends, "BACKENDS", BACKENDS["compiled"]):
        found = Index(metric, rows).kneighbors(points, 5)
    table = metric.between(points[::200, None], points)
    np.testing.assert_array_equal(found.row[::200], np.argsort(table, axis=1, kind="stable")[:, :5])
    proposed = CompiledSearch(References(metric, points)).candidates(points[:500], 2, None)
    assert sum(len(query) for query, _ in proposed) < (50_000 if weight < 1 else 500_000)  # of ten million


@pytest.mark.parametrize("share", [0.4, 0.03])
def test_rows_that_tie_only_in_float32_are_left_to_another_backend(share):
    rng = np.random.default_rng(0)
    times = np.where(rng.random(20_000) < share, 1.7e12 + rng.integers(3_600_000, size=20_000), 0)
    points = np.column_stack([times, np.where(times > 0, 0, rng.normal(size=20_000))])
    metric, rows = Distance(1 / points.var(axis=0)), Rows(np.arange(20_000), np.zeros(20_000, int), points)
    proposed = list(CompiledSearch(References(metric, points)).candidates(points, 2, None))
    assert sum(len(query) for query, point in proposed if point is not None) < 5 * len(points)
    with mock.patch.object(backends, "BACKENDS", BACKENDS["compiled"]):
        found = Index(metric, rows).kneighbors(points, 2)
    table = metric.between(points[::50, None], points)
    np.testing.assert_array_equal(found.row[::50], np.argsort(table, axis=1, kind="stable")[:, :2])


@pytest.mark.parametrize(
    ("size", "width", "backend"),
    [(30, 3, ExhaustiveSearch), (20_000, 3, CompiledSearch), (20_000, 10, CompiledSearch), (5000, 200, GemmSearch)],
)
def test_the_choice_of_backend(size, width, backend):
    x, y = blobs([size, 1], width)
    with mock.patch.object(tuning, "LOAD_KERNELS_NANOSECONDS", 0):
        assert type(Index(Distance(np.ones(width)), Rows(np.arange(len(y)), y, x)).backend(x, 5)) is backend
