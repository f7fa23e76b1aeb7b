"""A model's output goes into every method that reviews it, as it is."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score

from polars_imb import ImbalanceError
from polars_imb.distributed import scan_parquet
from tests.model.models import BOOSTERS, payments, tuned

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

CODES = payments(900).with_columns(
    y=(pl.col("a") + pl.col("b") > 1) + 2 * (pl.col("c") + pl.col("d") > 2), g=pl.int_range(900) % 2
)
CODES = CODES.with_columns(pl.col("y").clip(0, 2))


@pytest.fixture(scope="module", params=[[0, 7, -1], ["1", "2", "3"], ["^a.*$", "None", "*"], [0.0, 1.0, 2.0]], ids=str)
def scored(request):
    """The rows with a Struct from each of two models, and the first one's probabilities as columns too."""
    rows = CODES.with_columns(pl.col("y").replace_strict(range(3), request.param))
    champion, challenger = tuned(features=["a", "c"]).fit(rows, "y"), tuned(BOOSTERS["lightgbm"]).fit(rows, "y")
    columns = {label: f"p{place}" for place, label in enumerate(champion.classes_.tolist())}
    rows = rows.imb.with_predictions(champion).imb.with_predictions(challenger, name="challenger")
    return rows.hstack(pl.DataFrame(champion.predict_proba(rows), list(columns.values()))), columns


def test_a_name_keeps_two_models_apart(scored):
    rows, _ = scored
    assert rows.columns[-7:-3] == [
        "imb_prediction",
        "imb_probability",
        "challenger_prediction",
        "challenger_probability",
    ]
    rows = rows.rename({"p0": "first_probability"})
    stacked = tuned(features="first_probability").fit(rows, "y")
    with pytest.raises(ImbalanceError, match="would be lost; give another `name`"):
        rows.imb.with_predictions(stacked, name="first")


def test_a_struct_goes_wherever_a_column_for_each_label_does(scored):
    rows, columns = scored
    thresholds, shares = rows.imb.coverage_thresholds("y", columns), dict(zip(columns, [1, 2, 3], strict=True))
    assert rows.imb.coverage_thresholds("y", "imb_probability") == thresholds
    for call in [
        lambda scores: rows.imb.metrics("y", score=scores, by="g"),
        lambda scores: rows.imb.with_labels(scores, thresholds),
        lambda scores: rows.imb.with_decision(scores, priors=shares),
    ]:
        assert_frame_equal(call("imb_probability"), call(columns))
    lists = rows.with_columns(y=pl.concat_list("y"))
    assert lists.imb.best_threshold("y", "imb_probability") == lists.imb.best_threshold("y", columns)
    moved = rows.imb.correct_prior("imb_probability", trained=shares, actual=dict.fromkeys(shares, 1))
    expected = rows.imb.correct_prior(columns, trained=shares, actual=dict.fromkeys(shares, 1))
    assert moved.schema == rows.schema
    np.testing.assert_array_equal(moved["imb_probability"].to_numpy(), expected[list(columns.values())].to_numpy())


def test_and_with_a_positive_class_wherever_one_score_does(scored, tmp_path):
    rows, columns = scored
    label, column = list(columns.items())[1]
    for method, arguments, options in [
        *[(name, ["y"], {}) for name in ("threshold_curve", "gains", "calibration", "net_benefit")],
        ("best_threshold", ["y"], {"by": "g"}),
        ("best_band", ["y"], {"min_recall": 0.9, "min_precision": 0.3, "by": "g"}),
        ("metrics", ["y", None], {}),
        ("prevalence", [], {"reference": rows, "target": "y"}),
        ("with_threshold", [], {"threshold": 0.3}),
        ("with_top", [], {"k": 9}),
        ("with_band", [], {"low": 0.1, "high": 0.3}),
    ]:
        call = getattr(rows.imb, method)
        assert_frame_equal(
            *(call(*arguments, score, positive=label, **options) for score in ("imb_probability", column))
        )
    assert rows.imb.plot.summary("y", "imb_probability", prediction="imb_prediction", positive=label).to_dict()
    with pytest.raises(ImbalanceError, match="a score for each class, so name one with `positive=`"):
        rows.imb.with_threshold("imb_probability", 0.5)
    with pytest.raises(ImbalanceError, match="no field for class 'other'"):
        rows.imb.with_threshold("imb_probability", 0.5, positive="other")
    rows.write_parquet(tmp_path / "rows.parquet")
    arguments = "y", "imb_prediction", "imb_probability"
    assert_frame_equal(scan_parquet(tmp_path).imb.metrics(*arguments, by="g"), rows.imb.metrics(*arguments, by="g"))


def test_a_challenger_is_compared_over_all_classes(scored):
    rows, _ = scored
    names = ["imb_probability", "challenger_probability"]
    found = rows.imb.compare_scores("y", names, seed=0).filter(metric="roc_auc")["value"].to_list()
    assert found == pytest.approx([rows.imb.metrics("y", score=name)["roc_auc"].item() for name in names])


def test_a_groups_mean_is_over_the_classes_that_it_has(scored):
    rows, columns = scored
    first, *others = columns
    rows = rows.filter((pl.col("g") == 0) | (pl.col("y") != first)).vstack(
        rows.filter(y=first)[0].with_columns(g=2 + 0 * pl.col("g"))
    )
    table, lacking = rows.imb.metrics("y", "imb_prediction", "imb_probability", by="g"), rows.filter(g=1)
    assert table["count", "classes"].rows() == [(450, 3), (lacking.height, 2), (1, 1)]
    recalls = [(lacking.filter(y=label)["imb_prediction"] == label).mean() for label in others]
    areas = [roc_auc_score(lacking["y"] == label, lacking[columns[label]]) for label in others]
    assert table["balanced_accuracy", "roc_auc"].rows()[1:] == [
        pytest.approx((np.mean(recalls), np.mean(areas))),
        (None, None),
    ]


@pytest.mark.parametrize("weight", [None, "w"])
def test_metrics_count_the_rows_the_positives_and_the_alerts(weight):
    rows = payments(500).with_columns(flag=pl.col("a") > 1, w=pl.col("b").abs())
    mass = rows["w"] if weight else pl.Series([1] * 500)
    expected = {
        "count": mass.sum(),
        "positives": mass.filter(rows["y"]).sum(),
        "flag_rate": mass.filter(rows["flag"]).sum() / mass.sum(),
    }
    for options in ({}, {"score": "a"}, {"score": "a", "confidence": 0.9}):
        assert rows.lazy().imb.metrics("y", "flag", weight=weight, **options).collect()[:, -3:].row(
            0, named=True
        ) == pytest.approx(expected)
    assert rows.imb.metrics("y", score="a", weight=weight)[:, -2:].row(0) == pytest.approx(list(expected.values())[:2])
