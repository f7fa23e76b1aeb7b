"""Comparing methods without leaks."""

from typing import ClassVar

import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from polars.testing import assert_frame_equal
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

from polars_imb import ImbalanceError
from polars_imb.model import Sampler
from tests.helpers import assert_same, blobs, frame_of, real_data

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

FRAME = frame_of(*blobs([400, 40], apart=1.5))


class Recorder(LogisticRegression):
    calls: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None):
        self.train_ = X
        return super().fit(X, y, sample_weight)

    def predict_proba(self, X):
        self.calls.append((self.train_, X, p := super().predict_proba(X)))
        return p


def by_method(table):
    return {row["method"]: row for row in table.iter_rows(named=True)}


def test_the_usual_comparison():
    rows = by_method(FRAME.imb.compare("label", make_pipeline(StandardScaler(), LogisticRegression()), seed=0))
    assert list(rows)[:6] == ["none", "class_weights", "threshold", "random_under", "random_over", "smote"]
    assert all(row["error"] is None and row["seconds"] > 0 for row in rows.values())
    assert rows["none"]["balanced_accuracy_diff"] == rows["none"]["brier_diff_std"] == 0
    assert rows["threshold"]["average_precision"] == rows["none"]["average_precision"]
    for name in ("class_weights", "threshold", "smote"):
        assert rows[name]["balanced_accuracy_diff"] > 0.05
    assert rows["smote"]["brier_diff"] == pytest.approx(rows["smote"]["brier"] - rows["none"]["brier"])


@pytest.mark.parametrize("groups", [None, "customer"])
def test_every_method_meets_the_same_folds_and_never_its_test_rows(groups):
    frame, Recorder.calls = FRAME.with_columns(customer=pl.int_range(440) // 4), []
    table = frame.imb.compare(
        "label", Recorder(), methods=["smote"], cv=3, groups=groups, features=["x0", "x1"], seed=0
    )
    customer, label = (dict(frame.select("x0", name).rows()) for name in ("customer", "label"))
    assert len(Recorder.calls) == 3 * 6
    briers = []
    for fold in range(3):
        plain, weighted, *tuning, resampled = Recorder.calls[6 * fold : 6 * fold + 6]
        tested = set(plain[1]["x0"])
        assert tested == set(weighted[1]["x0"]) == set(resampled[1]["x0"])
        assert all(not tested & set(rows["x0"]) for call in tuning for rows in call[:2])
        assert resampled[0].height > plain[0].height == frame.height - len(tested)
        assert not tested & set(resampled[0]["x0"])
        assert groups is None or not {customer[x] for x in tested} & {customer[x] for x in plain[0]["x0"]}
        briers.append(np.mean((plain[2][:, 1] - [label[x] for x in plain[1]["x0"]]) ** 2))
    assert table["brier"][0] == pytest.approx(np.mean(briers))


def test_features_may_be_any_iterable():
    names = FRAME.drop("label").columns
    listed, iterated = (
        FRAME.imb.compare("label", LogisticRegression(), methods=[], features=features, seed=0).drop("seconds")
        for features in (names, iter(names))
    )
    assert_same(iterated, listed)


class WeightedByClass(LogisticRegression):
    def fit(self, X, y):
        return super().fit(X, y)


def test_class_weights_reach_an_estimator_that_takes_no_row_weights():
    by_row, by_class = (
        FRAME.imb.compare("label", model, methods=[], seed=0).select("method", "balanced_accuracy", "brier", "error")
        for model in (LogisticRegression(), WeightedByClass())
    )
    assert_frame_equal(by_class, by_row)


def test_noise_scores_as_noise():
    frame = frame_of(*blobs([500, 50], width=10, apart=0))
    table = frame.imb.compare("label", KNeighborsClassifier(1), methods=["random_over", "smote"], seed=0)
    assert table["balanced_accuracy"].max() < 0.6


def test_a_method_that_cannot_run_is_reported_and_the_rest_still_run():
    methods = {"too few": Sampler("smote", counts={0: 1}), "chain": ["smote", "tomek_links"]}
    rows = by_method(FRAME.imb.compare("label", KNeighborsClassifier(), methods=methods, cv=2, seed=0))
    assert "neither `sample_weight` nor `class_weight`" in rows["class_weights"]["error"]
    assert "`counts` asks for 1" in rows["too few"]["error"]
    assert rows["too few"]["balanced_accuracy"] is None
    alone = FRAME.imb.compare("label", KNeighborsClassifier(), methods=[methods["chain"]], cv=2, seed=0)
    assert rows["chain"]["balanced_accuracy"] == alone["balanced_accuracy"][-1] > 0.5


def test_an_estimator_without_probabilities():
    table = FRAME.imb.compare("label", LinearSVC(), methods=[Sampler("smote", k=2), "none"], cv=2, seed=0)
    assert table["method"].to_list() == ["none", "class_weights", "threshold", "smote(k=2)"]
    assert table["brier"].is_null().all()
    assert (table["average_precision"] > 0.3).all()


def test_costs_and_text_labels_eager_and_lazy():
    frame = FRAME.with_columns(pl.col("label").replace_strict({0: "ok", 1: "bad"}))
    options = {"methods": [], "costs": {("bad", "ok"): 20}, "cv": 4, "seed": 0}
    table = frame.imb.compare("label", LogisticRegression(), **options)
    assert_same(
        frame.lazy().imb.compare("label", LogisticRegression(), **options).drop("seconds").collect(),
        table.drop("seconds"),
    )
    assert table["cost"][0] == round(table["cost"][0]) > 1.5 * table["cost"][2]
    assert table["average_precision"][0] < 0.8  # that of the smaller class


def test_many_classes_some_smaller_than_the_folds():
    frame = real_data("ecoli").drop("sequence_name")
    table = frame.imb.compare("site", make_pipeline(StandardScaler(), LogisticRegression()), methods="smote", seed=0)
    assert table["error"].is_null().all()
    assert (table["balanced_accuracy"] > 0.6).all()
    assert (table["average_precision"] > 0.65).all()  # every class counts in every fold, the two of two rows too


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (FRAME, {"methods": ["smoke"]}, "`method` must be one of"),
        (FRAME, {"methods": ["smote", "smote"]}, "two methods are called 'smote'"),
        (FRAME, {"features": ["x0", "label"]}, "'label' cannot be a feature: it is the target"),
        (FRAME, {"costs": {(2, 0): 3}}, "no class 2"),
        (FRAME.with_columns(g=0), {"groups": "g"}, "'g' forms 1 group"),
        (frame_of(*blobs([30, 1])), {}, "class 1 of 'label' has 1 row"),
    ],
)
def test_errors(frame, options, message):
    with pytest.raises(ImbalanceError, match=message):
        frame.imb.compare("label", LogisticRegression(), **options)


def test_identifiers_and_row_counters_are_left_out_unless_named():
    glass, forest = real_data("glass"), RandomForestClassifier(10)

    def score(frame, **options):
        return frame.imb.compare("type", forest, methods=[], cv=3, seed=0, **options)["balanced_accuracy"][0]

    assert score(glass) == score(glass.drop("id")) == score(glass.rename({"id": "No"})) < 0.8
    assert score(glass, features=glass.columns[:-1]) > 0.8
    assert score(glass.select("type", No="id")) > 0.9


@pytest.mark.parametrize("rare", [[3], [3, 2]])
def test_folds_without_a_rare_row_do_not_move_a_constant_guess(rare):
    frame = frame_of(np.arange(100.0), np.repeat(range(len(rare) + 1), [100 - sum(rare), *rare]))
    table = frame.imb.compare("label", DummyClassifier(), seed=0)
    assert table["balanced_accuracy"][0] == pytest.approx(1 / (len(rare) + 1))
    assert len(rare) > 1 or set(table["balanced_accuracy"]) == {0.5}


def test_rows_with_a_null_group_key_are_shared_among_the_folds():
    frame, Recorder.calls = FRAME.with_columns(g=pl.when(pl.col("label") == 0).then(pl.int_range(440))), []
    frame.imb.compare("label", Recorder(), methods=[], groups="g", cv=2, seed=0)
    assert Recorder.calls[0][1]["x0"].is_in(FRAME.filter(label=1)["x0"].implode()).sum() == 20


@pytest.mark.parametrize(
    "model",
    [
        LGBMClassifier(n_estimators=10, min_child_samples=5, verbose=-1, n_jobs=1),
        XGBClassifier(n_estimators=10, n_jobs=1),
        make_pipeline(XGBClassifier(n_estimators=10, n_jobs=1)),
        HistGradientBoostingClassifier(max_iter=20),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_boosted_models_take_any_labels_and_columns(model, dtype):
    frame = FRAME.select(
        pl.when(pl.col("label") == 1).then(pl.lit("web")).cast(dtype).alias('shop ["a"]'),
        day=pl.int_range(440).cast(pl.Date),
        price=pl.col("x0").cast(pl.Decimal(9, 2)),
        embedding=pl.concat_arr("x1", "x2"),
        label=pl.col("label").replace_strict({0: "ok", 1: "fraud"}),
    )
    table = frame.imb.compare("label", model, methods=[Sampler("smote", counts={"fraud": 100})], cv=2, seed=0)
    assert table["error"].is_null().all()
    assert (table["average_precision"] > 0.95).all()


def test_an_embedding_is_its_columns():
    embedded, options = FRAME.select("label", e=pl.concat_arr("x0", "x1", "x2")), {"methods": "smote", "seed": 0}
    model = make_pipeline(StandardScaler(), LogisticRegression())
    assert_same(*(frame.imb.compare("label", model, **options).drop("seconds") for frame in (embedded, FRAME)))
