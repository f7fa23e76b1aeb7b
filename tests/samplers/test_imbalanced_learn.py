"""Without scaling or ties, the deterministic methods keep the rows that imbalanced-learn keeps."""

import pytest
from imblearn import under_sampling

from tests.helpers import blobs, frame_of, kept


@pytest.mark.parametrize(("sizes", "width"), [([400, 60], 2), ([3000, 400, 50], 4), ([5000, 100], 30)])
@pytest.mark.parametrize(
    ("method", "options", "sampler"),
    [
        ("tomek_links", {}, under_sampling.TomekLinks()),
        ("edited_nn", {}, under_sampling.EditedNearestNeighbours()),
        (
            "edited_nn",
            {"k": 1, "vote": "majority"},
            under_sampling.EditedNearestNeighbours(n_neighbors=1, kind_sel="mode"),
        ),
        ("edited_nn", {"repeat": True}, under_sampling.RepeatedEditedNearestNeighbours()),
        ("all_knn", {}, under_sampling.AllKNN()),
        ("near_miss", {"version": 1}, under_sampling.NearMiss(version=1)),
        ("near_miss", {"version": 2}, under_sampling.NearMiss(version=2)),
    ],
)
def test_same_rows(method, options, sampler, sizes, width):
    x, y = blobs(sizes, width, apart=3)
    sampler.fit_resample(x, y)
    assert kept(frame_of(x, y), method, scale=None, **options) == sorted(sampler.sample_indices_)
