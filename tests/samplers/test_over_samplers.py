"""Each over-sampler against its paper."""

from collections import Counter
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.svm import SVC

from polars_imb import ImbalanceWarning
from polars_imb._samplers.over._support_vectors import support_vectors
from tests import reference
from tests.helpers import assert_same, blobs, counts, frame_of, point_sets, run

ks = st.integers(1, 6)


def children(x, y, method, **options):
    """For each class that grew: its rows, and its new rows as (base, neighbour, gap)."""
    result = run(frame_of(x, y), method, scale=None, provenance=True, **options)[len(y) :]
    for (label,), new in result.partition_by("label", as_dict=True).items():
        made = []
        for *point, _, _, base, other in new.rows():
            step = x[base if other is None else other] - x[base]
            gap = (point - x[base]) @ step / (step @ step) if step.any() else 0
            np.testing.assert_allclose(point, x[base] + gap * step, atol=1e-9)  # one gap for all columns
            made.append((base, other, gap))
        yield reference.members(y, label), made


def assert_smote(d, k, class_rows, bases, made):
    uses = Counter(base for base, _, _ in made)
    assert set(uses) <= set(bases)
    assert max(uses[base] for base in bases) - min(uses[base] for base in bases) <= 1
    for base, other, gap in made:
        assert other in (reference.neighbors(d, base, k, class_rows) or [None])
        assert -1e-9 <= gap <= 1


@given(point_sets(), ks)
@pytest.mark.usefixtures("every_backend")
def test_smote(points, k):
    x, y = points
    for class_rows, made in children(x, y, "smote", k=k):
        assert_smote(reference.distances(x), k, class_rows, class_rows, made)


def test_smote_draws_neighbors_and_gaps_uniformly():
    x, y = blobs([20, 6])
    ((_, made),) = children(x, y, "smote", counts={1: 3006})
    assert np.histogram([gap for _, _, gap in made], 5, (0, 1))[0] == pytest.approx([600] * 5, rel=0.15)
    assert list(Counter((base, other) for base, other, _ in made).values()) == pytest.approx([100] * 30, rel=0.4)


def test_base_rows_stay_even_across_batches():
    new = run(frame_of(*blobs([20, 7])), "smote", counts={1: 200_007}, provenance=True)[27:]
    assert set(new["imb_row"].value_counts()["count"]) == {28_571, 28_572}


@given(point_sets(), st.integers(1, 12))
@pytest.mark.usefixtures("every_backend")
def test_with_regions(points, m):
    x, y = points
    d, regions = reference.distances(x), frame_of(x, y).imb.with_regions("label", m=m, scale=None)["imb_region"]
    assert regions.to_list() == [reference.region(d, y, row, m) for row in range(len(y))]


@given(point_sets(), ks, st.integers(2, 10), st.sampled_from([1, 2]))
@pytest.mark.usefixtures("every_backend")
def test_borderline_smote(points, k, m, variant):
    x, y = points
    d = reference.distances(x)
    for class_rows, made in children(x, y, "borderline_smote", k=k, m=m, variant=variant):
        danger = [row for row in class_rows if reference.region(d, y, row, m) == "danger"]
        if variant == 2 and danger:
            other_class = [row for row in range(len(y)) if row not in class_rows]
            for base, other, gap in made:
                assert base in danger
                assert other in reference.neighbors(d, base, k, class_rows) + reference.neighbors(
                    d, base, 1, other_class
                )
                assert -1e-9 <= gap <= (1 if other in class_rows else 0.5)
        else:
            assert_smote(d, k, class_rows, danger or class_rows, made)


def test_borderline_variant_2_does_step_towards_the_other_class():
    x, y = blobs([200, 40])
    ((class_rows, made),) = children(x, y, "borderline_smote", variant=2)
    assert 10 < sum(other not in class_rows for _, other, _ in made) < 50


@given(point_sets(), ks)
@pytest.mark.usefixtures("every_backend")
def test_adasyn(points, k):
    x, y = points
    d = reference.distances(x)
    for class_rows, made in children(x, y, "adasyn", k=k):
        other_counts = {row: int(reference.count_other_class(d, y, row, k)[0]) for row in class_rows}
        if not any(other_counts.values()):
            assert_smote(d, k, class_rows, class_rows, made)
            continue
        shares = {row: Fraction(len(made) * other_counts[row], sum(other_counts.values())) for row in class_rows}
        quotas = Counter({row: int(share) for row, share in shares.items()})
        quotas.update(sorted(class_rows, key=lambda row: -(shares[row] % 1))[: len(made) - quotas.total()])
        assert Counter(base for base, _, _ in made) == quotas
        assert all(other in (reference.neighbors(d, base, k, class_rows) or [None]) for base, other, _ in made)


@given(point_sets(), ks, st.integers(2, 10))
@pytest.mark.usefixtures("sizes_of_work")
def test_svm_smote(points, k, m):
    x, y = points
    d, svm = reference.distances(x), SVC(gamma=0.5)
    for class_rows, made in children(x, y, "svm_smote", k=k, m=m, estimator=svm, clip=False):
        vectors = set(svm.fit(x - x.mean(axis=0), y == y[class_rows[0]]).support_) & set(class_rows)
        inwards = [(b, o, -gap if reference.region(d, y, b, m) == "safe" else gap) for b, o, gap in made]
        assert_smote(d, k, class_rows, vectors, inwards)


def test_the_working_set_finds_the_support_vectors_of_a_full_fit():
    x, y = blobs([6000, 60], apart=3)
    found, full = support_vectors(x, y == 1), SVC().fit(x, y == 1)
    # Only rows that lie on the margin, within the solver's tolerance, may go either way.
    disputed = np.setxor1d(found, full.support_)
    assert np.abs(np.abs(full.decision_function(x)[disputed]) - 1).max(initial=0) < 3e-3
    assert set(found[y[found] == 1]) == set(full.support_[y[full.support_] == 1])


def test_kmeans_smote_fills_the_clusters_that_a_class_leads_by_their_sparsity():
    rng = np.random.default_rng(0)
    dense, sparse, lost = rng.normal(0, 1, (20, 2)), rng.normal(100, 2, (10, 2)), rng.normal(-100, 1, (5, 2))
    x, y = np.vstack([dense, sparse, lost, rng.normal(-100, 1, (300, 2))]), np.repeat([1, 0], [35, 300])
    ((_, made),) = children(x, y, "kmeans_smote", clusters=3, k=15)
    homes = range(20), range(20, 30)
    sparsity = np.array([pdist(x[home]).mean() ** 2 / len(home) for home in homes])
    for home, share in zip(homes, sparsity / sparsity.sum(), strict=True):
        own = [child for child in made if child[0] in home]
        assert len(own) == round(265 * share)
        assert_smote(reference.distances(x), 15, home, home, own)


def test_kmeans_smote_falls_back_where_a_class_leads_no_cluster():
    with pytest.warns(ImbalanceWarning, match="class 1 of 'label' leads no cluster"):
        assert counts(frame_of(*blobs([300, 6], apart=0)).imb.kmeans_smote("label", seed=0)) == {0: 300, 1: 300}


@pytest.mark.parametrize("shrinkage", [0.5, 2])
def test_rose_adds_independent_noise_of_silvermans_width(shrinkage):
    x, y = blobs([50, 20], width=2)
    x *= [1, 100]
    new = run(frame_of(x, y), "rose", shrinkage=shrinkage, clip=False, counts={1: 40_000}, provenance=True)[70:]
    noise = new.select("x0", "x1").to_numpy() - x[new["imb_row"]]
    width = shrinkage * (4 / (4 * 20)) ** (1 / 6) * x[y == 1].std(axis=0, ddof=1)
    assert (noise / width).mean(axis=0) == pytest.approx([0, 0], abs=0.02)
    assert np.cov((noise / width).T) == pytest.approx(np.eye(2), abs=0.03)


def test_rose_without_noise_gives_copies():
    frame = frame_of(*blobs([50, 20]))
    new = frame.imb.rose("label", shrinkage=0, provenance=True)[70:]
    assert set(new["imb_origin"]) == {"copy"}
    assert_same(new.select(frame.columns), frame[new["imb_row"]])


def test_random_over_is_uniform():
    frame = pl.DataFrame({"x": range(12), "label": [0] * 8 + [1] * 4})
    copies = frame.imb.random_over("label", counts={1: 4004}, seed=0)[12:]
    assert counts(copies, "x") == pytest.approx(dict.fromkeys(range(8, 12), 1000), rel=0.1)
