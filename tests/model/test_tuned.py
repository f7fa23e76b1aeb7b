"""The classifier that picks, calibrates and decides."""

import pickle
from datetime import date
from unittest import mock

import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from polars.testing import assert_frame_equal
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from xgboost import XGBClassifier

from polars_imb import ImbalanceError, ImbalanceWarning
from polars_imb._utils import constants
from polars_imb.model import TunedClassifier, WeightedClassifier
from tests.helpers import blobs, frame_of, real_data, weights_are_not_rows

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

LINEAR = LogisticRegression()
X, Y = blobs([1900, 100], apart=2)
NEW_X, NEW_Y = blobs([38_000, 2000], apart=2, seed=1)


def tuned(estimator=LINEAR, **options):
    return TunedClassifier(estimator, **{"methods": [], "cv": 2, "random_state": 0, **options})


@parametrize_with_checks(
    [tuned(), WeightedClassifier(LogisticRegression())],
    expected_failed_checks=weights_are_not_rows,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_is_compares_methods_with_a_threshold_on_its_probabilities():
    model = tuned(methods=["smote"], metric="f1").fit(X, Y)
    assert model.members_["method"][0] == model.method_
    assert (model.members_["weight"].sum(), model.members_["weight"].is_sorted(descending=True)) == (
        pytest.approx(1),
        True,
    )
    np.testing.assert_array_equal(model.predict(NEW_X), model.predict_proba(NEW_X)[:, 1] >= model.threshold_)
    folds = [(np.arange(1000), np.arange(1000, 2000)), (np.arange(1000, 2000), np.arange(1000))]
    own = tuned(cv=folds, methods=["class_weights"]).fit(X, Y).comparison_
    table = frame_of(X, Y).imb.compare("label", LogisticRegression(), methods=[], cv=folds)
    assert_frame_equal(own["method", "average_precision", "brier"], table["method", "average_precision", "brier"])
    model.threshold_ = 0
    assert model.predict(X).all()


@pytest.mark.parametrize("estimator", [LogisticRegression(), LinearSVC(), RandomForestClassifier(20)], ids=str)
def test_after_under_sampling_with_weights_the_mean_probability_is_the_real_prevalence(estimator):
    rows = frame_of(*blobs([9500, 500], apart=2)).imb.random_under("label", ratio=4, weights=True, seed=0)
    model = tuned(estimator, weight="imb_weight", cv=4).fit(rows.drop("label"), rows["label"])
    assert model.predict_proba(frame_of(NEW_X, NEW_Y))[:, 1].mean() == pytest.approx(0.05, rel=0.15)


@pytest.mark.parametrize("calibration", ["sigmoid", "isotonic"])
def test_a_method_that_moves_the_prevalence_is_calibrated_back(calibration):
    blind = DecisionTreeClassifier(min_weight_fraction_leaf=0.3)
    model = tuned(blind, methods=["random_under"], metric="f1", calibration=calibration, cv=4).fit(X, Y)
    assert {"random_under", "class_weights"} & set(model.members_["method"])
    assert model.predict_proba(NEW_X)[:, 1].mean() == pytest.approx(0.05, rel=0.25)


def test_an_alert_budget_holds_on_new_rows():
    assert tuned(metric="recall", max_flag_rate=0.03).fit(X, Y).predict(NEW_X).mean() == pytest.approx(0.03, rel=0.25)


def test_a_guarantee_is_set_on_rows_that_the_model_never_saw():
    memorising = RandomForestClassifier(15)
    x, y = blobs([900, 300], apart=2)
    models = [tuned(memorising, metric="precision", min_recall=0.8, confidence=0.99, random_state=n) for n in range(3)]
    assert all(model.fit(x, y).predict(NEW_X)[NEW_Y == 1].mean() >= 0.8 for model in models)


@pytest.mark.parametrize("classes", [["ok", "fraud"], [7, -1, 3]])
@pytest.mark.parametrize("kind", [pl.DataFrame.clone, pl.DataFrame.to_pandas])
@pytest.mark.parametrize(
    "estimator",
    [
        LGBMClassifier(n_estimators=10, min_child_samples=5, verbose=-1, n_jobs=1),
        XGBClassifier(n_estimators=5, n_jobs=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_boosted_models_on_frames_with_strings_and_nulls(estimator, kind, classes):
    x, codes = blobs([200, 40, 40][: len(classes)], apart=4)
    y = np.array(classes)[codes]
    frame = pl.DataFrame(x).with_columns(
        shop=pl.when(pl.col("column_0") > 1).then(pl.lit("web")),
        column_1=pl.when(pl.col("column_2") < 4).then("column_1"),
        customer_id=pl.Series(1000 * codes + np.arange(len(codes))),
        day=pl.date_range(date(2026, 1, 1), date(2026, 12, 1), eager=True)[: len(y)],
    )
    model = tuned(estimator, methods=["random_over"], time="day").fit(kind(frame), y)
    assert model.features_ == ["column_0", "column_1", "column_2", "shop"]
    stored, new = pickle.loads(pickle.dumps(model)), kind(frame.select(reversed(model.features_)))
    np.testing.assert_array_equal(stored.predict_proba(new), model.predict_proba(kind(frame)))
    assert np.mean(stored.predict(new) == y) > 0.85
    assert model.positive_ == ("fraud" if len(classes) == 2 else None)


def test_many_classes_are_decided_for_the_metric_or_the_costs():
    (x, y), (new_x, new_y) = blobs([1000, 60, 60], apart=1.5), blobs([10_000, 600, 600], apart=1.5, seed=1)
    frame, new = pl.DataFrame(x), pl.DataFrame(new_x)
    costs = {(1, 0): pl.when(pl.col("column_0") > 0).then(50).otherwise(0)}

    def figures(**options):
        predicted = tuned(**options).fit(frame, y).predict(new)
        return new.with_columns(y=new_y, p=predicted).imb.metrics("y", "p", costs=costs).row(0, named=True)

    balanced, by_f1, by_cost = figures(), figures(metric="f1"), figures(costs=costs)
    assert balanced["balanced_accuracy"] > by_f1["balanced_accuracy"]
    assert by_f1["f1"] > balanced["f1"]
    assert by_cost["cost"] < min(balanced["cost"], by_f1["cost"])


def test_a_target_that_is_left_in_the_frame_is_no_feature():
    frame = frame_of(X, Y)
    assert tuned().fit(frame, frame["label"]).features_ == ["x0", "x1", "x2"]
    model = tuned().fit(frame.lazy().drop("label"), Y)
    np.testing.assert_array_equal(model.predict(frame.lazy()), model.predict(frame.drop("label")))


@pytest.mark.parametrize("routing", [False, True])
def test_weights_and_groups_may_be_columns_or_arguments(routing):
    weights, groups, estimator = (
        np.abs(X[:, 0]),
        np.arange(len(Y)) // 9,
        make_pipeline(StandardScaler(), LogisticRegression()),
    )
    with config_context(enable_metadata_routing=routing):
        given = tuned(estimator, methods="smote").fit(X, Y, sample_weight=weights, groups=groups)
        named = tuned(estimator, methods="smote", weight="column_3", groups="column_4").fit(
            np.c_[X, weights, groups], Y
        )
    np.testing.assert_allclose(given.predict_proba(X), named.predict_proba(np.c_[X, weights, groups]))


def test_weighting_is_scikit_learns_balanced_class_weight():
    expected = LogisticRegression(class_weight="balanced").fit(X, Y).predict_proba(X)
    np.testing.assert_allclose(WeightedClassifier(LogisticRegression()).fit(X, Y).predict_proba(X), expected)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (
            lambda: tuned(min_recall=0.95, confidence=0.95).fit(X, Y),
            "held out.*at least 59 positive rows, and there are 3",
        ),
        (lambda: tuned(max_fpr=0.1, confidence=0.9).fit(X, Y, sample_weight=Y + 1), "cannot go with row weights"),
        (lambda: tuned(min_recall=1, max_fpr=0.001).fit(X, Y), "no threshold meets min_recall=1 and max_fpr=0.001"),
        (lambda: tuned(weight="column_0").fit(X, Y, sample_weight=Y), "give them once"),
        (lambda: tuned(features="x0").fit(frame_of(X, Y), Y).predict(pl.DataFrame({"x1": [0]})), "X lacks 'x0'"),
        (lambda: tuned().fit((rows := frame_of(X, Y).imb.smote("label")), rows["label"]), "split first"),
        (
            lambda: tuned().fit(
                (rows := frame_of(X, Y).imb.rose("label", provenance=True)).drop("label"), rows["label"]
            ),
            "split first",
        ),
    ],
)
def test_errors(attempt, message):
    with pytest.raises(ImbalanceError, match=message):
        attempt()


def test_a_lazy_frame_gives_its_row_costs_to_predict():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 300)
    X = pl.DataFrame({"x": y + rng.normal(size=300), "loss": rng.random(300) + 1})
    costs = {(a, b): pl.col("loss") if a == 2 else 1.0 for a in range(3) for b in range(3) if a != b}
    model = TunedClassifier(LogisticRegression(), metric="cost", methods=[], costs=costs, random_state=0).fit(X, y)
    with pytest.raises(ImbalanceError, match=r"`costs` needs .*loss"):
        model.set_params(features="x").fit(X, y).predict(X.drop("loss"))
    assert model.predict(X.lazy()).tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("options", [{}, {"time": "day"}])
def test_large_data_has_its_own_methods_and_is_converted_on_threads(options):
    frame = frame_of(X, Y).with_columns(day=pl.int_range(len(Y)), shop=pl.lit("web"))
    with mock.patch.object(constants, "LARGE_ROWS", 1000):
        model = tuned(methods=None, cv=5, **options).fit(frame, "label")
        on_threads = model.predict_proba(frame)
        with pytest.warns(ImbalanceWarning, match="'shop' has unseen levels"):
            model.predict(frame.with_columns(shop=pl.lit("till")))
    assert model.comparison_["method"][1:].to_list() == ["threshold", "random_under(ratio=3)", "random_under(ratio=10)"]
    assert np.mean(model.predict(frame)[Y == 1]) > 0.75
    np.testing.assert_array_equal(on_threads, model.predict_proba(frame))


def test_the_blend_is_a_classifier_of_its_own():
    model = tuned(methods=["smote"]).fit(X, Y)
    blend, chances = model.estimator_, model.estimator_.predict_proba(NEW_X)
    np.testing.assert_array_equal(blend.predict(NEW_X), chances.argmax(axis=1))
    np.testing.assert_allclose(chances, model.predict_proba(NEW_X), atol=0.05)
    np.testing.assert_array_equal(model.encode(NEW_X), NEW_X)
    assert model.intercept_ < 0 < model.coef_.min()
    with pytest.raises(ImbalanceError, match="cannot be fitted alone"):
        blend.fit(X, Y)


@pytest.mark.parametrize("estimator", [LINEAR, LinearSVC()], ids=str)
def test_a_class_of_one_row_is_missing_from_a_fold_and_harms_no_other(estimator):
    x, y = blobs([200, 40, 1], apart=6)
    model = tuned(estimator, cv=3).fit(x, y)
    assert model.predict_proba(x).sum(axis=1) == pytest.approx(1)
    assert np.mean(model.predict(x) == y) > 0.95
    with pytest.raises(ImbalanceError, match="a threshold decides between two classes"):
        model.threshold_ = 0.5


def test_raw_flights_need_nothing_else():
    train, test = real_data("flights").gather_every(10).imb.split("late", time="date")
    model = TunedClassifier(cv=2, random_state=0).fit(train, "late")
    found = test.with_columns(score=model.predict_proba(test)[:, 1]).imb.metrics("late", score="score")
    assert (model.features_ == train.drop("date", "late").columns, found["roc_auc"].item() > 0.65) == (True, True)


@pytest.mark.parametrize(
    ("metric", "limit"), [("recall", "min_recall"), ("precision", "min_precision"), ("specificity", "max_fpr")]
)
def test_a_limit_on_the_metric_itself_means_what_it_does_for_a_best_threshold(metric, limit):
    model = tuned(metric=metric, **{limit: 0.4}).fit(NEW_X, NEW_Y)
    scored = pl.DataFrame({"y": NEW_Y, "score": model.predict_proba(NEW_X)[:, 1]})
    assert model.threshold_ == pytest.approx(
        scored.imb.best_threshold("y", "score", metric=metric, **{limit: 0.4}), rel=0.1
    )
