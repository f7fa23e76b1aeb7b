"""Each cleaning method against its paper."""

from collections import Counter
from itertools import product
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from polars_imb._engine.dataset import Dataset
from polars_imb._engine.draws import generator
from tests import reference
from tests.helpers import blobs, frame_of, kept, point_sets

ks, votes = st.integers(1, 5), st.sampled_from(["all", "majority"])


def ours(x, y, method, **options):
    return kept(frame_of(x, y), method, scale=None, **options)


@given(point_sets())
@pytest.mark.usefixtures("every_backend")
def test_tomek_links(points):
    x, y = points
    linked = reference.linked(reference.distances(x), y, range(len(y)))
    assert ours(x, y, "tomek_links") == reference.survivors(y, linked)


@pytest.mark.parametrize("fineness", [1, 4, 10])
def test_tomek_links_on_a_larger_grid(fineness):
    x, y = blobs([900, 200, 100], width=2)
    d = reference.distances(x := np.rint(x * fineness))
    np.fill_diagonal(d, np.inf)
    nearest = np.lexsort((y[:, None] != y, d))[:, 0]
    linked = np.flatnonzero((nearest[nearest] == np.arange(len(y))) & (y[nearest] != y))
    assert ours(x, y, "tomek_links") == reference.survivors(y, set(linked))


@given(point_sets(), ks, votes, st.booleans())
@pytest.mark.usefixtures("every_backend")
def test_edited_nn(points, k, vote, repeat):
    x, y = points
    d, rounds = reference.distances(x), [k]
    while repeat and reference.edited(d, y, rounds, vote) != reference.edited(d, y, [*rounds, k], vote):
        rounds.append(k)
    expected = reference.survivors(y, reference.edited(d, y, rounds, vote))
    assert ours(x, y, "edited_nn", k=k, vote=vote, repeat=repeat) == expected


def test_later_rounds_search_only_for_rows_that_lost_a_neighbor():
    x, y = blobs([3000, 60], apart=3)
    with mock.patch.object(Dataset, "nearest", autospec=True, side_effect=Dataset.nearest) as search:
        left = ours(x, y, "edited_nn", repeat=True)
    assert 0 < sum(len(call.args[2]) for call in search.call_args_list) < 5 * (len(y) - len(left))


@given(point_sets(), ks, votes)
@pytest.mark.usefixtures("every_backend")
def test_all_knn(points, k, vote):
    x, y = points
    dropped = reference.edited(reference.distances(x), y, range(1, k + 1), vote)
    assert ours(x, y, "all_knn", k=k, vote=vote) == reference.survivors(y, dropped)


@given(point_sets(), ks, st.sampled_from([0.5, 3]))
@pytest.mark.usefixtures("every_backend")
def test_neighborhood_cleaning(points, k, threshold):
    x, y = points
    d, sizes = reference.distances(x), Counter(y)
    dropped = reference.edited(d, y, [k], "majority")
    for row in range(len(y)):
        if y[row] not in reference.droppable(y) and reference.rejected(d, y, row, k, "majority"):
            dropped |= {
                near
                for near in reference.cleaning_neighbors(d, y, row, k)
                if sizes[y[near]] >= threshold * sizes[y[row]]
            }
    assert ours(x, y, "neighborhood_cleaning", k=k, threshold=threshold) == reference.survivors(y, dropped)


@given(point_sets(), st.integers(0, 1000))
@pytest.mark.usefixtures("every_backend")
def test_condensed_nn_classifies_every_dropped_row_rightly(points, seed):
    x, y = points
    assert reference.misclassified(reference.distances(x), y, ours(x, y, "condensed_nn", seed=seed)) == []


def test_condensed_nn_is_harts_rule_for_the_order_that_the_seed_gives():
    x, y = blobs([2500, 40], width=2, apart=2)
    first, *order = generator(3, ()).permutation(np.flatnonzero(y == 0))
    store, size = [*np.flatnonzero(y == 1), first], 0
    while size < (size := len(store)):
        for row in order:
            if y[store[np.square(x[store] - x[row]).sum(axis=1).argmin()]] != y[row]:
                store.append(row)
    assert ours(x, y, "condensed_nn", seed=3) == sorted(store)


def test_condensed_nn_is_consistent_among_many_rows_and_classes():
    x, y = blobs([4000, 3000, 500], apart=2)
    store = np.array(ours(x, y, "condensed_nn"))
    assert (y[store[cKDTree(x[store]).query(x)[1]]] == y).all()
    assert len(store) < 0.6 * len(y)


@given(st.lists(st.integers(1, 9), min_size=2, max_size=3), st.integers(0, 1000), st.booleans())
@pytest.mark.usefixtures("every_backend")
def test_one_sided_selection_follows_from_some_choice_of_first_rows(sizes, seed, grid):
    x, y = blobs(sizes, width=2, seed=seed)
    x = np.rint(x) if grid else x
    d, classes, possible = reference.distances(x), reference.droppable(y), []
    for first in product(*(reference.members(y, label) for label in classes)):
        store = [*first, *(row for row in range(len(y)) if y[row] not in classes)]
        store += reference.misclassified(d, y, store)
        possible.append(reference.survivors(y, set(range(len(y))) - set(store) | reference.linked(d, y, store)))
    assert ours(x, y, "one_sided_selection", seed=seed) in possible


@pytest.fixture(scope="module")
def rounded():
    """100,000 rows on a coarse grid, with the 1% rare ones last."""
    y = np.repeat([0, 1], [99_000, 1000])
    return frame_of((np.random.default_rng(0).normal(size=(len(y), 3)) + y[:, None]).round(), y)


def test_tomek_links_on_rounded_data_drop_no_more_rows_than_are_rare(rounded):
    for frame in (rounded, rounded.reverse()):
        assert frame.height - frame.imb.tomek_links("label").height <= 1000


@pytest.mark.parametrize("method", ["edited_nn", "all_knn"])
def test_editing_rounded_data_keeps_the_same_rows_in_any_order(rounded, method):
    left = kept(rounded, method)
    assert sorted(rounded.height - 1 - row for row in kept(rounded.reverse(), method)) == left
    assert 0 < rounded.height - len(left) < 200
