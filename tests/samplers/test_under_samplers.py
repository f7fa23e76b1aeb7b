"""Each under-sampler against its definition."""

from collections import Counter
from itertools import combinations
from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

from polars_imb._engine import draws
from polars_imb._utils import constants
from tests import reference
from tests.helpers import assert_same, blobs, counts, frame_of, kept, point_sets, run


@pytest.mark.parametrize(("stretch", "shuffled"), [(2, 0), (100, 0), (100, 100)])
def test_random_under_makes_every_subset_equally_likely(stretch, shuffled):
    rng = np.random.default_rng(0)
    with mock.patch.multiple(constants, UNDER_SAMPLE_ROWS=stretch, SHUFFLED_ROWS=shuffled):
        drawn = Counter(tuple(draws.sample_ranks(5, 2, rng)) for _ in range(3000))
    assert drawn == pytest.approx(dict.fromkeys(combinations(range(5), 2), 300), rel=0.2)


def test_random_under_draws_each_group_independently():
    frame = pl.DataFrame({"group": np.repeat(range(20), 10), "x": [*range(10)] * 20, "label": ([0] * 9 + [1]) * 20})
    assert frame.imb.random_under("label", by="group", seed=0).filter(label=0)["x"].n_unique() > 4


def test_random_under_with_replacement_puts_copies_after_the_survivors():
    frame = frame_of(*blobs([60, 50]))
    result = frame.imb.random_under("label", with_replacement=True, seed=0, provenance=True)
    first, again = result.partition_by("imb_origin")
    assert counts(result) == {0: 50, 1: 50}
    assert_same(result, pl.concat([first, again]))
    assert_same(result.select(frame.columns), frame[result["imb_row"]])
    assert first["imb_row"].to_list() == sorted(set(result["imb_row"]))
    assert set(again["imb_origin"]) == {"copy"}
    assert set(again["label"]) == {0}


@given(point_sets(), st.sampled_from([1, 2, 3]), st.integers(1, 4), st.integers(1, 4))
@pytest.mark.usefixtures("every_backend")
def test_near_miss(points, version, k, m):
    x, y = points
    d, sizes = np.sqrt(reference.distances(x)), np.bincount(y)
    rare, expected = reference.members(y, sizes.argmin()), []
    near = [sum(sorted(d[row, rare])[:k]) for row in range(len(y))]
    far = [sum(sorted(d[row, rare])[-k:]) for row in range(len(y))]
    for label in set(y):
        class_rows = reference.members(y, label)
        ranking = sorted(class_rows, key=(far if version == 2 else near).__getitem__)
        if version == 3:
            listed = sorted({other for row in rare for other in reference.neighbors(d, row, m, class_rows)})
            ranking = sorted(listed, key=lambda row: -near[row]) + [row for row in ranking if row not in listed]
        expected += ranking[: len(rare)]
    assert kept(frame_of(x, y), "near_miss", version=version, k=k, m=m, scale=None) == sorted(expected)


def test_instance_hardness_keeps_the_best_out_of_fold_probabilities():
    x, y = blobs([40, 20, 10])
    model, ease = KNeighborsClassifier(25, weights="distance"), []
    for row in range(len(y)):  # with a fold for every row, the folds do not depend on the seed
        model.fit(np.delete(x, row, axis=0), np.delete(y, row))
        ease.append(model.predict_proba(x[[row]])[0, y[row]])
    expected = [row for label in range(3) for row in sorted(reference.members(y, label), key=ease.__getitem__)[-10:]]
    assert kept(frame_of(x, y), "instance_hardness", estimator=model, cv=len(y), scale=None) == sorted(expected)


@pytest.mark.parametrize("sizes", [[300, 60], [120, 40]])
def test_instance_hardness_by_default_keeps_rows_far_from_the_other_class(sizes):
    frame = frame_of(*blobs(sizes, width=1, apart=2))
    left = pl.concat(frame.imb.instance_hardness("label", seed=seed) for seed in range(4))
    assert (left.filter(label=0)["x0"] > 1).mean() < 0.6 * (frame.filter(label=0)["x0"] > 1).mean()


@pytest.mark.parametrize("cv", [2, 5])
@pytest.mark.parametrize("sizes", [[2, 1], [3, 2], [17, 4], [4, 3, 1]])
def test_instance_hardness_by_default_works_on_a_handful_of_rows(sizes, cv):
    result = run(frame_of(*blobs(sizes)), "instance_hardness", cv=cv)
    assert counts(result) == dict.fromkeys(range(len(sizes)), min(sizes))


def test_cluster_centroids_are_the_means_or_the_rows_nearest_to_them():
    rng = np.random.default_rng(0)
    clusters = [rng.normal(centre, 1, (30, 2)) * [1, 1000] for centre in (0, 50, 100)]
    x, y = np.vstack([*clusters, rng.normal(size=(3, 2))]), np.repeat([0, 1], [90, 3])
    means = np.array([cluster.mean(axis=0) for cluster in clusters])
    result = run(frame_of(x, y), "cluster_centroids")
    assert result[3:].sort("x0").drop("label").to_numpy() == pytest.approx(means)
    nearest = [np.square((x[:90] - mean) / x.std(axis=0)).sum(axis=1).argmin() for mean in means]
    assert kept(frame_of(x, y), "cluster_centroids", prototypes="nearest") == [*nearest, 90, 91, 92]


@pytest.mark.parametrize("prototypes", ["centroids", "nearest"])
def test_cluster_centroids_meets_its_count_among_duplicates(prototypes):
    frame = frame_of([0.1] * 40 + [0.7] * 40 + [*range(30)], [0] * 80 + [1] * 30)
    result = run(frame, "cluster_centroids", prototypes=prototypes, provenance=True).filter(label=0)
    assert counts(result, "x0") == {0.1: 15, 0.7: 15}
    assert result["imb_row"].n_unique() == 30
