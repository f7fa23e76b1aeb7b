"""Many small groups are ranked together, and must give what each gives alone."""

from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from polars_imb import ImbalanceError
from polars_imb._utils import tuning

TOGETHER = mock.patch.multiple(tuning, MANY_GROUPS=1, GROUP_MATRIX_CELLS=30)
ROW_COSTS = {(1, 0): pl.col("w") * 3, (0, 1): 1, (1, 1): pl.col("s")}
CALLS = [
    *(("best_threshold", {"metric": metric}) for metric in ("f1", "mcc", "specificity", "youden", "precision")),
    ("best_threshold", {"metric": "recall", "min_precision": 0.5, "max_flag_rate": 0.6}),
    ("best_threshold", {"costs": {(1, 0): 2}, "max_fpr": 0.5}),
    ("best_threshold", {"costs": {(0, 0): 1.5}}),
    ("best_threshold", {"costs": ROW_COSTS}),
    ("threshold_curve", {}),
    ("threshold_curve", {"costs": ROW_COSTS}),
    ("metrics", {"max_fpr": 0.3}),
    ("metrics", {"score": {0: "rest", 1: "s"}}),
]


@st.composite
def grouped(draw):
    """Groups of many sizes, some of one class or no weight, with ties and now and then a score above 1."""
    rng, rows = np.random.default_rng(draw(st.integers(0, 10**6))), draw(st.integers(2, 150))
    y = np.append([0, 1], rng.random(rows - 2) < 0.3).astype(int)
    scores = rng.integers(0, draw(st.sampled_from([3, 18, 1024])), rows)
    scores = scores / draw(st.sampled_from([16, 1024]))
    columns = {"y": y, "s": scores, "rest": 1 - scores, "w": rng.integers(0, 4, rows) / 2}
    return pl.DataFrame({**columns, "g": rng.geometric(0.15, rows)})


@pytest.mark.parametrize(("method", "options"), CALLS)
@given(frame=grouped(), weight=st.sampled_from([None, "w"]))
def test_groups_ranked_together_give_what_each_gives_alone(method, options, frame, weight):
    def result():
        return getattr(frame.imb, method)("y", by="g", weight=weight, **{"score": "s", **options})

    with mock.patch.object(tuning, "MANY_GROUPS", 10**9):
        expected = result()
    with TOGETHER:
        assert_frame_equal(result(), expected, rel_tol=1e-12, abs_tol=1e-12)


def test_a_group_without_rows_and_an_infinite_score():
    frame = pl.DataFrame({"y": [0, 1, 0, 1], "s": [0.1, 0.7, 0.2, 0.9], "g": [0, 0, 1, 1]})
    kept = pl.col("g") == 0
    with TOGETHER:
        best = pl.col("s").filter(kept).imb.best_threshold(pl.col("y").filter(kept))
        assert frame.group_by("g").agg(best).sort("g")["s"].to_list() == [0.7, None]
        with pytest.raises(ImbalanceError, match="infinite scores"):
            frame.with_columns(s=pl.col("s") / 0).imb.best_threshold("y", "s", costs={(0, 1): 9}, by="g")
